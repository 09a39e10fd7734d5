// The spec's text, with its history. Typing and edits by mouse are undone alike.

import { mount } from "./code.js";
import { Compartment, EditorState, EditorView, StreamLanguage, Transaction, highlightActiveLine, history, isolateHistory,
  lineNumbers, placeholder, redo, redoDepth, setDiagnostics, toml, undo, undoDepth } from "./codemirror.min.js";
import { specCompletions } from "./completion.js";
import { byId } from "./dom.js";
import { emit } from "./state.js";

class Editor {
  #lock = new Compartment();
  #view = mount(byId("text"), {
    label: "The spec's text",
    completions: specCompletions,
    extensions: [
      history({ minDepth: 1000 }),
      lineNumbers(),
      highlightActiveLine(),
      EditorView.lineWrapping,
      StreamLanguage.define(toml),
      placeholder("Type a spec here. Ctrl+Space lists what may come next."),
      this.#lock.of([]),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        this.text = state.doc.toString();
        emit("text");
      }),
    ],
  });

  text = "";

  constructor() {
    // The list of problems takes its room from this pane, and must not hide the line that is being typed.
    new ResizeObserver(() => this.#view.hasFocus && this.#view.dispatch({ scrollIntoView: true })).observe(byId("text"));
  }

  get canUndo() { return undoDepth(this.#view.state) > 0; }
  get canRedo() { return redoDepth(this.#view.state) > 0; }

  set locked(value) {
    if (value !== this.#view.state.readOnly) this.#view.dispatch({ effects: this.#lock.reconfigure(EditorState.readOnly.of(value)) });
  }

  undo() { undo(this.#view); }
  redo() { redo(this.#view); }

  // Only the part that differs changes, and the cursor goes there.
  replace(text, { undoable = true } = {}) {
    const old = this.text, most = Math.min(old.length, text.length);
    if (text === old) return emit("outdated");
    let from = 0, tail = 0;
    while (from < most && old[from] === text[from]) from++;
    while (tail < most - from && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    this.#view.dispatch({
      changes: { from, to: old.length - tail, insert: text.slice(from, text.length - tail) },
      selection: { anchor: from },
      scrollIntoView: undoable,
      annotations: undoable ? isolateHistory.of("full") : Transaction.addToHistory.of(false),
    });
  }

  // Each problem has a line, a column and a width.
  mark(problems, applyFix) {
    this.#view.dispatch(setDiagnostics(this.#view.state, problems.map((problem) => ({
      ...this.#span(problem),
      severity: problem.severity,
      message: [problem.message, problem.hint].filter(Boolean).join(": "),
      actions: problem.fix ? [{ name: problem.fix.label, apply: () => applyFix(problem.fix) }] : [],
    }))));
  }

  select(problem) {
    const { from, to } = this.#span(problem);
    this.#view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
    this.#view.focus();
  }

  // The server counts characters, of which some take two places here.
  #span({ line, column, width }) {
    const { doc } = this.#view.state, { from, text } = doc.line(Math.min(line, doc.lines)), characters = [...text];
    const offset = (count) => from + characters.slice(0, count).join("").length;
    return column ? { from: offset(column - 1), to: offset(column - 1 + width) } : { from, to: from + text.length };
  }
}

export const editor = new Editor();
