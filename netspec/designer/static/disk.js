// Keeping the text and the file in step. Neither side's work is replaced unless the user says so.

import { ask } from "./api.js";
import { byId } from "./dom.js";
import { editor } from "./editor.js";
import { emit, state } from "./state.js";

class Disk {
  #saved = { text: "", version: null };
  #theirs = null;
  #queue = Promise.resolve();

  get isDirty() { return editor.text !== this.#saved.text; }

  async open() {
    return (this.#saved = await ask("file"));
  }

  // Whether the design's other files have changed.
  poll(id) {
    return this.#inTurn(async () => {
      const file = await ask("file", { version: (this.#theirs ?? this.#saved).version, id });
      if ("text" in file) this.#meet(file);
      return file.stale;
    });
  }

  // Whether it was saved.
  save({ overTheirs = false } = {}) {
    return this.#inTurn(async () => {
      const { text } = editor, known = (overTheirs && this.#theirs) || this.#saved;
      const { version } = await ask("save", { text, version: known.version });
      if (version) this.#agree({ text, version });
      else this.#meet(await ask("file"));
      return Boolean(version) || !(this.isDirty || this.#theirs);
    });
  }

  // What it replaces is one Undo away.
  load(file = this.#theirs) {
    this.#agree(file);
    emit("loading");
    editor.replace(file.text);
  }

  #meet(file) {
    if (file.text === editor.text || file.version === this.#saved.version || !file.exists) this.#agree(file);
    else if (this.isDirty || state.training) {
      this.#theirs = file;
      byId("conflict").hidden = false;
    } else this.load(file);
  }

  #agree(file) {
    this.#saved = file;
    this.#theirs = null;
    byId("conflict").hidden = true;
    byId("gone").hidden = file.exists !== false;
    emit("saved");
  }

  // An answer to a poll from before a save would look like another editor's work.
  #inTurn(job) {
    return (this.#queue = this.#queue.then(job, job));
  }
}

export const disk = new Disk();
