// Edits by mouse. Each asks the server for a new text, and waits for the one before, whose text it works on.

import { ask } from "./api.js";
import { editor } from "./editor.js";
import { commitTyping } from "./fields.js";
import { rename } from "./names.js";
import { emit, state } from "./state.js";
import { toast, told } from "./status.js";

let last = Promise.resolve();

// The edits that are not in the text yet.
export const waiting = [];

// Gives the server's answer, or nothing if the edit was refused.
export function edit(action, details = {}) {
  commitTyping();
  const before = last;
  waiting.push({ action, details });
  return (last = told(async () => {
    await before.catch(() => {});
    try {
      return await carryOut(action, details);
    } catch (error) {
      emit("outdated"); // the controls go back to what the text says
      throw error;
    } finally {
      waiting.shift();
    }
  })());
}

async function carryOut(action, details) {
  if (state.training) return toast("Accept or discard the training first.");
  const { text } = editor, answer = await ask("edit", { text, variant: state.variant, action, details });
  if (text !== editor.text) return toast("The text changed meanwhile, so that edit was not made.", "error");
  if (action === "rename") rename(String(details.name), details.to);
  else state.named = answer.named;
  editor.replace(answer.text);
  if (answer.notice) toast(answer.notice);
  return answer;
}

// Bring the text up to date with all that the user has done. False if the last of it was refused.
export async function settle() {
  return commitTyping() && (!waiting.length || Boolean(await last));
}

export function remove(thing) {
  if (thing?.type === "edge") edit("disconnect", { source: thing.source, target: thing.target });
  if (thing?.type === "node") edit("delete", { name: thing.entry });
}
