// The scores and the checks, which follow the text and any number that is being dragged.

import { ask, latest, orElse } from "./api.js";
import { byId, make, meter, refill } from "./dom.js";
import { emit, on, state } from "./state.js";
import { told } from "./status.js";

const MARKS = { proved: "✓", held: "✓", failed: "✕", waiting: "…" };
const NONE = { scores: [], checks: [], wrong: {} };

export const score = told(latest(async () => {
  const { view, survey, drag } = state;
  const answer = survey.valid ? await orElse(ask("scores", { id: view.id, drag }), NONE) : NONE;
  if (view === state.view) emit("scored", answer);
}));

function showCase(found) {
  for (const [name, value] of Object.entries(found)) state.values.set(name, value);
  emit("case");
}

on("drawn", () => score());
on("scored", ({ scores, checks }) => {
  const isOne = scores.every(({ output }) => output === scores[0].output);
  refill(byId("scores"), ...scores.map(({ measure, output, rows, text, share }) => make("div", { title: rows },
    make("output", { ariaLabel: measure }, text),
    share !== null && meter(share),
    make("span", { className: "muted" }, isOne ? measure : `${output}: ${measure}`))));
  byId("checking").hidden = !checks.length;
  refill(byId("checks"), ...checks.map((check) => make("li", { className: check.status },
    make("i", {}, MARKS[check.status]),
    make("div", {}, check.name, make("span", { className: "muted" }, check.message),
      check.case && make("button", { onclick: () => showCase(check.case) }, "Show this case")))));
});
