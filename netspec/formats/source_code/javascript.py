"""The JavaScript module around a network's steps, and its words for the primitives."""

CALLS = {
    **{name: f"Math.{name}({{}})" for name in ("sqrt", "log1p", "sin", "cos", "tanh", "exp", "log")},
    "maximum": "Math.max({}, {})",
    "minimum": "Math.min({}, {})",
    "power": "Math.pow({}, {})",
    "absolute": "Math.abs({})",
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
  const x = Array($features).fill(0);
  for (const field of INPUTS) {
    const key = [field.column, field.name].find((name) => Object.hasOwn(row, name));
    const found = numbersOf(field, String((key === undefined ? null : row[key]) ?? "").trim());
    if (found === null) return null;
    field.nodes.forEach((node, k) => { x[node] = found[k]; });
  }
  return x;
}

function numbersOf({ column, words, codes, missing, fill }, text) {
  const number = numberOf(text);
  const alike = words.filter((word) =>
    word.trim().toLowerCase() === text.toLowerCase() || numberOf(word) === number);
  const at = words.indexOf(alike.length === 1 ? alike[0] : text);
  if (at >= 0) return codes.length ? [codes[at]] : words.map((_, k) => Number(k === at));
  if (EMPTY.includes(text)) {
    if (missing === "error") throw new RangeError(`no value is given for "$${column}"`);
    return fill;
  }
  if (words.length || !Number.isFinite(number)) {
    const wanted = words.length ? JSON.stringify(words) : "a number";
    throw new RangeError(`"$${column}" is "$${text}", but must be $${wanted}`);
  }
  return [number];
}

function numberOf(text) {
  const truth = ["false", "true"].indexOf(text.toLowerCase());
  return truth >= 0 ? truth : text === "" ? NaN : Number(text);
}

const square = (x) => x * x;

function run(x) {
  const t = Array($temporaries).fill(0), y = x.concat(Array($others).fill(0));
$steps
  return y;
}
"""
