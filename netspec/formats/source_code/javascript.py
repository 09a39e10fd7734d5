"""The JavaScript module around a network's steps, and its table of primitives."""

CALLS = {
    **{name: f"Math.{name}({{}})" for name in ("sqrt", "log1p", "sin", "cos", "tanh", "exp", "log")},
    "arctan": "Math.atan({})",
    "maximum": "Math.max({}, {})",
    "minimum": "Math.min({}, {})",
    "power": "Math.pow({}, {})",
    "absolute": "Math.abs({})",
    "isnan": "Number.isNaN({})",
    "square": "square({})",
    "where": "({} ? {} : {})",
}

TEMPLATE = """\
// A network exported by netspec. It needs no library.
//
// predict(row) gives the outputs, and values(row) every node's value. A row is an object from each input's
// column, or its name, to a number or a word. Both give null for a row that the network drops.

export const NAME = $name;
export const INPUTS = $inputs;
export const OUTPUTS = $outputs;
export const NODES = $nodes;
const EMPTY = $empty;
const TARGETS = $targets;
const PATTERNS = $patterns;

export function predict(row) {
  const x = read(row);
  if (x === null) return null;
  const y = run(x);
  return Object.fromEntries(OUTPUTS.flatMap(({ name, nodes, classes }) => {
    const numbers = nodes.map((node) => y[node]);
    if (!numbers.every(Number.isFinite)) throw new RangeError(`output "$${name}" has no finite value for this row`);
    const best = numbers.indexOf(numbers.reduce((a, b) => Math.max(a, b)));
    const shares = classes.map((word, k) => [`$${name}[$${word}]`, numbers[k]]);
    return [[name, classes.length ? classes[best] : numbers[0]], ...shares];
  }));
}

export function values(row) {
  const x = read(row);
  return x === null ? null : Object.fromEntries(run(x).map((value, node) => [NODES[node], value]));
}

function read(row) {
  const x = Array($features).fill(0), cells = cellsOf(row);
  const found = INPUTS.map((field) => numbersOf(field, textOf(cells.get(field.column))));
  if (found.includes(null)) return null;
  INPUTS.forEach(({ nodes }, at) => nodes.forEach((node, k) => { x[node] = found[at][k]; }));
  return x;
}

// By column. Other keys are passed over, unless an input is absent: then one may be its name, misspelt.
function cellsOf(row) {
  const columns = new Map(["name", "column"].flatMap((key) => INPUTS.map((field) => [field[key], field.column])));
  const cells = new Map(), spare = new Set();
  for (const [key, cell] of Object.entries(row)) {
    const column = columns.get(key);
    if (column === key || (column !== undefined && !cells.has(column))) cells.set(column, cell);
    if (column === undefined && !TARGETS.includes(key)) spare.add(key);
  }
  for (const [name, column] of columns) {
    const alike = cells.has(column) ? [] : [...spare].filter((key) => fold(key) === fold(name));
    if (alike.length > 1) throw new RangeError(`any of $${JSON.stringify(alike)} could be "$${column}"; keep one`);
    if (spare.delete(alike[0])) cells.set(column, row[alike[0]]);
  }
  const absent = [...new Set(columns.values())].filter((column) => !cells.has(column));
  if (absent.length && spare.size) {
    throw new RangeError(`there is no input "$${[...spare][0]}", and no value is given for $${JSON.stringify(absent)}`);
  }
  return cells;
}

function numbersOf(field, text) {
  const { column, words, codes, unit } = field;
  let number = numberOf(text), matches = words.filter((word) => word === text);
  if (!matches.length) matches = words.filter((word) => fold(word) === fold(text));
  if (!matches.length) matches = words.filter((word) => numberOf(word) === number && 2 ** 53 > Math.abs(number));
  if (matches.length === 1) {
    const at = words.indexOf(matches[0]);
    return codes.length ? [codes[at]] : words.map((_, k) => Number(k === at));
  }
  if (unit && Number.isNaN(number)) number = numberWith(unit, text);
  const isCode = field.missing_words.includes(fold(text)) || field.missing_numbers.includes(number);
  if (!matches.length && (EMPTY.includes(text) || isCode)) {
    if (field.missing === "error") throw new RangeError(`no value is given for "$${column}"`);
    return field.missing === "own" && !words.length ? [NaN] : field.fill;
  }
  if (words.length || !Number.isFinite(number)) {
    const wanted = words.length ? JSON.stringify(words) : unit ? `a number in "$${unit}"` : "a number";
    throw new RangeError(`"$${column}" is "$${text}", but must be $${wanted}`);
  }
  return [number];
}

const textOf = (cell) => (Number.isNaN(cell) ? "" : String(cell ?? "").trim().normalize("NFC"));
const spaced = (text) => text.trim().replace(/\\s+/g, " ");
// Going through capitals makes ß the same as ss.
const fold = (text) => spaced(text.normalize("NFKC").toUpperCase().toLowerCase());

// NaN if it is none, or could be two, as 1,500 can.
function numberOf(written, commaGroups = false) {
  const text = fold(written).replaceAll("\\u2212", "-"), truth = ["false", "true"].indexOf(text);
  if (truth >= 0) return truth;
  const marks = [".", ","].filter((mark) => text.match(PATTERNS[mark]));
  if (!marks.length || (marks.length > 1 && text.includes(",") && !commaGroups)) return NaN;
  return Number(text.replace(new RegExp(`[^0-9e+$${marks[0]}-]`, "g"), "").replace(",", "."));
}

function numberWith(unit, written) {
  const inner = spaced(written).match(/^\\((.*)\\)$$/), text = inner ? inner[1] : spaced(written);
  const first = text.match(PATTERNS["unit first"]), last = text.match(PATTERNS["unit last"]);
  const [digits, found] = first ? [first[1] + first[3], first[2]] : last ? last.slice(1) : ["", ""];
  return unitOf(found) === unitOf(unit) ? numberOf((inner ? "-" : "") + digits, /[$$\\xa3\\xa5]$$/.test(found)) : NaN;
}

// Months is month, but mW is not MW.
function unitOf(written) {
  const text = written.trim().normalize("NFKC");
  return text.length > 2 ? fold(text).replace(/s$$/, "") : text;
}

const square = (x) => x * x;

${settle}function run(x) {
  const t = Array($temporaries).fill(0), y = x.concat(Array($others).fill(0));
$steps
  return y;
}
"""

REPEAT = """\
  settle([$starts], (before) => {
$step
    return [$feeds];
  });"""

SETTLE = """\
const STATE = $state;
const STEPS = $steps, TOLERANCE = $tolerance, ROUNDING = $rounding;

const rests = (a, b) => TOLERANCE + ROUNDING * Math.min(Math.abs(a), Math.abs(b)) >= Math.abs(a - b);

// All nodes step together until none moves. With a tolerance of 0 they take every step.
function settle(start, step) {
  let state = start, moving = [];
  for (let left = STEPS; left > 0; left--) {
    const before = state;
    state = step(before);
    if (!TOLERANCE) continue;
    moving = STATE.filter((_, k) => !rests(before[k], state[k]));
    if (!moving.length) return;
  }
  if (moving.length) {
    const names = moving.slice(0, 5).join(", ");
    throw new RangeError(`the network does not settle in $${STEPS} steps; still moving: $${names}`);
  }
}

"""
