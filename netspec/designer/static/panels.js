// The column on the right: training, scores, the case, checks and data.

import { byId, choice, make, refill, shape } from "./dom.js";
import { tint } from "./stage.js";

const MOST_CONTROLS = 24;
const MARKS = { proved: "✓", held: "✓", failed: "✕", waiting: "…" };
const note = (words) => make("p", { className: "muted" }, words);

function meter(level) {
  const bar = make("div", { className: "meter" });
  tint(bar, level);
  return bar;
}

// `values` is a Map of the inputs that the user has moved.
export function showControls(controls, values, onMove) {
  const filter = byId("filter");
  filter.hidden = controls.length <= MOST_CONTROLS;
  filter.oninput = () => showControls(controls, values, onMove);
  const wanted = filter.hidden ? "" : filter.value.toLowerCase();
  const found = controls.filter(({ name }) => name.toLowerCase().includes(wanted));
  const rows = found.slice(0, MOST_CONTROLS).map(({ name, start, words, ordered, low, high, step }) => {
    const moved = values.get(name), isHeld = words.length ? words.includes(moved) : typeof moved === "number";
    const value = isHeld ? moved : start, shown = make("output", {}, ordered && String(value));
    const span = words.length ? { max: words.length - 1 } : { min: low, max: high, step };
    const control = ordered ? make("input", { type: "range", ...span }) : choice(words.map((word, at) => [at, word]));
    control.value = words.length ? words.indexOf(value) : value;
    control.ariaLabel = name;
    control.oninput = () => {
      values.set(name, words.length ? words[control.value] : control.valueAsNumber);
      if (ordered) shown.textContent = control.ariaValueText = values.get(name);
      onMove();
    };
    return make("div", { className: "control" }, make("span", { title: name }, name), control, ordered && shown);
  });
  refill(byId("inputs"), ...rows, found.length > rows.length && note(`and ${found.length - rows.length} more`));
}

export function showOutputs(outputs, otherwise) {
  const rows = outputs?.map(({ name, word, text, level }) => make("div", { className: "answer" },
    make("span", {}, name), make("b", {}, word), make("output", {}, text), level !== null && meter(level)));
  byId("outputs").replaceChildren(...(rows ?? [note(otherwise)]));
}

export function showScores({ scores, checks }, onCase) {
  const isOne = scores.every(({ output }) => output === scores[0].output);
  byId("scores").replaceChildren(...scores.map(({ measure, output, rows, text, share }) => make("div", { title: rows },
    make("output", { ariaLabel: measure }, text),
    share !== null && meter(share),
    make("span", { className: "muted" }, isOne ? measure : `${output}: ${measure}`))));
  byId("checking").hidden = !checks.length;
  byId("checks").replaceChildren(...checks.map((check) => make("li", { className: check.status },
    make("i", {}, MARKS[check.status]),
    make("div", {}, check.name, make("span", { className: "muted" }, check.message),
      check.case && make("button", { onclick: () => onCase(check.case) }, "Show this case")))));
}

export function showCurves(progress) {
  byId("plot").hidden = !progress;
  if (!progress) return;
  byId("plot").firstElementChild.replaceChildren(...progress.curves.map((points) => shape("polyline", { points })));
  for (const end of ["top", "bottom", "right"]) byId(end).textContent = progress[end];
}

export function showData({ tables, data, hasRows, switches }, edit) {
  const files = [...new Set([data, ...tables])].filter(Boolean);
  const none = hasRows ? "rows in the text" : files.length ? "choose a file…" : "no table in this folder";
  const file = choice([...(data ? [] : [["", none]]), ...files], data, {
    ariaLabel: "data file", onchange: () => edit("data_file", { name: file.value }),
  });
  const truth = !data && make("button", { onclick: () => edit("truth_table", {}) }, hasRows ? "Start anew" : "Truth table");
  const grid = switches && make("table", {},
    make("tr", {}, ...switches.columns.map((name) => make("th", {}, name))),
    ...switches.rows.map((cells, row) => make("tr", {}, ...cells.map((cell, column) => make("td", {}, make("button", {
      ariaLabel: `${switches.columns[column]} in row ${row + 1}`,
      ariaPressed: String(Boolean(cell)),
      onclick: () => edit("flip", { row, column }),
    }, String(Number(cell))))))));
  refill(byId("data"), make("div", { className: "row" }, file, truth), grid);
}
