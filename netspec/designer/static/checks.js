// The checks with their verdicts, and a form that states a new one as a sentence.

import { byId, gap, make, refill, row } from "./dom.js";
import { edit } from "./edits.js";
import { chosen, commitTyping, numeric } from "./fields.js";
import { emit, on, state } from "./state.js";
import { toast } from "./status.js";

const MARKS = { proved: "✓", held: "✓", failed: "✕", waiting: "…" };
const BOUNDS = [["min", "is at least"], ["max", "is at most"]];
const TRENDS = [["increasing", "never falls"], ["decreasing", "never rises"]];
let draft = null;

function showCase(found) {
  for (const [name, value] of Object.entries(found)) state.values.set(name, value);
  emit("case");
}

function verdict({ name, status, message, case: found }) {
  return make("li", { className: status },
    make("i", {}, MARKS[status]),
    make("div", {}, name, make("span", { className: "muted" }, message),
      found && make("button", { onclick: () => showCase(found) }, "Show this case")),
    make("button", { className: "cross", ariaLabel: `Remove the check ${name}`, onclick: () => edit("remove_check", { check: name }) }, "×"));
}

function change(part, changes) {
  Object.assign(part, changes);
  showForm();
}

const inputs = (fits = () => true) => state.survey.controls.filter(fits).map(({ name }) => name);
const control = (name) => state.survey.controls.find((each) => each.name === name);
const conditionOn = (input) => ({ input, relation: control(input).words.length ? "is" : "min", value: control(input).start });

function condition(each, at) {
  const { words, ordered } = control(each.input), label = `condition ${at + 1}`, setValue = (value) => change(each, { value });
  return make("div", { className: "row condition" }, at ? "and" : "when",
    chosen(`Input of ${label}`, inputs(), each.input, (input) => change(each, conditionOn(input))),
    chosen(`Relation of ${label}`, [["is", "="], ...(ordered ? [["min", "≥"], ["max", "≤"]] : [])], each.relation, (relation) => change(each, { relation })),
    words.length ? chosen(`Value of ${label}`, words, each.value, setValue) : numeric(`Value of ${label}`, each.value, setValue),
    make("button", { className: "cross", ariaLabel: `Remove ${label}`, onclick: () => change(draft, { when: draft.when.toSpliced(at, 1) }) }, "×"));
}

const isBound = () => BOUNDS.some(([claim]) => claim === draft.claim);

async function add() {
  if (!commitTyping()) return;
  const { node, claim, bound, input, when } = draft, value = isBound() ? bound : input;
  if ([value, ...when.map((each) => each.value)].includes(null)) return toast("Fill in each number of the check.", "error");
  if (await edit("add_check", { node, claim, value, when })) open(null);
}

function open(form) {
  draft = form;
  showForm();
}

function showForm() {
  const { valid, nodes } = state.survey;
  byId("checking").hidden = !valid || !nodes.length;
  byId("new-check").hidden = Boolean(draft);
  if (!draft || byId("checking").hidden) return refill(byId("check-form"));
  const rising = inputs(({ ordered }) => ordered), setter = (key) => (value) => change(draft, { [key]: value });
  if (!nodes.includes(draft.node)) draft.node = nodes[0];
  if (!rising.includes(draft.input)) draft.input = rising[0];
  draft.when = draft.when.filter(({ input }) => control(input));
  refill(byId("check-form"),
    row(chosen("Checked node", nodes, draft.node, setter("node")), chosen("Claim", rising.length ? [...BOUNDS, ...TRENDS] : BOUNDS, draft.claim, setter("claim")),
      isBound() && numeric("Bound", draft.bound, setter("bound"))),
    !isBound() && row("as", chosen("Rising input", rising, draft.input, setter("input")), "rises"),
    ...draft.when.map(condition),
    row(inputs().length > 0 && make("button", { onclick: () => change(draft, { when: [...draft.when, conditionOn(inputs()[0])] }) }, "+ When"), gap(),
      make("button", { onclick: () => open(null) }, "Cancel"), make("button", { className: "primary", onclick: add }, "Add")));
}

byId("new-check").onclick = () => {
  open({ node: String(state.watched), claim: "min", bound: 0.5, when: [] });
  byId("check-form").querySelector("select").focus();
  byId("check-form").scrollIntoView({ block: "nearest" });
};
on("drawn", showForm);
on("scored", ({ checks }) => refill(byId("checks"), ...checks.map(verdict)));
