// The page's state, and what follows from each change to it. The text is the only truth: the mouse asks the server
// for a new text, and everything on the page is then drawn from that.

import { Refusal, ask, latest } from "./api.js";
import { Disk } from "./disk.js";
import { byId, make } from "./dom.js";
import { Editor } from "./editor.js";
import { inspect } from "./inspector.js";
import { showControls, showCurves, showData, showOutputs, showScores } from "./panels.js";
import { Stage } from "./stage.js";

const FORGOTTEN = 410;
const darkness = matchMedia("(prefers-color-scheme: dark)");
const state = {
  file: null,
  variant: null,
  theme: darkness.matches ? "dark" : "light",
  around: null,
  view: null, // what the picture on the stage was drawn from
  survey: { controls: [] },
  values: new Map(),
  drag: null,
  training: null, // { id, problems, result } until it is accepted or discarded
  named: null, // a node that the mouse has just made or renamed, to be selected
};

let toastTimer;
function toast(words, className = "") {
  Object.assign(byId("toast"), { textContent: words, className, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => { byId("toast").hidden = true; }, 6000);
}

// `aria-busy` tells a screen reader that the page has not settled.
let jobs = 0;
const told = (job) => async (...given) => {
  document.body.ariaBusy = ++jobs > 0;
  try {
    await job(...given);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === FORGOTTEN) refresh();
    else toast(error.message, "error");
  } finally {
    showStatus();
    document.body.ariaBusy = --jobs > 0;
  }
};

function showStatus() {
  const { training, survey } = state, isRunning = Boolean(training) && !training.result;
  editor.locked = Boolean(training);
  for (const part of document.querySelectorAll(".edits")) part.inert = Boolean(training);
  byId("undo").disabled = Boolean(training) || !editor.canUndo;
  byId("redo").disabled = Boolean(training) || !editor.canRedo;
  byId("saved").textContent = disk.isDirty ? "unsaved" : editor.text && "saved";
  byId("saved").className = disk.isDirty ? "dirty" : "";
  byId("train").textContent = isRunning ? "■ Stop" : "▶ Train";
  byId("train").disabled = !isRunning && (Boolean(training) || !survey.trains);
  byId("verdict").hidden = !training?.result;
  byId("whole").hidden = !state.view?.around;
  if (!training) {
    byId("progress").textContent = survey.trains ? "Fit the weights to the data" : survey.valid ? "Needs outputs and data" : "";
  }
}

// The text's own mistakes show at once; the picture and whatever needs the data follow.
let checked = null;
const refresh = told(latest(async () => {
  const { text } = editor, design = await ask("check", { text, variant: state.variant });
  if (text !== editor.text) return;
  const hadProblems = checked?.problems.length;
  checked = { ...design, text };
  if (design.problems.length || hadProblems) editor.showProblems(design.problems, state.file.name);
  byId("stage").classList.toggle("stale", !design.parsed);
  if (design.parsed) {
    state.variant = design.variant;
    byId("title").textContent = design.title || state.file.name;
    byId("size").textContent = design.size;
    byId("variants").hidden = !design.variants.length;
    byId("variant").replaceChildren(new Option("none", ""), ...design.variants.map((name) => new Option(name, name)));
    byId("variant").value = design.variant ?? "";
    showData(design, edit);
    draw();
  } else state.survey = { ...state.survey, trains: false };
}));

const draw = told(latest(async () => {
  if (!checked?.parsed) return;
  const { training } = state, design = checked;
  const view = { id: training?.result ?? training?.id ?? design.id, theme: state.theme, around: state.around };
  const [picture, survey] = await Promise.all([ask("picture", { view }), ask("survey", { id: view.id })]);
  if (design !== checked && checked.parsed) return;
  if (view.around && !picture.around) toast(`There is no node "${view.around}".`, "error");
  if (picture.around !== (state.view?.around ?? null)) stage.fit();
  if (state.around === view.around) byId("around").value = (state.around = picture.around) ?? "";
  Object.assign(state, { view, survey, drag: null });
  stage.show(picture);
  if (state.named && design === checked && design.text === editor.text) {
    const id = Object.keys(picture.things).find((id) => picture.things[id].entry === state.named);
    if (id || view.around === state.named) {
      state.named = null;
      stage.select(id ?? null);
    } else look(state.named); // it is folded away
  }
  byId("names").replaceChildren(...Object.values(picture.things)
    .flatMap(({ name, members }) => members ?? name ?? []).map((name) => new Option(name, name)));
  if (design === checked) editor.showProblems([...survey.problems, ...(training?.problems ?? [])], state.file.name);
  showControls(survey.controls, state.values, flow);
  flow();
  score();
}));

// A request that fails for one case or one weight says so in its own panel.
async function orElse(request, fallback) {
  try {
    return await request;
  } catch (error) {
    if (error.status !== 422) throw error;
    return { ...fallback, refusal: error.message };
  }
}

const flow = told(latest(async () => {
  const { view, survey, drag, values } = state;
  const answer = survey.valid ? await orElse(ask("flow", { view, case: Object.fromEntries(values), drag })) : {};
  if (view !== state.view) return;
  stage.restyle(answer.looks);
  stage.flow(answer);
  const lack = survey.valid ? "Train, or set every weight, to see values flow." : "Values flow once the design is whole.";
  showOutputs(answer.outputs, answer.refusal ?? lack);
  if (drag) score(); // only now, so that the values do not wait for the scores
}));

const score = told(latest(async () => {
  const { view, survey, drag } = state, none = { scores: [], checks: [] };
  const answer = survey.valid ? await orElse(ask("scores", { id: view.id, drag }), none) : none;
  if (view !== state.view) return;
  showScores(answer, (found) => {
    for (const [name, value] of Object.entries(found)) state.values.set(name, value);
    showControls(survey.controls, state.values, flow);
    flow();
  });
}));

// Edits wait for one another, since each works on the text that the last one gave.
let edits = Promise.resolve();
const edit = told((action, details) => {
  const job = async () => {
    if (state.training) return toast("Accept or discard the training first.");
    const { text } = editor;
    try {
      const answer = await ask("edit", { text, variant: state.variant, action, details });
      if (text !== editor.text) return toast("The text changed meanwhile, so that edit was not made.", "error");
      state.named = answer.named;
      editor.replace(answer.text);
    } catch (error) {
      draw(); // the controls go back to what the text says
      throw error;
    }
  };
  return (edits = edits.then(job, job));
});

function remove(thing) {
  if (thing?.type === "edge") edit("disconnect", { source: thing.source, target: thing.target });
  if (thing?.type === "node") edit("delete", { name: thing.entry });
}

function look(name) {
  state.around = name || null;
  draw();
}

function targets() {
  const things = Object.values(stage.things);
  if (state.view?.around || things.some(({ type }) => type === "box")) return null;
  return things.filter(({ type, kind }) => type === "node" && kind !== "input").map(({ name }) => name);
}

function drag(change) {
  state.drag = change;
  flow();
}

async function train() {
  if (state.training) return ask("stop");
  await edits.catch(() => {});
  await refresh();
  await draw();
  const training = { id: state.view.id };
  await ask("train", training);
  state.training = training;
  stage.select(null);
  stage.flow({});
  showStatus();
  try {
    while (!training.result && state.training === training) {
      const progress = await ask("progress", { view: state.view });
      if (state.training !== training) return;
      byId("progress").textContent = progress.words;
      showCurves(progress);
      stage.restyle(progress.looks);
      if (progress.done && !progress.result) throw new Refusal(422, [...progress.problems, { message: "Training failed." }]);
      Object.assign(training, { result: progress.result, problems: progress.problems });
      if (!progress.done) await new Promise((resolve) => setTimeout(resolve, 60));
    }
  } catch (error) {
    discard();
    throw error;
  }
  await draw();
}

function discard() {
  if (state.training && !state.training.result) told(ask)("stop");
  state.training = null;
  showCurves(null);
  refresh();
}

async function download(format) {
  const href = URL.createObjectURL(await ask("download", { view: state.view, format }));
  make("a", { href, download: `${state.file.name.replace(/\.toml$/, "")}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = state.theme = theme;
  draw();
}

const editor = new Editor(() => {
  showStatus();
  refresh();
});
const disk = new Disk(editor, { isBusy: () => Boolean(state.training), onLoad: discard });
const stage = new Stage({
  onSelect: (thing) => inspect(thing, { edit, drag, remove, look, targets: targets(), activations: state.file.activations }),
  onConnect: (source, target) => edit("connect", { source, target }),
  onDelete: remove,
  onOpen() {
    const first = byId("inspector").querySelector("input, select");
    first?.focus();
    first?.select?.();
  },
});

const clicks = {
  undo: () => state.training || editor.undo(),
  redo: () => state.training || editor.redo(),
  async save() {
    await edits.catch(() => {});
    await disk.save();
    if (state.training?.result) toast("The text is saved. The trained weights join it only if you accept them.");
  },
  theirs: () => disk.load(),
  mine: () => disk.save({ overTheirs: true }),
  theme: () => setTheme(state.theme === "dark" ? "light" : "dark"),
  whole: () => look(null),
  smaller: () => stage.zoom(0.8),
  larger: () => stage.zoom(1.25),
  fit: () => stage.fit(),
  train,
  discard,
  async accept() {
    const { text } = await ask("accept", { id: state.training.id });
    editor.replace(text);
    discard();
  },
  keep: async () => toast(`Wrote ${(await ask("keep", { id: state.training.id })).name}.`),
};
for (const [id, job] of Object.entries(clicks)) byId(id).onclick = told(job);
for (const button of document.querySelectorAll("[data-add]")) button.onclick = () => edit("add", { kind: button.dataset.add });
byId("around").onchange = ({ target }) => look(target.value);
byId("variant").onchange = ({ target }) => {
  state.variant = target.value || null;
  refresh();
};
byId("download").onchange = ({ target }) => {
  told(download)(target.value);
  target.value = "";
};
byId("inspector").addEventListener("keydown", ({ key }) => key === "Escape" && byId(stage.selected)?.focus());
darkness.onchange = () => setTheme(darkness.matches ? "dark" : "light");
addEventListener("keydown", (event) => {
  const id = (event.ctrlKey || event.metaKey) && { s: "save", y: "redo", z: event.shiftKey ? "redo" : "undo" }[event.key.toLowerCase()];
  if (!id) return;
  event.preventDefault();
  told(clicks[id])();
});
addEventListener("beforeunload", (event) => (disk.isDirty || state.training) && event.preventDefault());

async function watch() {
  try {
    if (await disk.poll(checked?.id) && !state.training) refresh();
  } catch (error) {
    toast(error.message, "error");
  }
  showStatus();
  setTimeout(watch, 700);
}

document.documentElement.dataset.theme = state.theme;
told(async () => {
  state.file = await disk.open();
  state.variant = state.file.variant;
  document.title = `${state.file.name} · netspec`;
  byId("title").textContent = byId("file").textContent = state.file.name;
  editor.replace(state.file.text, { undoable: false });
  watch();
})();
