// The formula bar: the selected node's formula or rule, with completion, and buttons for the names that it lacks.

import { mount } from "./code.js";
import { EditorView, Prec, closeCompletion, completionStatus, keymap, placeholder, tooltips } from "./codemirror.min.js";
import { formulaCompletions } from "./completion.js";
import { byId, make, refill } from "./dom.js";
import { edit } from "./edits.js";
import { commitTyping, holdsTyping, ticked } from "./fields.js";
import { on } from "./state.js";

const host = byId("formula");
let owner = null, columns = [], isBrowsing = false;

// Enter ends the formula, since a new name may be the start of an old one. After an arrow key it picks from the list.
function enter() {
  if (isBrowsing && completionStatus(view.state)) return false;
  closeCompletion(view);
  commitTyping();
  return true;
}

function browse() {
  isBrowsing = true;
  return false;
}

const view = mount(host, {
  label: "formula",
  completions: formulaCompletions,
  extensions: [
    Prec.highest(keymap.of([{ key: "Enter", run: enter, shift: enter }, { key: "ArrowDown", run: browse }, { key: "ArrowUp", run: browse }])),
    placeholder("its weighted sum; or type a formula or a rule"),
    tooltips({ position: "fixed" }),
    EditorView.lineWrapping,
    EditorView.updateListener.of(({ docChanged, transactions }) => {
      if (!docChanged) return;
      isBrowsing = false;
      host.isInUse ||= transactions.some((each) => ["input", "delete", "move"].some((kind) => each.isUserEvent(kind)));
    }),
  ],
});

Object.defineProperty(host, "value", {
  get: () => view.state.doc.toString(),
  set(insert) {
    if (insert !== host.value) view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
  },
});
holdsTyping(host, (value) => edit("formula", { name: owner, value }));

function adder(name) {
  const [words, ...request] = columns.includes(name)
    ? [`+ Input ${name}`, "add_column", { column: name, section: "inputs" }]
    : [`+ Parameter ${name}`, "declare", { parameter: name }];
  return make("button", { className: "primary", onclick: () => edit(...request) }, words);
}

on("columns", (listing) => { columns = listing.columns.filter(({ kind }) => kind).map(({ name }) => name); });
on("selected", (thing) => {
  const { formula } = thing ?? {}, next = thing?.type === "node" && thing.kind !== "input" ? formula?.owner ?? thing.entry : null;
  if (next !== owner && document.activeElement === host) commitTyping();
  owner = next;
  byId("writing").hidden = !owner;
  if (!owner) return;
  host.settled = formula?.text ?? "";
  if (!host.isInUse) host.value = host.settled;
  byId("equals").textContent = `${owner} ${formula?.field === "rule" ? "if" : "="}`;
  refill(byId("lacking"), ...(formula?.undeclared ?? []).map(adder),
    formula?.field === "rule" && ticked("soft", formula.soft, (value) => edit("soften", { name: owner, value }), "training may refine it"));
});
