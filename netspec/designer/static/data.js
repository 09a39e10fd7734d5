// The Data tab: choosing or dropping a table, its columns, and the truth table.

import { ask, latest, orElse, upload } from "./api.js";
import { byId, make, note, refill, row } from "./dom.js";
import { edit } from "./edits.js";
import { chosen, ticked, typed } from "./fields.js";
import { handle } from "./names.js";
import { emit, on, state } from "./state.js";
import { toast, told } from "./status.js";
import { showTab } from "./tabs.js";

const NONE = { size: "", columns: [], more: 0 };
let listing = NONE, wrong = {}, guessed = null; // `guessed` is the first model's text, and the notes on it

const list = told(latest(async () => {
  const { id, parsed, data } = state.design;
  if (!parsed) return;
  listing = data ? await orElse(ask("columns", { id }), NONE) : NONE;
  emit("columns", listing);
  show();
}));

const add = told(async (file) => {
  if (!file) return;
  if (state.training) return toast("Accept or discard the training first.");
  showTab("data");
  await edit("data_file", await upload(file));
});

async function predict(column, classes) {
  const wasBlank = state.design.isBlank;
  toast(`Making a first model of ${column}…`, "lasting");
  const made = await edit("first_model", { column, classes });
  if (byId("toast").className === "lasting") byId("toast").hidden = true;
  if (!made) return;
  guessed = made;
  toast(wasBlank ? "Here is a first model. Press Train." : "A first model has replaced the design. Undo brings yours back.");
}

function histogram({ name, bars }) {
  const most = Math.max(...bars.map(([, rows]) => rows));
  return make("div", { className: "histogram", role: "img", ariaLabel: `Histogram of ${name}` },
    ...bars.map(([label, rows]) => make("i", { title: `${label}: ${rows}`, style: `height: ${(100 * rows) / most}%` })));
}

function column(found) {
  const { name, kind, about, role, reader, mayBeClasses } = found, node = reader && handle(reader);
  const button = (words, ariaLabel, onclick, more) => make("button", { ariaLabel, onclick, ...more }, words);
  const toggle = (words, section) => button(words, `${name} as ${words.toLowerCase()}`,
    () => (role === section ? edit("delete", { name: node }) : edit("add_column", { column: name, section })),
    { ariaPressed: role === section, disabled: Boolean(role) && role !== section });
  const whole = { className: "predict", title: "Make a first model that predicts this column from the others" };
  const title = state.design.hasHeader || role ? make("b", {}, name)
    : typed(`Name of column ${name}`, name, (to) => edit("name_column", { column: name, to: to?.trim() ?? "" }));
  return make("li", { className: kind ? "" : "useless" },
    make("div", {}, title, " ", make("span", { className: "muted" }, kind)),
    make("div", { className: "muted about", title: about }, about),
    kind && histogram(found),
    kind && row(toggle("Input", "inputs"), toggle("Output", "outputs"),
      button("Predict", `Predict ${name}`, () => predict(name, false), whole),
      mayBeClasses && button("as classes", `Predict ${name} as classes`, () => predict(name, true), whole)));
}

function truthTable({ columns, rows }) {
  const cell = (value, row, column) => make("td", {}, make("button", {
    ariaLabel: `${columns[column]} in row ${row + 1}`,
    ariaPressed: Boolean(value),
    onclick: () => edit("flip", { row, column }),
  }, String(Number(value))));
  const isWrong = (row) => Object.values(wrong).some((rows) => rows.includes(row));
  return make("table", {},
    make("tr", {}, ...columns.map((name) => make("th", {}, name))),
    ...rows.map((cells, row) => make("tr", { className: isWrong(row) ? "wrong" : "" },
      ...cells.map((value, column) => cell(value, row, column)), make("td", {}, isWrong(row) && "✕ wrong"))));
}

function show() {
  const { parsed, tables, data, hasRows, hasHeader, switches, isBlank, text } = state.design;
  if (!parsed) return;
  const files = [...new Set([data, ...tables])].filter(Boolean);
  const options = [...(data ? [] : [["", hasRows ? "rows in the text" : "choose a table…"]]), ...files];
  refill(byId("sources"),
    files.length > 0 && chosen("data file", options, data, (file) => file && edit("data_file", { file })),
    make("button", { onclick: () => byId("browse").click() }, "Open a table…"),
    !data && make("button", { onclick: () => edit("truth_table") }, hasRows ? "Start anew" : "Truth table"));
  byId("drop").hidden = Boolean(data || hasRows);
  const advice = isBlank ? "Press Predict on a column to get a first model, or add inputs and outputs one at a time." : "";
  refill(byId("about"), listing.refusal && note(listing.refusal), listing.size && note(`${listing.size}. ${advice}`),
    data && (isBlank || !hasHeader) && ticked("The first row holds the names", hasHeader, (value) => edit("header", { value })),
    ...(guessed?.text === text ? guessed.notes.map(note) : []));
  refill(byId("columns"), ...listing.columns.map(column), listing.more > 0 && make("li", {}, note(`and ${listing.more} more`)));
  refill(byId("truth"), switches && truthTable(switches));
}

on("checked", list);
on("scored", (answer) => {
  if (JSON.stringify(wrong) === JSON.stringify(answer.wrong)) return;
  wrong = answer.wrong;
  show();
});
byId("browse").onchange = ({ target }) => {
  add(target.files[0]);
  target.value = "";
};

// In the capture phase, or the text pane would take a table for text.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") add(event.dataTransfer.files[0]);
  }, { capture: true });
}
