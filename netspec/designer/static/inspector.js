// The bar under the diagram, with the settings of whatever is selected.

import { byId, choice, make, refill } from "./dom.js";

const HINT = "Drag from one node to another to connect them. Click a node or an edge to change it.";
const field = (words, control) => make("label", {}, words, control);
const row = (...parts) => make("div", { className: "row" }, ...parts);
const gap = () => make("span", { className: "gap" });

// A new picture must not take a control away while the user is typing in it or dragging it.
let shown = null, isInUse = false;
for (const type of ["input", "change", "focusout"]) {
  byId("inspector").addEventListener(type, () => { isInUse = type === "input"; });
}

// `actions` has edit(action, details), drag(change), remove(thing), look(name), and the lists of activations
// and, if every node is in view, of targets.
export function inspect(thing, actions) {
  const key = JSON.stringify([thing?.name, thing?.source, thing?.target]);
  if (isInUse && key === shown) return;
  shown = key;
  const rows = thing ? { node, edge, box }[thing.type](thing, actions) : [make("p", { className: "muted" }, HINT)];
  byId("inspector").classList.toggle("edits", thing?.type !== "box");
  refill(byId("inspector"), ...rows);
}

function typed(ariaLabel, value, change, properties = {}) {
  const input = make("input", { ariaLabel, value: value ?? "", spellcheck: false, ...properties });
  input.onchange = () => change(input.value === "" ? null : input.type === "number" ? input.valueAsNumber : input.value);
  return input;
}

const numeric = (ariaLabel, value, change, placeholder) =>
  typed(ariaLabel, value, change, { type: "number", step: "any", placeholder });

function ticked(ariaLabel, checked, change, words = ariaLabel) {
  const input = make("input", { type: "checkbox", ariaLabel, checked, onchange: () => change(input.checked) });
  return make("label", {}, input, words);
}

function parameter(words, { value, fixed, sign, min, max, low, high, step }, change, drag, fixing = "fixed") {
  const exact = numeric(words, value, (value) => change("value", value), "not set");
  const slider = make("input", { type: "range", ariaLabel: `Drag the ${words}`, min: low, max: high, step });
  slider.value = value ?? 0;
  slider.oninput = () => {
    exact.value = slider.value;
    drag(slider.valueAsNumber);
  };
  slider.onchange = () => change("value", slider.valueAsNumber);
  const signs = choice([["", "any sign"], ["+", "positive"], ["-", "negative"]], sign ?? "", {
    ariaLabel: "sign", onchange: () => change("sign", signs.value || null),
  });
  return {
    main: [field(words, exact), slider, ticked(fixing, fixed, (value) => change("fixed", value), "fixed")],
    bounds: [
      signs,
      field("min", numeric("min", min, (value) => change("min", value), "none")),
      field("max", numeric("max", max, (value) => change("max", value), "none")),
    ],
  };
}

const remover = (thing, { remove }) => make("button", { className: "danger", onclick: () => remove(thing) }, "Delete");

function edge(thing, actions) {
  const { source, target, weight } = thing, title = make("h3", {}, `${source} → ${target}`);
  if (!weight) return [row(title, thing.words, gap(), thing.removable && remover(thing, actions))];
  const { main, bounds } = parameter(
    "weight",
    weight,
    (key, value) => actions.edit("weight", { source, target, key, value }),
    (value) => actions.drag({ source, target, value }),
  );
  return [row(title, ...main), row(...bounds, gap(), remover(thing, actions))];
}

function node(thing, actions) {
  const { name, entry, kind, bias } = thing, { edit } = actions;
  const describe = (key) => (value) => edit("describe", { name: entry, key, value });
  const title = typed("name", entry, (to) => edit("rename", { name: entry, to: to ?? "" }), { className: "name" });
  const connect = (target) => target && edit("connect", { source: name, target });
  const feeds = actions.targets
    ? choice([["", "connect to…"], ...actions.targets.filter((other) => other !== name)], "", {
      ariaLabel: "connect to", className: "targets", onchange: () => connect(feeds.value),
    })
    : typed("connect to", "", connect, { placeholder: "connect to…" });
  const column = field("column", typed("column", thing.column, describe("column"), { placeholder: entry }));
  const ending = [gap(), feeds, remover(thing, actions)];
  if (kind === "input") return [row(title, column), row(...ending)];
  const named = (thing.parameters ?? []).map((each) => row(...parameter(
    each.name,
    each,
    (key, value) => edit("parameter", { name: each.name, key, value }),
    (value) => actions.drag({ parameter: each.name, value }),
    `${each.name} fixed`,
  ).main));
  const isOutput = ticked("output", kind === "output", (value) => edit("output", { name: entry, value }));
  if (thing.formula) {
    const { owner, field: key, text } = thing.formula;
    const written = typed(key, text, (value) => edit("formula", { name: owner, key, value: value ?? "" }), { className: "formula" });
    return [row(title, written), ...named, row(kind === "output" && column, isOutput, ...ending)];
  }
  const activation = choice([...new Set([...actions.activations, thing.activation])].filter(Boolean), thing.activation, {
    ariaLabel: "activation", onchange: () => describe("activation")(activation.value),
  });
  const offset = bias && parameter(
    bias.field,
    bias,
    (key, value) => edit("bias", { name, key, value }),
    (value) => actions.drag({ target: name, value }),
  );
  return [
    row(title, ...(offset?.main ?? [])),
    ...named,
    row(
      activation,
      kind === "output" ? column : field("size", numeric("size", thing.size, describe("size"), "1")),
      isOutput,
      ...ending,
    ),
  ];
}

function box({ count, members }, { look }) {
  const names = choice([["", "Look around one of them…"], ...members], "", {
    ariaLabel: "member", onchange: () => look(names.value),
  });
  return [row(make("h3", {}, `${count} nodes, folded`), names)];
}
