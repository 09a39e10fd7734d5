"""The style sheet and the script of the page to send."""

STYLE = """
* { box-sizing: border-box }
body { font: 16px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); margin: 0 auto;
  padding: 1.5rem 1rem; max-width: 78rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: 0 }
h2, summary { font-size: 1.1rem; font-weight: 600; margin: 1.2rem 0 .4rem }
summary { cursor: pointer }
p { margin: .4rem 0; max-width: 46rem }
small, figcaption { display: block; font-size: .85rem; color: var(--muted) }
.warning { color: color-mix(in srgb, var(--negative) 75%, var(--ink)); font-size: .85rem; margin: 0 }
#answer { position: sticky; top: 0; z-index: 1; max-height: 45vh; overflow-y: auto; margin: 1rem 0 .4rem;
  padding: .6rem 1rem; border-radius: .5rem; background: color-mix(in srgb, var(--positive) 10%, var(--paper)) }
#outputs { display: flex; flex-wrap: wrap; gap: .3rem 3rem }
#outputs output { display: block; font-size: 1.35rem; font-weight: 600; font-variant-numeric: tabular-nums }
#inputs { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(16rem, 100%), 1fr)); gap: 1rem 2.5rem }
#inputs > div { display: grid; grid-template-columns: minmax(0, 1fr) 7rem; gap: .1rem .6rem; align-content: start;
  break-inside: avoid }
#inputs > div > :is(label, select, small, p) { grid-column: 1 / -1 }
#inputs > div > label { font-weight: 600 }
input, select, button { font: inherit; margin: 0; accent-color: var(--positive); scroll-margin-top: 46vh }
select, [type=range] { width: 100%; min-height: 1.9rem }
[type=text], #inputs output { width: 100%; text-align: right }
button { margin-top: 1rem }
figure { margin: 0 }
#diagram { overflow-x: auto; padding: .6rem 0 }
#diagram svg { display: block; width: var(--legible); height: auto; overflow: visible }
.value { font: 600 10px system-ui, sans-serif; text-anchor: end; fill: var(--paper);
  stroke: var(--ink); stroke-width: 6px; stroke-linejoin: round; paint-order: stroke }
@media print {
  #answer { position: static; max-height: none; border: 1px solid var(--line) }
  #inputs { grid-template-columns: repeat(3, 1fr) }
  [type=range], button, details:not([open]), .on-screen { display: none }
  [type=text], #inputs output { text-align: left }
  details { break-inside: avoid }
  #diagram svg { max-width: 100%; max-height: 80vh }
}
"""

# It follows the exported module, in the same script, and uses its `values`, `predict` and `numbersOf`.
SCRIPT = """
const row = Object.create(null), byId = (id) => document.getElementById(id);
const make = (tag, properties, ...parts) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...parts.filter(Boolean));
  return made;
};
// Every digit before the point, and at least so many in all.
function written(x, digits = 4) {
  const size = Math.abs(x), isExtreme = size >= 1e15 || (size > 0 && size < 1e-6);
  const options = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (isExtreme ? x.toPrecision(digits) : (x + 0).toLocaleString("en", options)).replace("-", "−");
}
const exact = (x) => String(x).replace("-", "−");
const percent = (p) => (p < 0.001 ? "under 0.1%" : p > 0.999 ? "over 99.9%" : `${(100 * p).toFixed(1)}%`);

// Each of these gives a control's elements, and a function that reads it into `row` and says what is amiss.
function wordControl({ column, start, words, ordered }, id) {
  const shown = ordered && make("output");
  const control = ordered
    ? make("input", { id, type: "range", max: words.length - 1, defaultValue: words.indexOf(start) })
    : make("select", { id }, ...words.map((word, value) =>
      make("option", { value, defaultSelected: word === start }, word)));
  const read = () => {
    row[column] = words[control.value];
    if (ordered) shown.textContent = control.ariaValueText = row[column];
    return {};
  };
  return [[control, shown, ordered && make("small", {}, `From ${words[0]} to ${words.at(-1)}.`)], read];
}
function numberControl({ title, column, start, low, high, step, known, known_as }, id) {
  const field = INPUTS.find((each) => each.column === column), [least, most] = known ?? [-Infinity, Infinity];
  const box = make("input", { id, type: "text", defaultValue: start }), warning = make("p", { className: "warning" });
  const slider = make("input", { type: "range", min: low, max: high, step, ariaLabel: title });
  slider.addEventListener("input", () => {
    // Its ends are rounded outwards, which should not take it out of the range.
    const x = Number(slider.value), inside = Math.min(Math.max(x, least), most);
    box.value = Math.abs(x - inside) < step ? inside : x;
  });
  const read = () => {
    row[column] = box.value;
    let x = NaN, fault = "";
    try {
      [x] = numbersOf(field, textOf(box.value)) ?? [NaN];
    } catch {
      fault = "Type a number, such as 1500 or 2.5.";
    }
    if (Number.isFinite(x)) slider.value = x;
    const isEmpty = !fault && !textOf(box.value), isOutside = !isEmpty && (x < least || x > most);
    const filled = isEmpty && Number.isFinite(x) ? `While this is empty, ${written(x)} is used.` : "";
    warning.textContent = fault || (isOutside ? "This is outside that range." : filled);
    box.ariaInvalid = Boolean(fault);
    return { isBad: Boolean(fault), isOutside };
  };
  const facts = [
    known && `${known_as} ${exact(least)} to ${exact(most)}.`,
    field.missing === "own" && "It may be left empty.",
  ];
  return [[slider, box, make("small", {}, facts.filter(Boolean).join(" ")), warning], read];
}
const readers = PAGE.controls.map((control, at) => {
  const id = `input-${at}`, [parts, read] = (control.words.length ? wordControl : numberControl)(control, id);
  const note = control.note && make("small", {}, control.note);
  byId("inputs").append(make("div", {}, make("label", { htmlFor: id }, control.title), ...parts, note));
  return () => ({ title: control.title, ...read() });
});

// The diagram is drawn large enough to read. If that is wider than the screen, it waits to be asked for.
const details = document.querySelector("details"), svg = document.querySelector("#diagram svg");
const cards = Object.entries(PAGE.nodes).map(([id, name]) => {
  const card = byId(id), box = card.getBBox();
  const text = card.appendChild(document.createElementNS(card.namespaceURI, "text"));
  for (const [key, value] of Object.entries({ class: "value", x: box.x + box.width - 4, y: box.y + 3 })) {
    text.setAttribute(key, value);
  }
  return { name, text, shape: card.querySelector("path, polygon"), isInput: card.classList.contains("input") };
});
const smallest = [...svg.querySelectorAll("text")].reduce(
  (least, text) => Math.min(least, parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a), Infinity);
const legible = Math.ceil(svg.getBoundingClientRect().width * 11.1 / smallest);
svg.style.setProperty("--legible", `${legible}px`);
details.open = byId("wide").hidden = legible <= details.clientWidth;

function show() {
  const inputs = readers.map((read) => read());
  const titles = (key) => inputs.filter((input) => input[key]).map((input) => input.title).join(", ");
  byId("caution").textContent = titles("isOutside") && `Trust this less: out of range for ${titles("isOutside")}.`;
  try {
    if (titles("isBad")) throw new RangeError(`There is no answer without a number for ${titles("isBad")}.`);
    const answer = predict(row);
    if (answer === null) throw new RangeError("There is no answer while a value is missing.");
    byId("outputs").replaceChildren(...PAGE.outputs.map((output) => {
      const [text, more] = said(output, answer);
      return make("div", {}, output.title, make("output", {}, text), more && make("small", {}, more));
    }));
    showValues(values(row));
  } catch (error) {
    byId("outputs").replaceChildren(error.message);
    showValues(null);
  }
}
// The answer, and a remark. A chance is always that of the word beside it.
function said({ name, classes, words, cutoff, is_chance, unit }, answer) {
  const value = answer[name];
  if (classes.length) {
    const chance = (word) => answer[`${name}[${word}]`];
    const others = classes.filter((word) => word !== value).sort((a, b) => chance(b) - chance(a)).slice(0, 3);
    const next = others.map((word) => `${word} ${percent(chance(word))}`).join(", ");
    return [`${value} · ${percent(chance(value))} chance`, next && `Next: ${next}`];
  }
  if (!words.length) return [[written(value), unit].filter(Boolean).join(" ")];
  const isYes = value >= cutoff, word = words[Number(isYes)];
  return [`${word} · ${is_chance ? `${percent(isYes ? value : 1 - value)} chance` : `score ${written(value)}`}`];
}
function showValues(all) {
  for (const { name, text, shape, isInput } of cards) {
    const value = all?.[name], hue = value < 0 ? "negative" : "positive";
    const input = INPUTS.find((field) => field.name === name);
    text.textContent = input ? row[input.column] : all ? written(value, 3) : "";
    const share = 30 * Math.min(1, Math.abs(value) || 0);
    if (!isInput) shape.style.fill = `color-mix(in srgb, var(--${hue}) ${share}%, var(--paper))`;
  }
}
const form = document.querySelector("form");
form.addEventListener("input", show);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(show));
show();
// After Back or a reload, a browser restores the controls with no input event, some of them after pageshow.
addEventListener("pageshow", () => { show(); setTimeout(show); });
"""
