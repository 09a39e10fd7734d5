// The text: a textarea over a coloured copy of itself, with its history and its problems.

import { byId, make } from "./dom.js";

const TOKENS = /(#.*)|(^\s*\[\[?[^\],]*\]\]?(?=\s*(?:#|$)))|("(?:\\.|[^"\\])*"|'[^']*')|((?<![\w-])(?:[-+]?\d[\w.+-]*|true|false)(?![\w-]))/g;
const KINDS = ["comment", "table", "string", "number"];
const MOST_COLOURED = 200_000, MOST_STEPS = 200, PAUSE = 800;

export class Editor {
  #area = byId("text");
  #past = [];
  #future = [];
  #typedAt = 0;
  #drawn = [];
  text = "";

  constructor(onChange) {
    this.onChange = onChange;
    this.#area.addEventListener("input", () => {
      // A run of typing is undone as one step.
      this.#move(this.#area.value, Date.now() - this.#typedAt > PAUSE);
      this.#typedAt = Date.now();
    });
  }

  get canUndo() { return this.#past.length > 0; }
  get canRedo() { return this.#future.length > 0; }
  set locked(value) { this.#area.readOnly = value; }

  replace(text, { undoable = true } = {}) {
    const before = this.#drawn;
    this.#typedAt = 0;
    this.#move(text, undoable && text !== this.text);
    if (undoable) this.#pointOut(this.#drawn.findIndex((line, at) => line !== before[at]));
  }

  undo() { this.#travel(this.#past, this.#future); }
  redo() { this.#travel(this.#future, this.#past); }

  #travel(from, to) {
    if (!from.length) return;
    const before = this.text, text = from.pop();
    to.push(before);
    this.#typedAt = 0;
    this.#show(text);
    let same = 0;
    while (same < Math.min(text.length, before.length) && text.at(-1 - same) === before.at(-1 - same)) same++;
    this.#area.setSelectionRange(text.length - same, text.length - same);
  }

  #move(text, isStep) {
    if (isStep) this.#past = [...this.#past.slice(-MOST_STEPS), this.text];
    this.#future = [];
    this.#show(text);
  }

  #show(text) {
    this.text = text;
    if (this.#area.value !== text) this.#area.value = text;
    const isPlain = text.length > MOST_COLOURED, lines = isPlain ? [] : text.split("\n"), old = this.#drawn;
    byId("source").classList.toggle("plain", isPlain);
    let head = 0, tail = 0;
    const most = Math.min(lines.length, old.length), rows = [...byId("lines").children];
    while (head < most && lines[head] === old[head]) head++;
    while (tail < most - head && lines.at(-1 - tail) === old.at(-1 - tail)) tail++;
    for (const row of rows.slice(head, old.length - tail)) row.remove();
    for (const line of lines.slice(head, lines.length - tail)) {
      byId("lines").insertBefore(coloured(line), rows[old.length - tail] ?? null);
    }
    this.#drawn = lines;
    this.onChange();
  }

  #pointOut(at) {
    const row = byId("lines").children[at];
    row?.scrollIntoView({ block: "nearest" });
    row?.classList.add("changed");
  }

  showProblems(problems, file) {
    const rows = byId("lines").children;
    for (const row of byId("lines").querySelectorAll(".error, .warning")) row.classList.remove("error", "warning");
    byId("problems").replaceChildren(...problems.map((problem) => {
      const { severity, message, hint, line } = problem, isHere = line && problem.file === file;
      if (isHere) rows[line - 1]?.classList.add(severity);
      const place = isHere ? `Line ${line}` : problem.file !== file && [problem.file, line].filter(Boolean).join(":");
      return make("li", { className: severity }, make("button", { onclick: () => isHere && this.#select(problem) },
        place && make("b", {}, `${place} `), message, hint && make("span", { className: "muted" }, hint)));
    }));
  }

  #select({ line, column, width }) {
    const lines = this.text.split("\n");
    const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")];
    const start = before.join("\n").length;
    this.#area.focus({ preventScroll: true });
    this.#area.setSelectionRange(start, start + width);
    byId("lines").children[line - 1]?.scrollIntoView({ block: "nearest" });
  }
}

function coloured(line) {
  const row = make("div");
  let at = 0;
  for (const found of line.matchAll(TOKENS)) {
    const className = KINDS[found.slice(1).findIndex(Boolean)];
    row.append(line.slice(at, found.index), make("span", { className }, found[0]));
    at = found.index + found[0].length;
  }
  row.append(line.slice(at));
  return row;
}
