// The bar under the diagram, with the settings of whatever is selected.

import { flow, hold } from "./case.js";
import { byId, gap, make, note, refill, row } from "./dom.js";
import { look } from "./drawing.js";
import { edit, remove } from "./edits.js";
import { chosen, isTyping, menu, numeric, slider, ticked, typed } from "./fields.js";
import { handle } from "./names.js";
import { isSame, stage } from "./stage.js";
import { on, state } from "./state.js";

const HINT = "Drag from one node to another to connect them. Click a node or an edge to change it.";
const CURVE_HINT = "Drag a point. Double-click to add one.";
const FORMS = [["weight", "a weight"], ["curve", "a curve"], ["bands", "bands"]];
const SIGNS = [["", "any sign"], ["+", "positive"], ["-", "negative"]];
const field = (words, control) => make("label", {}, words, control);

const formerOutputs = new WeakMap(); // what [outputs] said of a node, for when it is ticked again
let shown = null, columns = [];
on("columns", (listing) => { columns = listing.columns.filter(({ kind }) => kind).map(({ name }) => name); });

function inspect(thing) {
  if (!isSame(thing, shown) && !(thing?.entry && thing.entry === shown?.entry && !isTyping())) byId("inspector").replaceChildren();
  shown = thing;
  byId("inspector").classList.toggle("edits", thing?.type !== "box");
  refill(byId("inspector"), ...(thing ? { node, edge, box }[thing.type](thing) : [note(HINT)]));
}

on("selected", inspect);
on("case", () => shown?.type === "node" && inspect(shown));

// `dragged` says which number this is, as the server's `Drag` does.
function parameter(words, { value, fixed, sign, min, max, low, high, step }, change, dragged, prefix = "") {
  const setter = (key) => (value) => change(key, value);
  const move = (value, control) => {
    control.previousSibling.lastChild.value = value;
    state.drag = { ...dragged, value };
    flow();
  };
  return {
    main: [
      field(words, numeric(words, value, setter("value"), "not set")),
      slider(`Drag the ${words}`, { min: low, max: high, step, value: value ?? 0 }, move, setter("value")),
      ticked(`${prefix}fixed`, fixed, setter("fixed"), "fixed"),
    ],
    sign: chosen(`${prefix}sign`, SIGNS, sign ?? "", (value) => change("sign", value || null)),
    bounds: [
      field("min", numeric("min", min, setter("min"), "none")),
      field("max", numeric("max", max, setter("max"), "none")),
    ],
  };
}

function remover(thing) {
  const onclick = () => {
    byId("stage").focus();
    remove(thing);
  };
  return make("button", { className: "danger", onclick }, "Delete");
}

function edge(thing) {
  const { source, target, weight } = thing, title = make("h3", {}, `${source} → ${target}`);
  const form = thing.shape && chosen("form", FORMS, thing.shape, (shape) => edit("reshape", { source, target, shape }));
  if (!weight) return [row(title, form, make("span", { className: "muted gap" }, thing.words ?? CURVE_HINT), thing.removable && remover(thing))];
  const change = (key, value) => edit("weight", { source, target, key, value });
  const { main, sign, bounds } = parameter("weight", weight, change, { source, target });
  return [row(title, ...main), row(form, sign, ...bounds, gap(), remover(thing))];
}

// A list if every node is in view, with each group before its members.
function connector({ entry }) {
  const things = Object.values(stage.things);
  if (state.view?.around || things.some(({ type }) => type === "box")) {
    return typed("connect to", "", (target) => target && edit("connect", { source: entry, target }), { placeholder: "connect to…" });
  }
  const others = things.filter((other) => other.type === "node" && other.kind !== "input");
  const targets = new Map(others.flatMap((other) => [other.entry, other.name]).map((each) => [String(each), each]));
  const connect = (name) => edit("connect", { source: entry, target: targets.get(name) ?? handle(name) });
  return menu("connect to", "connect to…", [...targets.keys()], connect, { className: "targets" });
}

function columnField({ entry, column }, describe) {
  const current = column || String(entry);
  if (!columns.length) return field("column", typed("column", column, describe("column"), { placeholder: entry }));
  const options = columns.includes(current) ? columns : [[current, "choose…"], ...columns];
  return field("column", chosen("column", options, current, (column) => edit("set_up", { name: entry, column })));
}

function node(thing) {
  const { name, entry, kind, bias } = thing;
  const describe = (key) => (value) => edit("describe", { name: entry, key, value });
  const title = typed("name", entry, (to) => edit("rename", { name: entry, to: to?.trim() ?? "" }), { className: "name" });
  const column = columnField(thing, describe), ending = [gap(), connector(thing), remover(thing)];
  if (kind === "input") return [row(title, column), row(...ending)];
  const named = (thing.parameters ?? []).map((each) => {
    const change = (key, value) => edit("parameter", { name: each.name, key, value });
    const { main, sign } = parameter(each.name, each, change, { parameter: each.name }, `${each.name} `);
    return row(...main, sign);
  });
  if (thing.output) formerOutputs.set(entry, thing.output);
  const isOutput = ticked("output", kind === "output", (value) => edit("output", { name: entry, value, entry: formerOutputs.get(entry) }));
  const holding = state.survey.runs && field("hold at", numeric("hold at", state.held.get(name), (value) => hold(name, value), "free"));
  if (thing.formula) return [...named, row(title, holding), row(isOutput, kind === "output" && column, ...ending)];
  const activations = [...new Set([...state.file.activations, thing.activation])].filter(Boolean);
  const offset = bias && parameter(bias.field, bias, (key, value) => edit("bias", { name, key, value }), { target: name });
  return [
    row(title, ...(offset?.main ?? []), holding),
    ...named,
    row(
      chosen("activation", activations, thing.activation, describe("activation")),
      kind === "output" ? column : field("size", numeric("size", thing.size, describe("size"), "1")),
      isOutput,
      ...ending,
    ),
  ];
}

function box({ count, members }) {
  return [row(make("h3", {}, `${count} nodes, folded`), menu("member", "Look around one of them…", members, look))];
}
