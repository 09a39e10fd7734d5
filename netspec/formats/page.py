"""One offline page on which to try a model, for someone who has no Python."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from netspec.analysis import domain
from netspec.analysis.labels import label_of
from netspec.analysis.outcomes import outcome_of
from netspec.data.encoding import Field
from netspec.formats.controls import controls
from netspec.formats.page_assets import SCRIPT, STYLE
from netspec.formats.source_code import to_javascript
from netspec.model import picture
from netspec.model.model import Model
from netspec.model.provenance import is_trained
from netspec.model.ranges import known_ranges, trained_ranges
from renderer.text import printable
from renderer.themes import THEMES, Theme

_CAPTION = (
    "Read it from left to right: the inputs come first, and the answer last. Each box works out one number from those "
    "that lead into it, and its dark tag shows that number now. Along a blue line, more of one gives more of the next; "
    "along an orange line, less. A thicker line counts for more."
)
_GLOSSARY = {
    "weight": "the number on a line, which multiplies what passes along it",
    "spread": "how much a number usually varies",
    "curve": "a small graph of what a line passes on, for each value that it is given",
    "bias": "a fixed amount that a box adds to its sum",
    "threshold": "a fixed amount that a box takes from its sum",
    "linear": "the sum is passed on as it is",
    "sigmoid": "the sum is squeezed to between 0 and 1",
    "tanh": "the sum is squeezed to between −1 and 1",
    "relu": "a sum below 0 becomes 0",
    "step": "1 if the sum is 0 or more, and else 0",
    "exp": "each 1 that is added to the sum multiplies the result by 2.72",
    "softmax": "the sums are turned into chances that add up to 100%",
    "read as": "how an input is rescaled before it is used",
    "bounded": "kept within the limits shown",
}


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
    opening = filter(None, [model.spec.description, _purpose(model, outputs, len(inputs))])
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
<figure><figcaption><p>{_CAPTION} {_escaped(leanings)}</p><p>{_glossary(drawing)}</p>
<p id="wide" class="on-screen">Scroll sideways to see all of it.</p></figcaption>
<div id="diagram" tabindex="0">{drawing}</div></figure>
</details>
<script type="module">{script}</script>
</body></html>
"""


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _glossary(drawing: str) -> str:
    """Of the terms that the diagram shows."""
    shown = " ".join(re.findall(r">([^<]*)</text>", drawing))
    used = (term for term in _GLOSSARY if re.search(rf"\b{term}\b", shown))
    return " ".join(f"<b>{term}</b>: {_GLOSSARY[term]}." for term in used)


def _purpose(model: Model, outputs: list[dict[str, Any]], inputs: int) -> str:
    def aim(output: dict[str, Any]) -> str:
        choices = output["classes"] or output["words"][::-1]
        return str(output["title"]) + (f" ({_series(choices, 'or')})" if choices else "")

    aims = _series([aim(output) for output in outputs], "and")
    sentence = (
        f"This model estimates {aims} from the {f'{inputs:,} inputs' if inputs != 1 else 'input'} below."
    )
    learned = " It learned from examples, so it shows what went together in them, which need not be cause and effect."
    return sentence + learned * is_trained(model.source.trained)


def _series(words: Sequence[str], joint: str) -> str:
    *first, last = words if len(words) <= 6 else [*words[:5], f"{len(words) - 5:,} more"]
    return f"{', '.join(first)} {joint} {last}" if first else last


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
        words = outcome.labels if target.positive or target.cutoff is not None else ()
        if words and len(target.negative) == 1:
            words = (target.negative[0], words[1])
        yield {
            "name": target.name,
            "title": label_of(model, target.name),
            "unit": target.unit,
            "classes": target.classes,
            "words": words,
            "cutoff": outcome.cutoff,
            "is_chance": bool(words) and (target.activation == "sigmoid" or target.loss == "cross_entropy"),
        }
