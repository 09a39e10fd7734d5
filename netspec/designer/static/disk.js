// Keeping the text and the file in step. Neither side's work is replaced unless the user says so.

import { ask } from "./api.js";
import { byId } from "./dom.js";

export class Disk {
  #saved = { text: "", version: null };
  #theirs = null;
  #queue = Promise.resolve();

  // `isBusy` says whether there is a training that a new text would end; `onLoad` ends it.
  constructor(editor, { isBusy, onLoad }) {
    Object.assign(this, { editor, isBusy, onLoad });
  }

  get isDirty() { return this.editor.text !== this.#saved.text; }

  async open() {
    const file = await ask("file");
    this.#saved = file;
    return file;
  }

  // Whether the design's other files have changed.
  poll(id) {
    return this.#inTurn(async () => {
      const file = await ask("file", { version: (this.#theirs ?? this.#saved).version, id });
      if ("text" in file) this.#meet(file);
      return file.stale;
    });
  }

  save({ overTheirs = false } = {}) {
    return this.#inTurn(async () => {
      const { text } = this.editor, known = (overTheirs && this.#theirs) || this.#saved;
      const { version } = await ask("save", { text, version: known.version });
      if (version) this.#agree({ text, version });
      else this.#meet(await ask("file"));
    });
  }

  // What it replaces is one Undo away.
  load(file = this.#theirs) {
    this.#agree(file);
    this.onLoad();
    this.editor.replace(file.text);
  }

  #meet(file) {
    if (file.text === this.editor.text || file.version === this.#saved.version) this.#agree(file);
    else if (this.isDirty || this.isBusy()) {
      this.#theirs = file;
      byId("conflict").hidden = false;
    } else this.load(file);
  }

  #agree(file) {
    this.#saved = file;
    this.#theirs = null;
    byId("conflict").hidden = true;
  }

  // An answer to a poll from before a save would look like another editor's work.
  #inTurn(job) {
    return (this.#queue = this.#queue.then(job, job));
  }
}
