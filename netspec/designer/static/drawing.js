// From the text to the picture. The text's own mistakes show at once; the picture and whatever needs the data follow.

import { ask, latest } from "./api.js";
import { byId, make } from "./dom.js";
import { editor } from "./editor.js";
import { stage } from "./stage.js";
import { emit, held, on, state } from "./state.js";
import { toast, told } from "./status.js";

export const refresh = told(latest(async () => {
  const { text } = editor, design = await ask("check", { text, variant: state.variant });
  if (text !== editor.text) return;
  state.design = { ...design, text };
  byId("stage").classList.toggle("stale", !design.parsed);
  if (design.parsed) state.variant = design.variant;
  else state.survey = { ...state.survey, trains: false };
  emit("checked");
  draw();
}));

export const draw = told(latest(async () => {
  const { training, design } = state;
  if (!design?.parsed) return;
  const view = { id: training?.result ?? training?.id ?? design.id, theme: state.theme, around: state.around };
  const [picture, survey] = await Promise.all([ask("picture", { view }), ask("survey", { id: view.id })]);
  if (design !== state.design || design.text !== editor.text) return; // its names may be out of date
  if (view.around && !picture.around) toast(`There is no node "${view.around}".`, "error");
  if (picture.around !== (state.view?.around ?? null)) stage.fit();
  if (state.around === view.around) byId("around").value = (state.around = picture.around) ?? "";
  Object.assign(state, { view, survey, drag: null });
  stage.show(picture);
  if (state.named) selectNew(picture);
  byId("names").replaceChildren(...Object.values(picture.things)
    .flatMap(({ name, members }) => members ?? name ?? []).map((name) => new Option(name, name)));
  emit("drawn");
}));

// After "+ Node" the keyboard goes to its name.
function selectNew({ things }) {
  const id = Object.keys(things).find((id) => things[id].entry === state.named);
  if (!id && state.view.around !== state.named) return look(state.named); // it is folded away
  state.named = null;
  stage.select(id ?? null);
  if (document.activeElement.matches("[data-add]")) stage.onOpen();
}

export function look(name) {
  state.around = name || null;
  draw();
}

export async function download(format) {
  const isFlowing = Boolean(byId("stage").querySelector(".flowing"));
  const request = { view: state.view, format, case: isFlowing ? Object.fromEntries(state.values) : null, hold: held() };
  const href = URL.createObjectURL(await ask("download", request));
  make("a", { href, download: `${state.file.name.replace(/\.toml$/, "")}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

for (const type of ["text", "outdated"]) on(type, refresh);
