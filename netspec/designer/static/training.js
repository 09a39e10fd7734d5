// Train, watch the loss fall, and then accept the result, save it apart or discard it.

import { ask } from "./api.js";
import { byId, make, refill, shape } from "./dom.js";
import { draw, refresh } from "./drawing.js";
import { editor } from "./editor.js";
import { settle } from "./edits.js";
import { stage } from "./stage.js";
import { emit, on, state } from "./state.js";
import { toast, told } from "./status.js";

async function train() {
  if (state.training) return ask("stop");
  if (!await settle()) return;
  await refresh();
  await draw();
  const training = { id: state.view.id };
  await ask("train", training);
  await attend(training);
}

// The server still holds a training that an earlier page left without accepting or discarding it.
export async function resume() {
  const { text } = editor, { id, variant } = await ask("pending", { text });
  if (!id) return;
  state.variant = variant;
  await refresh();
  await draw();
  if (text === editor.text && !state.training) await attend({ id });
}

async function attend(training) {
  state.training = training;
  byId("toast").hidden = true;
  stage.select(null);
  stage.flow({});
  emit("status");
  try {
    await follow(training);
  } finally {
    if (state.training === training && !training.result) discard();
  }
  await draw();
}

async function follow(training) {
  while (state.training === training) {
    const progress = await ask("progress", { view: { ...state.view, id: training.id }, node: state.watched });
    if (state.training !== training) return;
    byId("progress").textContent = progress.words;
    showCurves(progress);
    stage.restyle(progress.looks);
    emit("progress", progress);
    if (progress.done) {
      Object.assign(training, { result: progress.result, problems: progress.problems });
      if (!progress.result) emit("failed", progress.problems);
      return;
    }
    await new Promise((resolve) => setTimeout(resolve, 60));
  }
}

export function discard() {
  if (!state.training) return;
  told(ask)("dismiss", { id: state.training.id });
  if (byId("verdict").contains(document.activeElement)) byId("stage").focus();
  state.training = null;
  showCurves(null);
  refresh();
}

async function accept() {
  const { text } = await ask("accept", { id: state.training.id });
  discard();
  editor.replace(text);
}

function showCurves(progress) {
  byId("plot").hidden = !progress || (progress.done && !progress.curves.some((points) => points.includes(" ")));
  byId("moving").hidden = !progress?.moved.length;
  if (!progress) return;
  byId("plot").firstElementChild.replaceChildren(...progress.curves.map((points) => shape("polyline", { points })));
  for (const end of ["top", "bottom", "right"]) byId(end).textContent = progress[end];
  refill(byId("moved"), ...progress.moved.map(moved));
}

// A click selects it on the diagram.
function moved({ source, target, what, words, isFlipped }) {
  const fits = (thing) => (source ? `${thing.source}` === source && `${thing.target}` === target
    : `${thing.name}` === target || thing.parameters?.some(({ name }) => name === target));
  const onclick = () => stage.select(Object.keys(stage.things).find((id) => fits(stage.things[id])) ?? null);
  return make("li", {}, make("button", { onclick }, make("span", { className: "gap" }, what),
    isFlipped && make("i", {}, "flipped"), words && make("output", {}, words)));
}

const keep = async () => toast(`Wrote ${(await ask("keep", { id: state.training.id })).name}.`);
for (const [id, job] of Object.entries({ train, accept, discard, keep })) byId(id).onclick = told(job);

on("loading", discard);
on("failed", ([first]) => toast(["Training gave no weights.", first?.message, first?.hint].filter(Boolean).join("\n"), "error"));
on("status", () => {
  const { training, survey } = state, isRunning = Boolean(training) && !training.result;
  editor.locked = Boolean(training);
  for (const part of document.querySelectorAll(".edits")) part.inert = Boolean(training);
  byId("train").textContent = isRunning ? "■ Stop" : "▶ Train";
  byId("train").disabled = !isRunning && (Boolean(training) || !survey.trains);
  byId("verdict").hidden = !training?.result;
  if (training) return;
  const isFaulty = [...(state.design?.problems ?? []), ...survey.problems].some(({ severity }) => severity === "error");
  byId("progress").textContent = survey.trains ? "Fit the weights to the data" : isFaulty ? "Mend the problems first" : "Needs outputs and data";
});
