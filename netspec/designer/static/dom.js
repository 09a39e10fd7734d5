// Making elements. Text always goes in as text.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function shape(tag, attributes = {}) {
  return set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

export function set(element, attributes) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

// Options are words, or pairs of a value and its words.
export function choice(options, value, properties) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const select = make("select", properties, ...pairs.map(([value, words]) => make("option", { value }, words)));
  select.value = value;
  return select;
}

// Replace what an element holds, and keep the keyboard on the control of the same name.
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.ariaLabel;
  element.replaceChildren(...children.filter(Boolean));
  if (focused) [...element.querySelectorAll("[aria-label]")].find((each) => each.ariaLabel === focused)?.focus();
}
