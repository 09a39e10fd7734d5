// Unsaved work, kept at each change and offered back by the next page. The server's copy outlives a change of port or
// browser; the browser's copy holds what was typed while the server was away.

import { ask, latest, orElse } from "./api.js";
import { disk } from "./disk.js";
import { byId } from "./dom.js";
import { editor } from "./editor.js";
import { edit, waiting } from "./edits.js";
import { commitTyping } from "./fields.js";
import { emit, on, state } from "./state.js";
import { told } from "./status.js";
import { resume } from "./training.js";

const PAGE = crypto.randomUUID();
let prefix, own = null, offered = [];

// Either copy may fail, as in a private window or a folder that is read-only, and the other still serves.
function keepHere(page, draft) {
  try {
    if (draft) localStorage.setItem(prefix + page, JSON.stringify(draft));
    else localStorage.removeItem(prefix + page);
  } catch { /* see above */ }
}

function keptHere() {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix))
      .map((key) => [key.slice(prefix.length), JSON.parse(localStorage[key])]);
  } catch {
    return [];
  }
}

const keepThere = (page, draft) => ask("draft", { page, draft }).catch(() => {});
const send = told(latest(() => keepThere(PAGE, own)));

function keep() {
  if (!disk.isDirty && !own) return;
  own = disk.isDirty ? { text: editor.text, time: Date.now() } : null;
  keepHere(PAGE, own);
  return send();
}

function forget(page) {
  keepHere(page, null);
  return keepThere(page, null);
}

function showOffer() {
  byId("draft").hidden = !offered.length;
  if (offered.length) byId("drafted").textContent = new Date(offered.at(-1)[1].time).toLocaleString();
}

async function answer(isWanted) {
  const [page, { text, edits = [] }] = offered.pop();
  showOffer();
  if (isWanted) {
    emit("loading");
    editor.replace(text);
    for (const { action, details } of edits) await edit(action, details);
    await keep();
  }
  await forget(page);
  if (isWanted) await resume();
}

export async function offerDrafts() {
  const { drafts } = await orElse(ask("drafts"), { drafts: {} });
  prefix = `netspec ${state.file.key} `;
  const byTime = ([, a], [, b]) => a.time - b.time;
  const newest = [...new Map([...Object.entries(drafts), ...keptHere()].sort(byTime))].sort(byTime);
  offered = newest.filter(([, { text, edits }]) => text !== editor.text || edits);
  showOffer();
  for (const type of ["text", "saved"]) on(type, keep);
  await Promise.all([keep(), ...newest.filter((each) => !offered.includes(each)).map(([page]) => forget(page))]);
}

// What is still being typed in a field needs the server to become text, so the edit itself is kept.
addEventListener("pagehide", () => {
  commitTyping();
  if (prefix && waiting.length) keepHere(PAGE, { text: editor.text, time: Date.now(), edits: waiting });
});

byId("restore").onclick = told(() => answer(true));
byId("forget").onclick = told(() => answer(false));
