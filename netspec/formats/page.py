"""One offline page with a network's diagram and a slider for each input, for someone who has no Python."""

import base64
import hashlib
import html
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from netspec.analysis import domain
from netspec.formats.controls import controls
from netspec.formats.source_code import to_javascript
from netspec.model import picture
from netspec.model.metrics import cutoff
from netspec.model.model import Model
from renderer.text import printable
from renderer.themes import THEMES, Theme


def theme_variables(theme: Theme) -> str:
    return "; ".join(f"--{key}: {value}" for key, value in vars(theme).items() if isinstance(value, str))


_STYLE = """
* { box-sizing: border-box }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); margin: 0 auto;
  padding: 1.5rem; max-width: 80rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: 0 }
h2 { font-size: .75rem; letter-spacing: .07em; text-transform: uppercase; color: var(--muted); margin: 1.5rem 0 .5rem }
main { display: flex; flex-wrap: wrap; gap: 1rem 3rem }
form { flex: 0 1 17rem }
figure { flex: 1 1 26rem; margin: 1.5rem 0 0 }
figure svg { width: 100%; height: auto; max-height: 85vh; overflow: visible }
#inputs { max-height: 65vh; overflow-y: auto }
label, #outputs p { display: grid; grid-template-columns: 1fr auto; gap: 0 1rem; margin: 0 0 .6rem }
input, select { grid-column: 1 / -1; width: 100%; margin: .2rem 0; font: inherit; accent-color: var(--positive) }
output { font-weight: 600; font-variant-numeric: tabular-nums }
#outputs output { font-size: 1.2rem }
.value { font: 600 10px system-ui, sans-serif; text-anchor: end; fill: var(--paper);
  stroke: var(--ink); stroke-width: 6px; stroke-linejoin: round; paint-order: stroke }
"""

# It follows the exported module, in the same script, and uses its `values` and `predict`.
_SCRIPT = """
const row = Object.create(null), short = (x) => String(Number(x.toPrecision(3))).replace("-", "−");
const make = (tag, properties, ...parts) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...parts);
  return made;
};
const readers = PAGE.controls.map(({ name, column, start, words, ordered, low, high, step }) => {
  const shown = make("output"), span = words.length ? { max: words.length - 1 } : { min: low, max: high, step };
  const control = ordered
    ? make("input", { type: "range", ...span })
    : make("select", {}, ...words.map((word, value) => make("option", { value }, word)));
  control.value = words.length ? words.indexOf(start) : start;
  control.ariaLabel = name;
  control.addEventListener("input", show);
  document.getElementById("inputs").append(make("label", {}, make("span", {}, name), shown, control));
  return () => {
    row[column] = words.length ? words[control.value] : control.value;
    shown.textContent = ordered ? row[column] : "";
  };
});
const cards = Object.entries(PAGE.nodes).map(([id, name]) => {
  const card = document.getElementById(id), box = card.getBBox();
  const text = card.appendChild(document.createElementNS(card.namespaceURI, "text"));
  for (const [key, value] of Object.entries({ class: "value", x: box.x + box.width - 4, y: box.y + 3 })) {
    text.setAttribute(key, value);
  }
  return { name, text, shape: card.querySelector("path, polygon"), isInput: card.classList.contains("input") };
});
function show() {
  for (const read of readers) read();
  const answers = document.getElementById("outputs");
  try {
    const answer = predict(row);
    if (answer === null) throw new RangeError("There is no answer, as a value stands for an empty cell.");
    showAnswer(answers, answer);
    showValues(values(row));
  } catch (error) {
    answers.replaceChildren(error.message);
    showValues(null);
  }
}
function showValues(all) {
  for (const { name, text, shape, isInput } of cards) {
    const value = all?.[name], hue = value < 0 ? "negative" : "positive";
    const input = INPUTS.find((field) => field.name === name);
    text.textContent = input ? row[input.column] : all ? short(value) : "";
    const share = 30 * Math.min(1, Math.abs(value) || 0);
    if (!isInput) shape.style.fill = `color-mix(in srgb, var(--${hue}) ${share}%, var(--paper))`;
  }
}
function showAnswer(answers, answer) {
  answers.replaceChildren(...PAGE.outputs.map(({ name, yes, cutoff }) => {
    const value = answer[name], word = yes && `${value >= cutoff ? "" : "not "}${yes} · `;
    const text = typeof value === "string" ? `${value} · ${short(answer[`${name}[${value}]`])}` : word + short(value);
    return make("p", {}, make("span", {}, name), make("output", {}, text));
  }));
}
show();
// After Back or a reload, a browser restores the controls with no input event, some of them after pageshow.
addEventListener("pageshow", () => { show(); setTimeout(show); });
"""


def to_page(model: Model) -> str:
    """It holds the weights, and each input's range and middle value, but no row of the data."""
    module, graph = to_javascript(model), picture.to_networkx(model)
    title = html.escape(printable(graph.graph.pop("name", "A network")))
    diagram = picture.diagram(graph)
    with picture.rendering():
        drawing = diagram.render("svg").decode()
    facts = {
        "controls": _controls(model),
        "nodes": {key: name for key, name in diagram.ids.items() if isinstance(name, str)},
        "outputs": list(_outputs(model)),
    }
    literal = json.dumps(facts).replace("<", "\\u003c")
    script = f"{module}\nconst PAGE = {literal};{_SCRIPT}"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"""<!doctype html>
<html lang="en"><head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>:root {{ {theme_variables(THEMES["light"])} }}{_STYLE}</style>
</head><body>
<h1>{title}</h1>
<p>{html.escape(printable(model.spec.description or "Move the inputs, and watch the answer."))}</p>
<main>
<form><h2>Answer</h2><div id="outputs" aria-live="polite"></div><h2>Inputs</h2><div id="inputs"></div></form>
<figure>{drawing}</figure>
</main>
<script type="module">{script}</script>
</body></html>
"""


def _controls(model: Model) -> list[dict[str, Any]]:
    """One for each column, so that inputs which share one cannot disagree."""
    columns: dict[str, str] = {}
    for field in model.encoding.fields:
        names = [field.name] if field.words else [model.graph.names[at] for at in field.features]
        columns |= dict(zip(names, field.columns, strict=True))
    by_column: dict[str, dict[str, Any]] = {}
    for control in controls(model, domain.known_inputs(model)):
        column = columns[control.name]
        if control.words or column not in by_column:
            by_column[column] = {**control._asdict(), "column": column}
    return list(by_column.values())


def _outputs(model: Model) -> Iterator[dict[str, Any]]:
    for target in model.encoding.targets:
        threshold = cutoff(target, np.array([target.no])) if target.positive else None
        yield {"name": target.name, "yes": " or ".join(target.positive), "cutoff": threshold}
