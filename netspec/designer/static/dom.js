// Making and updating elements. Text always goes in as text.

const given = new WeakMap();

export const byId = (id) => document.getElementById(id);
export const note = (words) => make("p", { className: "muted" }, words);
export const row = (...parts) => make("div", { className: "row" }, ...parts);
export const gap = () => make("span", { className: "gap" });

export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  element.append(...children.filter(Boolean));
  given.set(element, properties);
  return Object.assign(element, properties);
}

export function shape(tag, attributes = {}) {
  return set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

export function set(element, attributes) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

export const tinted = (level) => `--level: ${Math.abs(level)}; --hue: var(--${level < 0 ? "negative" : "positive"})`;
export const hue = (at) => `--series-${at % 7}`;
export const swatch = (colour, words) => make("span", { className: "swatch", style: `--hue: var(${colour})` }, words);
export const figure = (value) => String(Number(value.toPrecision(4))).replace("-", "−");
export const meter = (level) => make("div", { className: "meter", style: tinted(level) });

// Make an element hold these children. One that is already there in the same form is updated in place, so it keeps
// the focus, a click that has begun, and a value that `isInUse`. Handlers must therefore use the event's target.
export function refill(element, ...children) {
  const old = [...element.childNodes], fresh = children.filter(Boolean);
  fresh.forEach((child, at) => {
    if (!old[at]) element.append(child);
    else if (given.has(child) && form(child) === form(old[at])) update(old[at], child);
    else if (!child.isEqualNode(old[at]) || given.has(child)) old[at].replaceWith(child);
  });
  for (const child of old.slice(fresh.length)) child.remove();
}

const form = (element) => [element.nodeName, element.type, element.ariaLabel, ...Object.keys(given.get(element) ?? {})].join();

function update(element, model) {
  const { value, ...rest } = given.get(model);
  refill(element, ...model.childNodes);
  Object.assign(element, rest);
  if (value !== undefined && !element.isInUse && element.value !== String(value)) element.value = value;
}
