// With loops: a chart of the case step by step, how it ends, and Play, which shows those steps on the diagram.

import { ask, latest, orElse } from "./api.js";
import { flow } from "./case.js";
import { byId, hue, make, refill, set, shape, swatch } from "./dom.js";
import { settle } from "./edits.js";
import { slider } from "./fields.js";
import { stage } from "./stage.js";
import { held, on, state } from "./state.js";
import { told } from "./status.js";

const LONGEST = 6000, SLOWEST = 350; // milliseconds, for all the steps and for one
let run = null, timer = null, frame = null;

const load = told(latest(async () => {
  const { view, survey, drag, values } = state;
  const request = { view, case: Object.fromEntries(values), drag, hold: held() };
  const answer = survey.loops && survey.runs ? await orElse(ask("simulate", request)) : {};
  if (view !== state.view) return;
  run = answer.frames ? answer : null;
  byId("playback").hidden = !survey.loops;
  byId("chart").hidden = byId("play").disabled = !run;
  byId("ending").className = !run ? "muted" : run.isUnsettled ? "error" : "";
  refill(byId("ending"), make("p", {}, run?.verdict ?? answer.refusal ?? "Set every weight, or train, to play."),
    run?.hint && make("p", { className: "muted" }, run.hint));
  refill(byId("series"), ...(run?.lines ?? []).map(({ name }, at) => swatch(hue(at), name)));
  pause();
  if (!run) return refill(byId("scrubber"));
  const [svg, top, bottom, right] = byId("chart").children;
  svg.replaceChildren(...run.lines.map(({ points }, at) => shape("polyline", { points, stroke: `var(${hue(at)})` })), shape("rect", { y: -0.05, height: 1.1 }));
  [top.textContent, bottom.textContent, right.textContent] = [run.top, run.bottom, `step ${run.steps.at(-1)}`];
  showFrame(null);
}));

// With null, the diagram is left to show the answer.
function showFrame(at) {
  const last = run.steps.length - 1, step = run.steps[at ?? last], x = step / (run.steps[last] || 1);
  frame = at;
  if (at !== null) stage.flow(run.frames[at]);
  set(byId("chart").querySelector("rect"), { x, width: x < 1 ? 1.01 - x : 0 });
  refill(byId("scrubber"), slider("Step", { min: 0, max: last, step: 1, value: at ?? last }, scrub), make("output", {}, at === null ? "" : `step ${step}`));
}

function scrub(at) {
  pause();
  showFrame(at);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "▶ Play";
}

function advance() {
  if (frame + 1 < run.frames.length) return showFrame(frame + 1);
  pause();
  if (!run.isUnsettled) flow();
}

byId("play").onclick = told(async () => {
  if (timer) return pause();
  if (!await settle() || !run) return;
  showFrame(frame === null || frame === run.frames.length - 1 ? 0 : frame);
  timer = setInterval(advance, Math.min(LONGEST / run.frames.length, SLOWEST));
  byId("play").textContent = "❚❚ Pause";
});

for (const type of ["drawn", "case", "dragged"]) on(type, () => load());
on("progress", pause);
