// "Try a case": a control for each input, a row of the data, and the values that flow from them.

import { ask, latest, orElse } from "./api.js";
import { byId, figure, make, meter, note, refill } from "./dom.js";
import { chosen, numeric, slider } from "./fields.js";
import { stage } from "./stage.js";
import { emit, held, on, state } from "./state.js";
import { told } from "./status.js";

const MOST_CONTROLS = 24, EMPTY = "";
let picked = null; // the row of the data that the case is, and its actual outputs

export const flow = told(latest(async () => {
  const { view, survey, drag, values } = state;
  const answer = survey.valid ? await orElse(ask("flow", { view, case: Object.fromEntries(values), drag, hold: held() })) : {};
  if (view !== state.view) return;
  stage.restyle(answer.looks);
  stage.flow(answer);
  const lack = survey.controls.length ? "Train, or set every weight, to see values flow." : "Values flow once the design is whole.";
  refill(byId("outputs"), ...(answer.outputs?.map(output) ?? [note(answer.refusal && survey.loops && survey.runs ? "There is no answer for this case." : answer.refusal ?? lack)]));
  if (drag) emit("dragged"); // only now, so that the values do not wait for the scores
}));

function output({ name, word, text, level, about }) {
  const actual = picked?.actual[name];
  return make("div", { className: "answer" }, make("span", {}, name), make("b", {}, word), make("output", {}, text),
    level !== null && meter(level), about && note(about), actual && note(`The data says ${actual}.`));
}

function setInput(name, value) {
  if (value === undefined) state.values.delete(name);
  else state.values.set(name, value);
  picked = null;
  emit("case");
}

function control({ name, start, words, ordered, low, high, step, mayBeEmpty }) {
  const moved = state.values.get(name), set = (value) => setInput(name, value);
  const isHeld = moved === EMPTY || (words.length ? words.includes(moved) : typeof moved === "number");
  const value = isHeld ? moved : start, label = make("span", { title: name }, name);
  if (!words.length) {
    return make("div", { className: "control" }, label,
      numeric(`Value of ${name}`, value, (typed) => set(typed ?? (mayBeEmpty ? EMPTY : undefined)), "empty"),
      slider(name, { min: low, max: high, step, value: value === EMPTY ? start : value }, set));
  }
  const options = mayBeEmpty ? [...words, [EMPTY, "(empty)"]] : words;
  const span = { min: 0, max: words.length - 1, step: 1, value: words.indexOf(value) };
  return make("div", { className: "control" }, label, chosen(`Value of ${name}`, options, value, set),
    ordered && slider(name, span, (at) => set(words[at])));
}

const pick = told(async (row) => {
  if (row === null) return;
  const found = await ask("row", { id: state.view.id, row: Math.round(row) }).finally(showControls);
  state.values = new Map(Object.entries(found.case));
  picked = { row, actual: found.actual };
  emit("case");
});

export function hold(name, value) {
  if (value === null) state.held.delete(name);
  else state.held.set(name, value);
  emit("case");
}

// A hold ends with its node.
function showHeld() {
  const things = Object.entries(stage.things), isWhole = !state.view.around && things.every(([, { type }]) => type !== "box");
  for (const name of state.held.keys()) {
    if (isWhole && state.survey.valid && !things.some(([, thing]) => thing.name === name)) state.held.delete(name);
  }
  for (const [id, { name }] of things) byId(id).classList.toggle("clamped", state.held.has(name));
  refill(byId("held"), ...[...state.held].map(([name, value]) => make("div", { className: "row" },
    make("span", { className: "gap" }, `${name} is held at ${figure(value)}`),
    make("button", { ariaLabel: `Release ${name}`, onclick: () => hold(name, null) }, "Release"))));
}

function showControls() {
  const { controls, rows } = state.survey, filter = byId("filter");
  filter.hidden = controls.length <= MOST_CONTROLS;
  const wanted = filter.hidden ? "" : filter.value.toLowerCase();
  const found = controls.filter(({ name }) => name.toLowerCase().includes(wanted));
  const more = found.length - MOST_CONTROLS;
  refill(byId("inputs"), ...found.slice(0, MOST_CONTROLS).map(control), more > 0 && note(`and ${more} more`));
  byId("picker").hidden = !rows;
  refill(byId("picker"),
    make("label", {}, "Row", numeric("Row of the data", picked?.row, pick, `1–${rows}`)),
    make("button", { onclick: () => pick(((picked?.row ?? 0) % rows) + 1) }, "Next"),
    make("button", { onclick: () => pick(1 + Math.floor(Math.random() * rows)) }, "Random"));
}

byId("filter").oninput = showControls;
on("text", () => { picked = null; });
for (const type of ["drawn", "case"]) {
  on(type, () => {
    showHeld();
    flow();
    showControls();
  });
}
