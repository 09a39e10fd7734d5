// The scores and the checks, which follow the text and any number that is being dragged.

import { ask, latest, orElse } from "./api.js";
import { byId, make, meter, refill } from "./dom.js";
import { emit, on, state } from "./state.js";
import { told } from "./status.js";

const NONE = { scores: [], checks: [], wrong: {} };

const score = told(latest(async () => {
  const { view, survey, drag } = state;
  const answer = survey.valid ? await orElse(ask("scores", { id: view.id, drag }), NONE) : NONE;
  if (view === state.view) emit("scored", answer);
}));

for (const type of ["drawn", "dragged"]) on(type, () => score());
on("scored", ({ scores }) => {
  const isOne = scores.every(({ output }) => output === scores[0].output);
  refill(byId("scores"), ...scores.map(({ measure, output, rows, text, share }) => make("div", { title: rows },
    make("output", { ariaLabel: measure }, text),
    share !== null && meter(share),
    make("span", { className: "muted" }, isOne ? measure : `${output}: ${measure}`))));
});
