// The renderer's SVG, made to answer the mouse and the keyboard, with live numbers laid over it.

import { byId, make, set, shape, tinted } from "./dom.js";
import { withHandles } from "./names.js";

const LARGEST = 1.7, MOST_ANIMATED = 120, SLACK = 4;
const PANS = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] };
const ZOOMS = { "+": 1.25, "=": 1.25, "-": 0.8 };

// Ids go by position in the picture, so only names tell what is the same thing after an edit.
export const isSame = (a, b) => Boolean(a && b) && ["type", "name", "source", "target"].every((key) => a[key] === b[key])
  && a.members?.[0] === b.members?.[0];

// The page sets `onSelect`, `onConnect`, `onOpen` and `onDelete`.
class Stage {
  #element = byId("stage");
  #svg = null;
  #camera = null; // null while the picture fits the window
  #badges = new Map();
  #beads = new Map();
  things = {};
  selected = null;

  constructor() {
    const element = this.#element;
    element.addEventListener("pointerdown", (event) => event.button === 0 && this.#press(event));
    element.addEventListener("dblclick", (event) => this.#idAt(event.target) && this.onOpen());
    element.addEventListener("keydown", (event) => this.#key(event));
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event);
    }, { passive: false });
    new ResizeObserver(() => this.#place()).observe(element);
  }

  show({ svg, things, scaffold }) {
    const hadFocus = this.#element.contains(document.activeElement);
    const [selected, focused] = [this.selected, document.activeElement.id].map((id) => this.things[id]);
    this.things = Object.fromEntries(Object.entries(things).map(([id, thing]) => [id, withHandles(thing)]));
    this.#badges.clear();
    this.#beads.clear();
    this.#svg = svg && document.adoptNode(new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
    this.#element.replaceChildren(this.#svg ?? make("p", { className: "empty" }, make("b", {}, "An empty design"),
      "Start from a table, under Data. Or add inputs, nodes and an output, and drag from one to another to connect them."));
    if (this.#svg) {
      this.#svg.querySelector(".graph > polygon")?.remove();
      for (const id of scaffold) byId(id).remove();
      this.#place();
      const isCalm = Object.keys(things).length > MOST_ANIMATED;
      this.#svg.classList.toggle("calm", isCalm);
      for (const [id, thing] of Object.entries(things)) this.#prepare(id, thing);
    }
    this.select(this.#idOf(selected));
    if (hadFocus) (byId(this.#idOf(focused)) ?? this.#element).focus({ preventScroll: true });
  }

  // A node that has become a group is found as its first member, and the other way round.
  #idOf(thing) {
    const find = (fits) => Object.keys(this.things).find((id) => fits(this.things[id]));
    return find((other) => isSame(other, thing)) ?? find(({ entry }) => entry && entry === thing?.entry) ?? null;
  }

  #prepare(id, thing) {
    const group = byId(id), outline = group.querySelector("path, polygon");
    const name = { edge: `${thing.source} to ${thing.target}`, node: thing.name, box: `${thing.count} nodes` }[thing.type];
    set(group, { tabindex: 0, role: "button", "aria-label": name });
    if (thing.type === "edge") {
      const d = outline.getAttribute("d");
      outline.classList.add("line");
      outline.before(shape("path", { d, class: "reach" }));
      this.#beads.set(id, group.appendChild(shape("path", { d, class: "beads" })));
      return;
    }
    const { x, y, width, height } = outline.getBBox();
    outline.classList.add("card");
    outline.before(shape("rect", { class: "ring", x: x - 3, y: y - 3, width: width + 6, height: height + 6, rx: 13 }));
    if (thing.type === "node") group.append(shape("circle", { class: "port", cx: x + width, cy: y + height / 2, r: 4 }));
    const badge = shape("g", { class: "badge", transform: `translate(${x + width - 2} ${y - 3})` });
    badge.append(shape("rect", { y: -7, height: 13, rx: 6.5 }), shape("text", { x: -5, y: 2.7 }));
    this.#badges.set(id, { badge: group.appendChild(badge), outline });
  }

  select(id) {
    byId(this.selected)?.classList.remove("selected");
    this.selected = id;
    byId(id)?.classList.add("selected");
    this.onSelect(this.things[id] ?? null);
  }

  // The values of one case; or, given nothing, none.
  flow({ nodes, edges }) {
    this.#svg?.classList.toggle("flowing", Boolean(nodes));
    const badges = [...this.#badges].filter(([id]) => nodes?.[id]);
    for (const [id, { badge, outline }] of badges) {
      badge.lastChild.textContent = nodes[id].text;
      outline.style = tinted(nodes[id].level);
    }
    const widths = badges.map(([, { badge }]) => badge.lastChild.getComputedTextLength() + 10);
    badges.forEach(([, { badge }], at) => set(badge.firstChild, { x: -widths[at], width: widths[at] }));
    for (const [id, beads] of this.#beads) beads.style = tinted(edges?.[id] ?? 0);
  }

  // Other weights on the same picture.
  restyle(looks = {}) {
    for (const [id, { colour, pen, label, lines }] of Object.entries(looks)) {
      const group = byId(id);
      if (!group) continue;
      if (lines) {
        const texts = group.querySelectorAll(":scope > text");
        if (texts.length === lines.length) texts.forEach((text, at) => reword(text, lines[at]));
        continue;
      }
      set(group.querySelector(".line"), { stroke: colour, "stroke-width": pen, "stroke-dasharray": "none" });
      for (const head of group.querySelectorAll("polygon")) set(head, { stroke: colour, fill: colour });
      const text = byId(`${id}_label`)?.querySelector("text");
      if (text && label && label !== text.textContent) relabel(text, label, colour);
    }
  }

  fit() {
    this.#camera = null;
    this.#place();
  }

  zoom(factor, { clientX, clientY } = {}) {
    if (!this.#svg) return;
    const { x, y, scale } = this.#view(), frame = this.#element.getBoundingClientRect();
    const [px, py] = clientX === undefined ? [frame.width / 2, frame.height / 2] : [clientX - frame.x, clientY - frame.y];
    const by = Math.min(Math.max(scale * factor, 0.05), 8) / scale;
    this.#camera = { x: px - (px - x) * by, y: py - (py - y) * by, scale: scale * by };
    this.#place();
  }

  #pan(dx, dy, from = this.#view()) {
    this.#camera = { ...from, x: from.x + dx, y: from.y + dy };
    this.#place();
  }

  #view() {
    const { width, height } = this.#svg.viewBox.baseVal, { clientWidth, clientHeight } = this.#element;
    const scale = Math.min((clientWidth - 16) / width, (clientHeight - 16) / height, LARGEST);
    return this.#camera ?? { x: (clientWidth - width * scale) / 2, y: (clientHeight - height * scale) / 2, scale };
  }

  #place() {
    if (!this.#svg) return;
    const { x, y, scale } = this.#view(), { width, height } = this.#svg.viewBox.baseVal;
    Object.assign(this.#svg.style, { left: `${x}px`, top: `${y}px`, width: `${width * scale}px`, height: `${height * scale}px` });
  }

  // An edge's label, marks and plot, and the parts of a node's formula, have its id and an ending.
  #idAt(element) {
    const id = element?.closest("g[id]")?.id.split("_")[0];
    return id in this.things ? id : null;
  }

  #press(down) {
    if (!this.#svg) return;
    const id = this.#idAt(down.target), pressed = this.things[id], source = pressed?.name, from = this.#view();
    const gesture = new AbortController(), { signal } = gesture;
    const port = source && byId(id).querySelector(".port"), wire = shape("path", { class: "wire" });
    const start = port && [port.cx.baseVal.value, port.cy.baseVal.value];
    let hasMoved = false, target = null;
    // A group is wired whole, unless Shift is held.
    const end = (thing, { shiftKey }) => (shiftKey ? thing?.name : thing?.entry);
    const aim = (thing, event) => {
      target = thing?.name && end(thing, event) !== end(pressed, event) ? thing : null;
      for (const [id, other] of Object.entries(this.things)) {
        byId(id).classList.toggle("aimed", Boolean(target) && end(other, event) === end(target, event));
      }
    };
    addEventListener("pointermove", (event) => {
      const dx = event.clientX - down.clientX, dy = event.clientY - down.clientY;
      hasMoved ||= Math.hypot(dx, dy) > SLACK;
      if (!hasMoved || !this.#svg) return;
      if (!source) return this.#pan(dx, dy, from);
      const graph = this.#svg.querySelector(".graph"), [x0, y0] = start;
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(graph.getScreenCTM().inverse());
      graph.append(set(wire, { d: `M${x0},${y0} C${x0 + 40},${y0} ${x - 40},${y} ${x},${y}` }));
      aim(this.things[this.#idAt(document.elementFromPoint(event.clientX, event.clientY))], event);
    }, { signal });
    const release = (event) => {
      const name = end(target, event);
      gesture.abort();
      wire.remove();
      aim(null);
      if (event.type === "pointercancel") return;
      if (!hasMoved) this.select(this.#idOf(pressed));
      else if (name) this.onConnect(end(pressed, event), name);
    };
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release, { signal });
  }

  #key(event) {
    const { key } = event, id = this.#idAt(event.target);
    if (event.ctrlKey || event.metaKey || !this.#svg) return;
    if (key in PANS) this.#pan(...PANS[key]);
    else if (key in ZOOMS) this.zoom(ZOOMS[key]);
    else if (key === "0") this.fit();
    else if (key === "Escape") this.select(null);
    else if (id && (key === "Enter" || key === " ")) {
      this.select(id);
      this.onOpen();
    } else if (key === "Delete" || key === "Backspace") this.onDelete(this.things[id ?? this.selected]);
    else return;
    event.preventDefault();
  }
}

export const stage = new Stage();

// An edge's label gets a box of the new words' size.
function relabel(text, words, colour) {
  reword(set(text, { fill: colour }), words);
  const { x, y, width, height } = text.getBBox(), label = text.parentNode;
  const box = label.querySelector("rect") ?? label.insertBefore(shape("rect", { rx: 4 }), text);
  set(box, { x: x - 3, y: y - 1, width: width + 6, height: height + 2, stroke: colour });
  label.classList.add("moving");
}

// Graphviz places a text by its left end, but a changing one should stay centred.
function reword(text, words) {
  if (text.textContent === words) return;
  const { x, width } = text.getBBox();
  if (text.getAttribute("text-anchor") !== "middle") set(text, { x: x + width / 2, "text-anchor": "middle" });
  text.textContent = words;
}
