// The list of problems, their marks in the text, and the buttons that fix them.

import { byId, make, refill } from "./dom.js";
import { editor } from "./editor.js";
import { edit } from "./edits.js";
import { on, state } from "./state.js";
import { showTab } from "./tabs.js";
import { discard } from "./training.js";

let failure = []; // of the last training, until the text changes

const isHere = ({ line, file }) => Boolean(line) && file === state.file.name;

function applyFix({ action, details }) {
  discard();
  edit(action, details);
}

function goTo(problem) {
  if (!isHere(problem)) return;
  showTab("text");
  editor.select(problem);
}

function item(problem) {
  const { severity, message, hint, file, line, fix } = problem;
  const place = isHere(problem) ? `Line ${line}` : file !== state.file.name && [file, line].filter(Boolean).join(":");
  return make("li", { className: severity },
    make("button", { className: "words", onclick: () => goTo(problem) },
      place && make("b", {}, `${place} `), message, hint && make("span", { className: "muted" }, hint)),
    fix && make("button", { className: "primary", onclick: () => applyFix(fix) }, fix.label));
}

function show(problems) {
  editor.mark(problems.filter(isHere), applyFix);
  refill(byId("problems"), ...problems.map(item));
}

on("text", () => { failure = []; });
on("failed", (problems) => { failure = problems; });
on("checked", () => state.design.problems.length && show(state.design.problems));
on("drawn", () => show([...(state.training?.problems ?? failure), ...state.survey.problems]));
