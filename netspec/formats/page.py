"""One offline page on which to try a model, for someone who has no Python."""

import base64
import hashlib
import html
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from netspec.analysis import domain, wording
from netspec.analysis.labels import label_of
from netspec.analysis.outcomes import outcome_of
from netspec.data.encoding import Field
from netspec.formats.controls import controls
from netspec.formats.page_assets import SCRIPT, STYLE
from netspec.formats.source_code import to_javascript
from netspec.model import picture
from netspec.model.model import Model
from netspec.model.ranges import known_ranges, trained_ranges
from renderer.text import printable
from renderer.themes import THEMES, Theme


def theme_variables(theme: Theme) -> str:
    return "; ".join(f"--{key}: {value}" for key, value in vars(theme).items() if isinstance(value, str))


def to_page(model: Model) -> str:
    """It holds the weights, and each input's range and middle value, but no row of the data."""
    module, graph = to_javascript(model), picture.to_networkx(model)
    title = _escaped(graph.graph.pop("name", "A model"))
    diagram = picture.diagram(graph)
    with picture.rendering():
        drawing = diagram.render("svg").decode()
    inputs, outputs = _controls(model), list(_outputs(model))
    facts = {
        "controls": inputs,
        "nodes": {key: name for key, name in diagram.ids.items() if isinstance(name, str)},
        "outputs": outputs,
    }
    literal = json.dumps(facts).replace("<", "\\u003c")
    script = f"{module}\nconst PAGE = {literal};{SCRIPT}"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    leanings = " ".join(
        f"A higher number for {o['title']} leans to {o['words'][1]}." for o in outputs if o["words"]
    )
    opening = filter(
        None,
        [
            model.spec.description,
            wording.purpose(model, f"the {f'{len(inputs):,} inputs' if len(inputs) != 1 else 'input'} below"),
            *islice(wording.recorded_scores(model), 3),
        ],
    )
    return f"""<!doctype html>
<html lang="en"><head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>:root {{ {theme_variables(THEMES["light"])} }}{STYLE}</style>
</head><body>
<h1>{title}</h1>
{"".join(f"<p>{_escaped(text)}</p>" for text in opening)}
<noscript><p>To give answers, this page needs a browser that runs JavaScript.</p></noscript>
<main>
<div id="answer" aria-live="polite"><div id="outputs"></div><p id="caution" class="warning"></p></div>
<small>{_escaped(" ".join(dict.fromkeys(_terms(outputs))))}</small>
<form><h2>Inputs</h2>
<p class="on-screen">Change any of these, and the answer follows. Nothing that you enter leaves this page.</p>
<div id="inputs"></div><button type="reset">Start again</button></form>
</main>
<details open><summary>How the answer is worked out</summary>
<figure><figcaption><p>{wording.how_to_read(drawing)} Each box's dark tag shows its number now. {_escaped(leanings)}</p>
<p>{_glossary(drawing)}</p>
<p id="wide" class="on-screen">Scroll sideways to see all of it.</p></figcaption>
<div id="diagram" tabindex="0">{drawing}</div></figure>
</details>
<script type="module">{script}</script>
</body></html>
"""


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _glossary(drawing: str) -> str:
    return " ".join(f"<b>{term}</b>: {meaning}." for term, meaning in wording.terms_in(drawing).items())


def _terms(outputs: list[dict[str, Any]]) -> Iterator[str]:
    """What the words in the answer mean."""
    for output in outputs:
        if output["classes"] or output["is_chance"]:
            yield "A chance of 80% means that the model expects that answer in 80 of 100 such cases."
        if output["words"] and not (output["is_chance"] and output["cutoff"] == 0.5):
            cut = output["cutoff"]
            least = f"its chance is {100 * cut:.4g}%" if output["is_chance"] else f"the score is {cut:.4g}"
            yield f"For {output['title']}, the answer is {output['words'][1]} when {least} or more."


def _controls(model: Model) -> list[dict[str, Any]]:
    """One for each column, so that inputs which share one cannot disagree."""
    readers: dict[str, tuple[Field, str, int]] = {}
    for field in model.encoding.fields:
        for column, node in zip(field.columns, field.features, strict=False):
            readers[field.name if field.words else model.graph.names[node]] = field, column, node
    known, trained = known_ranges(model), trained_ranges(model)
    by_column: dict[str, dict[str, Any]] = {}
    for control in controls(model, domain.known_inputs(model)):
        field, column, node = readers[control.name]
        if control.words or column not in by_column:
            is_as_trained = (known[:, node] == trained[:, node]).all()
            by_column[column] = {
                **control._asdict(),
                "column": column,
                "title": label_of(model, control.name) + f" ({field.unit})" * bool(field.unit),
                "note": model.graph.settings(node).note,
                "known": known[:, node].tolist() if np.isfinite(known[:, node]).all() else None,
                "known_as": "The examples ran from" if is_as_trained else "It is meant for",
            }
    return list(by_column.values())


def _outputs(model: Model) -> Iterator[dict[str, Any]]:
    for target in model.encoding.targets:
        outcome = outcome_of(model, target.name)
        words = wording.no_and_yes(model, target)
        yield {
            "name": target.name,
            "title": label_of(model, target.name),
            "unit": target.unit,
            "classes": target.classes,
            "words": words,
            "cutoff": outcome.cutoff,
            "is_chance": bool(words) and (target.activation == "sigmoid" or target.loss == "cross_entropy"),
        }
