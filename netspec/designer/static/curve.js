// The selected curve, with points to drag and the rows behind them.

import { ask, latest, orElse } from "./api.js";
import { flow } from "./case.js";
import { byId, figure, gap, make, refill, set, shape } from "./dom.js";
import { edit } from "./edits.js";
import { chosen, numeric, ticked } from "./fields.js";
import { on, state } from "./state.js";
import { told } from "./status.js";

const [LEFT, RIGHT, TOP, BOTTOM, BARS] = [46, 14, 10, 20, 26];
const DIRECTIONS = [["", "any shape"], ["+", "only rises"], ["-", "only falls"]];
const svg = byId("curve-plot");
let edge = null, curve = null, picked = 0, isDragging = false;
let axes = null; // between the curve's units and pixels; they stay put during a drag

const load = told(latest(async () => {
  const wanted = edge;
  const answer = wanted && await orElse(ask("curve", { id: state.view.id, source: wanted.source, target: wanted.target }));
  if (wanted !== edge || isDragging) return;
  curve = answer?.points ? answer : null;
  picked = Math.min(picked, (curve?.points.length ?? 1) - 1);
  show();
}));

function scale(low, high, from, to) {
  const step = 10 ** Math.floor(Math.log10((high - low) / 50));
  const round = (value) => Number((Math.round(value / step) * step).toPrecision(12));
  return { low, high, step, round, pixel: (value) => from + (value - low) / (high - low) * (to - from),
    value: (pixel) => round(low + (pixel - from) / (to - from) * (high - low)) };
}

function fitAxes() {
  const { width, height } = svg.getBoundingClientRect(), { points, dots, span: [first, last], kind } = curve;
  const sorted = dots.map(([, y]) => y).sort((a, b) => a - b), outliers = Math.floor(sorted.length / 100);
  const heights = [...points.map(([, y]) => y), ...sorted.slice(outliers, sorted.length - outliers), ...(kind === "bands" ? [0] : [])];
  const [low, high] = [Math.min(...heights), Math.max(...heights)], room = (high - low) / 4 || Math.abs(high) || 1;
  const side = kind === "bands" ? (last - first) / 10 : 0;
  axes = { x: scale(first - side, last + side, LEFT, width - RIGHT), y: scale(low - room, high + room, height - BOTTOM, TOP) };
}

function text(words, x, y, anchor) {
  const element = shape("text", { x, y, "text-anchor": anchor });
  element.textContent = words;
  return element;
}

function backdrop() {
  const { x, y } = axes, { bars, dots, span: [first, last] } = curve, floor = y.pixel(y.low);
  const width = (x.pixel(last) - x.pixel(first)) / bars.length, isInside = (value) => value > y.low && value < y.high;
  const levels = [y.low + (y.high - y.low) / 6, y.high - (y.high - y.low) / 6].map(y.round).filter((level) => Math.abs(y.pixel(level) - y.pixel(0)) > 12);
  return [
    ...bars.map((share, at) => shape("rect", { class: "bar", x: x.pixel(first) + at * width, y: floor - share * BARS, width, height: share * BARS })),
    ...[...levels, 0].filter(isInside).flatMap((level) => [
      shape("path", { class: "level", d: `M${LEFT},${y.pixel(level)}H${x.pixel(x.high)}` }), text(figure(level), LEFT - 9, y.pixel(level) + 3, "end")]),
    ...dots.filter(([, value]) => isInside(value)).map((dot) => shape("circle", { class: "dot", cx: x.pixel(dot[0]), cy: y.pixel(dot[1]), r: dots.length > 40 ? 2 : 3.5 })),
    text(figure(first), x.pixel(first), floor + 14, "start"), text(figure(last), x.pixel(last), floor + 14, "end"),
    text(String(edge.source), (LEFT + x.pixel(x.high)) / 2, floor + 14, "middle"),
    ...(dots.length ? [shape("rect", { class: "dot-key", x: LEFT, y: TOP - 3, width: 7, height: 7, rx: 4 }),
      text("where the rows would put it", LEFT + 11, TOP + 4, "start")] : []),
  ];
}

function show() {
  byId("curve").hidden = !curve;
  if (!curve) return;
  fitAxes();
  const [back, , handles] = svg.children;
  back.replaceChildren(...backdrop());
  while (handles.children.length > curve.points.length) handles.lastChild.remove();
  while (handles.children.length < curve.points.length) {
    handles.append(shape("circle", { r: 6, tabindex: 0, role: "slider", "aria-label": `point ${handles.children.length + 1}` }));
  }
  showPoints();
}

// A band's handle is in its middle.
function showPoints() {
  const { x, y } = axes, { points, kind, isSet } = curve, [, line, handles] = svg.children;
  const xs = [...points.map(([from]) => from ?? x.low), x.high].map(x.pixel), ys = points.map(([, height]) => y.pixel(height));
  const path = kind === "bands"
    ? `M${LEFT},${points[0][0] === null ? ys[0] : y.pixel(0)}${ys.map((level, at) => `H${xs[at]}V${level}`).join("")}`
    : `M${LEFT},${ys[0]}${ys.map((level, at) => `L${xs[at]},${level}`).join("")}`;
  set(line, { d: `${path}H${xs.at(-1)}`, class: isSet || isDragging ? "bent" : "bent unset" });
  ys.forEach((cy, at) => set(handles.children[at], {
    cx: kind === "bands" ? (xs[at] + xs[at + 1]) / 2 : xs[at], cy, class: at === picked ? "picked" : "", "aria-valuenow": points[at][1] }));
  showFields();
}

function showFields() {
  const { source, target } = edge, [x, height] = curve.points[picked];
  const setter = (key) => (value) => edit("weight", { source, target, key, value: value === "" ? null : value });
  const moveTo = (place) => write(curve.points.with(picked, [place, height]));
  refill(byId("curve-fields"),
    make("label", {}, curve.kind === "bands" ? "from" : "at", numeric("place of the point", x, moveTo, "−∞")),
    make("label", {}, "height", numeric("height of the point", height, (value) => write(raised(value ?? 0)))),
    chosen("direction", DIRECTIONS, curve.sign ?? "", setter("sign")),
    ticked("fixed", curve.fixed, setter("fixed")),
    gap(),
    make("button", { onclick: removePoint }, "Remove point"));
}

// The points with the picked one at this height. Under a sign, it pushes those that are in its way.
function raised(wanted) {
  const height = Math.min(Math.max(wanted, curve.min ?? -Infinity), curve.max ?? Infinity), sign = { "+": 1, "-": -1 }[curve.sign] ?? 0;
  return curve.points.map(([x, y], at) => [x, at === picked || sign * (at - picked) * (y - height) < 0 ? height : y]);
}

function write(points) {
  curve.points = points;
  return edit("bend", { source: edge.source, target: edge.target, points });
}

const removePoint = () => write(curve.points.toSpliced(picked, 1));
const handleAt = (element) => [...svg.lastElementChild.children].indexOf(element);

svg.addEventListener("pointerdown", (down) => {
  if (down.button || handleAt(down.target) < 0) return;
  down.target.focus();
  const gesture = new AbortController(), { signal } = gesture, before = curve.points, start = axes.y.pixel(before[picked][1]);
  addEventListener("pointermove", ({ clientY }) => {
    isDragging ||= Math.abs(clientY - down.clientY) > 2;
    if (!isDragging || !curve) return;
    curve.points = before;
    curve.points = raised(axes.y.value(start + clientY - down.clientY));
    state.drag = { source: edge.source, target: edge.target, points: curve.points };
    showPoints();
    flow();
  }, { signal });
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, () => {
      gesture.abort();
      if (isDragging && curve) write(curve.points);
      isDragging = false;
    }, { signal });
  }
});
svg.addEventListener("dblclick", ({ target, clientX, clientY }) => {
  const frame = svg.getBoundingClientRect(), x = axes.x.value(clientX - frame.x);
  if (handleAt(target) >= 0 || curve.points.some(([other]) => other === x)) return;
  picked = curve.points.filter(([other]) => other === null || other < x).length;
  curve.points = curve.points.toSpliced(picked, 0, [x, 0]);
  write(raised(axes.y.value(clientY - frame.y)));
});
byId("curve").addEventListener("focusin", ({ target }) => {
  if (handleAt(target) < 0) return;
  picked = handleAt(target);
  showPoints();
});
svg.addEventListener("keydown", (event) => {
  const way = { ArrowUp: 1, ArrowDown: -1 }[event.key];
  if (way) write(raised(axes.y.round(curve.points[picked][1] + way * axes.y.step)));
  else if (event.key === "Delete" || event.key === "Backspace") removePoint();
  else return;
  event.preventDefault();
});
new ResizeObserver(() => curve && !isDragging && show()).observe(byId("board"));

on("selected", (thing) => {
  const next = ["curve", "bands"].includes(thing?.shape) ? thing : null;
  if (next?.source !== edge?.source || next?.target !== edge?.target) {
    [curve, picked] = [null, 0];
    show();
  }
  edge = next;
  if (edge) load();
});
