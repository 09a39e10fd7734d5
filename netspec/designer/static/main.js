// Starting the page, and its header and keys. The text is the only truth: the mouse asks the server for a new text, and
// everything on the page is then drawn from that.

import "./checks.js";
import "./curve.js";
import "./data.js";
import "./formula.js";
import "./inspector.js";
import "./playback.js";
import "./problems.js";
import "./replay.js";
import "./scores.js";
import "./surface.js";
import { disk } from "./disk.js";
import { byId, refill } from "./dom.js";
import { offerDrafts } from "./drafts.js";
import { download, draw, look, refresh } from "./drawing.js";
import { editor } from "./editor.js";
import { edit, remove, settle } from "./edits.js";
import { chosen, isTyping, menu } from "./fields.js";
import { stage } from "./stage.js";
import { emit, on, state } from "./state.js";
import { toast, told } from "./status.js";
import { showTab } from "./tabs.js";
import { resume } from "./training.js";

const darkness = matchMedia("(prefers-color-scheme: dark)");

function setTheme(theme) {
  document.documentElement.dataset.theme = state.theme = theme;
  draw();
}

function setVariant(name) {
  state.variant = name || null;
  refresh();
}

async function save(options) {
  if (!await settle()) return;
  if (!await disk.save(options)) toast("Not saved: the file was changed in another editor. Choose a version above.", "error");
  else if (state.training?.result) toast("The text is saved. The trained weights join it only if you accept them.");
}

const travel = (way) => async () => {
  await settle();
  if (!state.training) editor[way]();
};

async function watch() {
  try {
    if (await disk.poll(state.design?.id) && !state.training) refresh();
  } catch (error) {
    toast(error.message, "error");
  }
  emit("status");
  setTimeout(watch, 700);
}

on("checked", () => {
  const { parsed, title, size, variants, variant } = state.design;
  if (!parsed) return;
  byId("title").textContent = title || state.file.name;
  byId("size").textContent = size;
  byId("variants").hidden = !variants.length;
  refill(byId("variant"), chosen("Variant", [["", "none"], ...variants], variant ?? "", setVariant));
});

function showStatus() {
  byId("undo").disabled = Boolean(state.training) || !editor.canUndo;
  byId("redo").disabled = Boolean(state.training) || !editor.canRedo;
  byId("saved").textContent = disk.isDirty ? "unsaved" : editor.text && "saved";
  byId("saved").className = disk.isDirty ? "dirty" : "";
  byId("whole").hidden = !state.view?.around;
}
for (const type of ["text", "status"]) on(type, showStatus);

Object.assign(stage, {
  onSelect: (thing) => emit("selected", thing),
  onConnect: (source, target) => edit("connect", { source, target }),
  onDelete: remove,
  onOpen() {
    const first = byId("inspector").querySelector("input, select");
    first?.focus();
    first?.select?.();
  },
});

const clicks = {
  undo: travel("undo"),
  redo: travel("redo"),
  save: () => save(),
  mine: () => save({ overTheirs: true }),
  theirs: () => disk.load(),
  theme: () => setTheme(state.theme === "dark" ? "light" : "dark"),
  whole: () => look(null),
  smaller: () => stage.zoom(0.8),
  larger: () => stage.zoom(1.25),
  fit: () => stage.fit(),
};
for (const [id, job] of Object.entries(clicks)) byId(id).onclick = told(job);
for (const button of document.querySelectorAll("[data-add]")) button.onclick = () => edit("add", { kind: button.dataset.add });
byId("around").onchange = ({ target }) => look(target.value);
byId("download").append(menu("Download the picture", "Picture", ["svg", "png", "pdf"], told(download)));
byId("bar").addEventListener("keydown", ({ key, defaultPrevented }) => key === "Escape" && !defaultPrevented && byId(stage.selected)?.focus());
darkness.onchange = () => setTheme(darkness.matches ? "dark" : "light");
addEventListener("keydown", (event) => {
  const id = (event.ctrlKey || event.metaKey) && { s: "save", y: "redo", z: event.shiftKey ? "redo" : "undo" }[event.key.toLowerCase()];
  if (!id || (id !== "save" && event.target.type === "search")) return;
  event.preventDefault();
  told(clicks[id])();
});
addEventListener("beforeunload", (event) => (disk.isDirty || state.training || isTyping()) && event.preventDefault());

setTheme(darkness.matches ? "dark" : "light");
told(async () => {
  state.file = await disk.open();
  state.variant = state.file.variant;
  document.title = `${state.file.name} · netspec`;
  byId("title").textContent = byId("file").textContent = state.file.name;
  showTab(state.file.text.trim() ? "text" : "data");
  editor.replace(state.file.text, { undoable: false });
  watch();
  await offerDrafts();
  await resume();
})();
