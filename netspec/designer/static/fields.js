// Controls that hold what the user types or picks until it is committed: by Enter, by leaving the control, or by any
// action that needs it, such as Save. Escape and Ctrl+Z take it back.

import { make } from "./dom.js";
import { toast } from "./status.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

// Reads any kind of minus, and a decimal comma unless it could separate thousands. Anything else is NaN.
export function readNumber(text) {
  const signed = text.trim().replace(/[−–—]/g, "-");
  const plain = /^[-+]?[1-9]\d{0,2},\d{3}$/.test(signed) ? signed : signed.replace(",", ".");
  return NUMBER.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : NaN;
}

export const isTyping = () => Boolean(document.activeElement?.isInUse);

// False if what was typed cannot be read.
export const commitTyping = () => commit(document.activeElement);

function commit(control) {
  if (!control?.isInUse || !control.read) return true;
  const value = control.read(control.value);
  if (Number.isNaN(value)) {
    control.ariaInvalid = "true";
    toast(`"${control.value}" is not a number. Write it like -2.5 or 1500.`, "error");
    return false;
  }
  const isChanged = control.value !== control.settled;
  Object.assign(control, { isInUse: false, ariaInvalid: null, settled: control.value });
  if (isChanged) control.change(value);
  return true;
}

function cancel(control) {
  Object.assign(control, { isInUse: false, ariaInvalid: null, value: control.settled });
}

function onkeydown(event) {
  const { key, target } = event, isUndo = (event.ctrlKey || event.metaKey) && key.toLowerCase() === "z";
  if (key === "Enter" && target.isInUse) commit(target);
  else if ((key === "Escape" || isUndo) && target.isInUse) cancel(target);
  else return;
  event.preventDefault();
  event.stopPropagation();
}

const onblur = ({ target }) => commit(target) || cancel(target);

// Makes an editor behave as a field. Its host has a `value`, and sets `isInUse`. A key that it has used is left to it.
export function holdsTyping(host, change) {
  Object.assign(host, { change, read: (text) => text, onkeydown: (event) => event.defaultPrevented || onkeydown(event) });
  host.addEventListener("focusout", onblur);
}

// `change` gets null for an empty field.
export function typed(ariaLabel, value, change, properties = {}) {
  const settled = String(value ?? "");
  return make("input", {
    ariaLabel, value: settled, settled, change, onkeydown, onblur, spellcheck: false, autocomplete: "off",
    read: (text) => text || null,
    oninput: ({ target }) => { target.isInUse = true; },
    ...properties,
  });
}

export function numeric(ariaLabel, value, change, placeholder = "") {
  return typed(ariaLabel, value, change, { className: "numeric", placeholder, read: (text) => (text.trim() ? readNumber(text) : null) });
}

// Options are words, or pairs of a value and its words. The mouse commits at once. Arrow keys only pass through the
// options, and leaving a menu of actions does nothing.
export function chosen(ariaLabel, options, value, change, { isMenu = false, ...properties } = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const release = ({ target }) => { target.isStepping = false; };
  return make("select", {
    ariaLabel, value, settled: value, autocomplete: "off", onkeyup: release, onpointerdown: release,
    read: (picked) => picked,
    change(picked) {
      if (isMenu) Object.assign(this, { value, settled: value });
      change(picked);
    },
    onblur: isMenu ? ({ target }) => cancel(target) : onblur,
    onkeydown(event) {
      event.target.isStepping = !event.altKey && !["Enter", " ", "Tab"].includes(event.key);
      onkeydown(event);
    },
    onchange({ target }) {
      target.isInUse = true;
      if (!target.isStepping) commit(target);
    },
    ...properties,
  }, ...pairs.map(([value, words]) => make("option", { value }, words)));
}

export function menu(ariaLabel, prompt, options, act, properties = {}) {
  return chosen(ariaLabel, [["", prompt], ...options], "", act, { isMenu: true, ...properties });
}

export function ticked(ariaLabel, checked, change, words = ariaLabel) {
  return make("label", {}, make("input", { type: "checkbox", ariaLabel, checked, onchange: ({ target }) => change(target.checked) }), words);
}

// `move` follows the drag, and `change` its end.
export function slider(ariaLabel, { min, max, step, value }, move, change = () => {}) {
  return make("input", {
    type: "range", ariaLabel, min, max, step, value,
    onpointerdown: ({ target }) => { target.isInUse = true; },
    onpointerup: ({ target }) => { target.isInUse = false; },
    onblur: ({ target }) => { target.isInUse = false; },
    oninput: ({ target }) => move(target.valueAsNumber, target),
    onchange: ({ target }) => change(target.valueAsNumber),
  });
}
