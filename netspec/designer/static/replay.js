// A small network learns faster than the eye can follow, so its training can be shown again, epoch by epoch.

import { ask, latest } from "./api.js";
import { byId, make, refill } from "./dom.js";
import { draw } from "./drawing.js";
import { slider } from "./fields.js";
import { stage } from "./stage.js";
import { emit, on, state } from "./state.js";
import { told } from "./status.js";

const FEWEST = 4, PACE = 110; // snapshots; milliseconds for each
let count = 0, snapshot = 0, timer = null;

// The last snapshot is the result itself, which is drawn afresh.
const show = told(latest(async () => {
  const { training, view, watched } = state;
  if (!training?.result) return;
  if (snapshot === count - 1) return draw();
  const then = await ask("replay", { id: training.id, view, snapshot, node: watched });
  if (training !== state.training) return;
  stage.flow({});
  stage.restyle(then.looks);
  emit("progress", then);
  showControls(`epoch ${then.epoch}`);
}));

function goTo(at, isPlaying = false) {
  clearTimeout(timer);
  snapshot = at;
  if (isPlaying && at < count - 1) timer = setTimeout(() => state.training?.result && goTo(at + 1, true), PACE);
  show();
}

function showControls(words) {
  refill(byId("replay"), make("button", { onclick: () => goTo(0, true) }, "↻ Replay"),
    slider("Epoch", { min: 0, max: count - 1, step: 1, value: snapshot }, (at) => goTo(at)), make("output", {}, words));
}

on("progress", ({ snapshots }) => { count = snapshots ?? count; });
on("drawn", () => {
  clearTimeout(timer);
  byId("replay").hidden = !state.training?.result || count < FEWEST;
  snapshot = count - 1;
  showControls("");
});
