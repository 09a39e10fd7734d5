// With one or two inputs: what the network answers everywhere, with the rows on top. A selected node shows its own values.

import { ask, latest, orElse } from "./api.js";
import { byId, figure, hue, make, refill, swatch } from "./dom.js";
import { emit, on, state } from "./state.js";
import { told } from "./status.js";

const canvas = byId("map"), pen = canvas.getContext("2d");
const SHADE = 125, PAD = 0.08; // the strongest colour of 255, so that the rows stand out; above and below a line
let shown = null;

const load = told(latest(async () => {
  const { view, survey, drag, training, watched } = state;
  if (training && !training.result) return;
  const { surface } = survey.hasSurface ? await orElse(ask("surface", { id: view.id, node: watched, drag })) : {};
  if (view === state.view) show(surface);
}));

function show(surface) {
  shown = surface;
  byId("surface").hidden = !surface;
  if (!surface) return;
  const { name, axes: [across, up], labels, isClasses, ends } = surface;
  const endsOf = ({ words, low, high }) => (words.length ? [words[0], words.at(-1)] : [figure(low), figure(high)]);
  const label = (id, [first, last], words) => refill(byId(id), make("span", {}, first), make("b", {}, words), make("span", {}, last));
  label("across", endsOf(across), across.name);
  label("up", up ? endsOf(up) : ends, up?.name ?? name);
  canvas.classList.toggle("line", !up);
  canvas.ariaLabel = `${name} by ${surface.axes.map((axis) => axis.name).join(" and ")}`;
  const keys = isClasses ? labels.map((words, at) => swatch(hue(at), words))
    : up ? (labels.length ? labels : ends).map((words, at) => swatch(at ? "--positive" : "--negative", words)) : [];
  refill(byId("legend"), keys.length > 0 && make("b", {}, name), ...keys, surface.rows.some((row) => row.at(-1)) && make("span", {}, "○ test"));
  paint();
}

function paint() {
  if (!shown) return;
  const { clientWidth: width, clientHeight: height } = canvas, style = getComputedStyle(canvas);
  const { axes, rows, isClasses, scale: [low, middle, high] } = shown, isMap = axes.length > 1;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  const colour = (name) => style.getPropertyValue(name);
  const lifted = (value) => PAD + (1 - 2 * PAD) * (value - low) / (high - low);
  const level = (value) => Math.min(1, value < middle ? (middle - value) / (middle - low) : (value - middle) / (high - middle || 1));
  const side = (value) => (value < middle ? "--negative" : "--positive");
  const dot = (x, y, radius) => {
    pen.beginPath();
    pen.arc(x * width, (1 - y) * height, radius, 0, 2 * Math.PI);
  };
  if (isMap) paintCells(colour, (values) => (isClasses ? likeliest(values) : [side(values[0]), level(values[0]) ** 0.6]));
  const radius = rows.length > 200 ? 2.4 : rows.length > 20 ? 3.2 : 6;
  for (const row of rows) {
    const [answer, isHeldOut] = row.slice(-2);
    if (answer === null && !isMap) continue;
    const own = colour(answer === null ? "--line" : isClasses ? hue(answer) : isMap ? side(answer) : "--line");
    dot(row[0], isMap ? row[1] : isClasses ? PAD * (0.3 + answer / shown.labels.length) : lifted(answer), radius - 0.4 * isHeldOut);
    Object.assign(pen, { fillStyle: colour("--paper"), strokeStyle: isHeldOut ? own : colour("--paper"), lineWidth: isHeldOut ? 1.2 : 0.7 });
    pen.fill();
    Object.assign(pen, { fillStyle: own, globalAlpha: isHeldOut ? 0 : isMap && !isClasses && answer !== null ? 0.15 + 0.85 * level(answer) : 1 });
    pen.fill();
    pen.globalAlpha = 1;
    pen.stroke();
  }
  for (const [at, line] of isMap ? [] : shown.values.entries()) {
    pen.beginPath();
    line.forEach((value, cell) => value !== null && pen.lineTo((cell + 0.5) / line.length * width, (1 - lifted(value)) * height));
    Object.assign(pen, { strokeStyle: colour(hue(at)), lineWidth: 2.5, lineJoin: "round" }).stroke();
  }
  const [x, y] = axes.map(placeOfCase);
  Object.assign(pen, { strokeStyle: colour("--ink"), lineWidth: 0.6 }).setLineDash([3, 3]);
  pen.stroke(new Path2D(`M${x * width},0V${height}${isMap ? `M0,${(1 - y) * height}H${width}` : ""}`));
}

function likeliest(chances) {
  const [best, next] = chances.toSorted((a, b) => b - a);
  return [hue(chances.indexOf(best)), (best - next) ** 0.6];
}

// `shade` gives a cell's colour and its strength, from the values there.
function paintCells(colour, shade) {
  const { axes: [across, up], values } = shown, cells = new ImageData(across.cells, up.cells), known = {};
  values[0]?.forEach((value, at) => {
    if (value === null) return;
    const [name, strength] = shade(values.map((each) => each[at]));
    known[name] ??= colour(name).match(/\w\w/g).map((pair) => parseInt(pair, 16));
    const row = up.cells - 1 - Math.floor(at / across.cells);
    cells.data.set([...known[name].slice(0, 3), strength * SHADE], 4 * (row * across.cells + at % across.cells));
  });
  const small = make("canvas", { width: across.cells, height: up.cells });
  small.getContext("2d").putImageData(cells, 0, 0);
  pen.imageSmoothingEnabled = !across.words.length && !up.words.length;
  pen.drawImage(small, 0, 0, canvas.clientWidth, canvas.clientHeight);
}

function placeOfCase({ name, start, words, from, to }) {
  const value = state.values.get(name) ?? start;
  return ((words.length ? words.indexOf(value) + 0.5 : value) - from) / (to - from);
}

function pickCase({ buttons, offsetX, offsetY }) {
  if (buttons !== 1) return;
  shown.axes.forEach(({ name, words, from, to, low, high, step }, at) => {
    const value = from + (to - from) * (at ? 1 - offsetY / canvas.clientHeight : offsetX / canvas.clientWidth);
    const rounded = Number((Math.round(Math.min(Math.max(value, low), high) / step) * step).toPrecision(12));
    state.values.set(name, words.length ? words[Math.min(Math.max(Math.floor(value), 0), words.length - 1)] : rounded);
  });
  emit("case");
}

Object.assign(canvas, { onpointerdown: pickCase, onpointermove: pickCase });
for (const type of ["drawn", "dragged"]) on(type, () => load());
on("case", paint);
on("progress", ({ surface }) => surface && show(surface));
on("selected", (thing) => {
  const name = thing?.type === "node" && thing.kind !== "input" ? thing.name : null;
  if (name === state.watched) return;
  state.watched = name;
  if (state.survey.hasSurface) load();
});
