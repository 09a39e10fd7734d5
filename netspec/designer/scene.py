"""A design as it is drawn: the SVG, what each of its shapes stands for, and the numbers that move on it.

Laying out and painting are slow, so they are done once for each text. Sliders and training change only colours and
words on the picture that is there.
"""

import json
import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

import networkx as nx
import numpy as np

from netspec.analysis.outcomes import outcome_of
from netspec.arrays import Floats
from netspec.designer.design import Design
from netspec.designer.documents import declared_as, part, written_bias, written_edge, written_text
from netspec.designer.formulas import undeclared
from netspec.errors import quoted
from netspec.model import picture
from netspec.network import Network
from netspec.network.predictor import Answer
from netspec.ops.parameters import node_parameters
from netspec.spec.names import member
from netspec.spec.text import Document
from netspec.spec.values import as_table, is_number
from renderer import Options, engine, svg
from renderer.cards import cards
from renderer.folding import MOST_NODES, fold
from renderer.strokes import strokes
from renderer.text import number
from renderer.themes import THEMES
from renderer.views import VIEWS, choose_view, largest, leverage

_MOST_RESTYLED = 3000  # edges; of a larger network, only the finished result is drawn
_MOST_LISTED = 200
_REACH = 10  # of a weight's slider, each way

_UNWEIGHTED = {
    "mask": "is a mask",
    "formula": "is named in a formula or rule",
}

_paint = lru_cache(maxsize=16)(engine.paint)


class Scene:
    def __init__(self, design: Design, theme: str, around: str | None) -> None:
        self.design, self.theme, self._lock = design, theme, Lock()
        self.graph = design.graph
        self.graph.graph.pop("name", None)  # the page has a heading of its own
        groups = {group for _, group in self.graph.nodes(data="group")}
        self.around = around if around in self.graph or around in groups else None
        drawn = self.graph if design.net else _scaffolded(self.graph)
        self.diagram = picture.diagram(drawn, theme=theme, around=self.around) if drawn else None
        ids = dict(self.diagram.ids) if self.diagram else {}
        self.scaffold = [
            k for k, pair in ids.items() if isinstance(pair, tuple) and pair not in self.graph.edges
        ]
        ids = {key: meaning for key, meaning in ids.items() if key not in self.scaffold}
        self.nodes = {key: name for key, name in ids.items() if isinstance(name, str)}
        self.boxes = {key: names for key, names in ids.items() if isinstance(names, list)}
        self.edges = {key: pair for key, pair in ids.items() if isinstance(pair, tuple) and "_" not in key}

    def as_json(self) -> Document:
        if self.diagram is None:
            return {"svg": None, "things": {}, "scaffold": [], "around": None}
        with picture.rendering():
            painted = svg.finish(_paint(self.diagram.dot, "svg"), self.diagram.tooltips).decode()
        things = {key: self._node(name) for key, name in self.nodes.items()}
        things |= {key: self._box(names) for key, names in self.boxes.items()}
        things |= {key: self._edge(*pair) for key, pair in self.edges.items()}
        return {"svg": painted, "things": things, "scaffold": self.scaffold, "around": self.around}

    def _node(self, name: str) -> Document:
        drawn, document = self.graph.nodes[name], self.design.document
        entry = drawn.get("group", name)
        field, stated = written_bias(document, name)
        has_bias = "activation" in drawn and (field in drawn or drawn["combine"] == "sum")
        has_bias = has_bias and stated.get("value") is not False and not written_text(document, name)
        return {
            **self._entry(entry, drawn),
            "name": name,
            "bias": {"field": field, **_parameter(stated, drawn.get(field))} if has_bias else None,
            "formula": self._formula(name),
            "parameters": self._named(drawn.get("parameters", {})),
        }

    def _formula(self, name: str) -> Document | None:
        if (stated := written_text(self.design.document, name)) is None:
            return None
        is_soft = part(self.design.document, "nodes", stated["owner"]).get("soft") is True
        return {**stated, "soft": is_soft, "undeclared": undeclared(self.design, name)}

    def _named(self, values: Mapping[str, float]) -> list[Document]:
        """Named parameters may have any size, so each slider is sized for its value."""
        found = []
        for name, value in list(values.items())[:_MOST_LISTED]:
            stated = as_table(
                part(self.design.document, "parameters").get(declared_as(self.design.document, name), {})
            )
            unit = 10.0 ** math.floor(math.log10(abs(value) / 3)) if 1e-100 < abs(value) < 1e100 else 1.0
            reach = unit * (3 if abs(value) >= 5 * unit else 1)
            slider = _parameter(stated, None if math.isnan(value) else value, unit=reach)
            found.append({"name": name, **slider, "step": float(f"{0.05 * unit:g}")})
        return found

    def _entry(self, entry: str, drawn: Mapping[str, Any]) -> Document:
        document = self.design.document
        stated = part(document, "nodes", entry)
        bound = part(document, "inputs" if drawn["kind"] == "input" else "outputs", entry)
        return {
            "type": "node",
            "name": entry,
            "entry": entry,
            "kind": drawn["kind"],
            "activation": str(drawn.get("activation") or stated.get("activation", "")),
            "size": stated["size"] if is_number(stated.get("size")) else None,
            "column": str(bound.get("column", "")),
            "output": json.loads(json.dumps(bound, default=str), parse_constant=str)
            if drawn["kind"] == "output"
            else None,
        }

    def _box(self, names: list[str]) -> Document:
        groups = {self.graph.nodes[name].get("group") for name in names}
        if len(groups) == 1 and (group := groups.pop()) is not None:
            values = {k: v for name in names for k, v in self.graph.nodes[name].get("parameters", {}).items()}
            more = {"formula": self._formula(group), "parameters": self._named(values)}
            return self._entry(group, self.graph.nodes[names[0]]) | more
        best = sorted(names, key=self.graph.degree, reverse=True)[:_MOST_LISTED]
        return {"type": "box", "count": f"{len(names):,}", "members": best}

    def _edge(self, source: str, target: str) -> Document:
        drawn, stated = self.graph.edges[source, target], written_edge(self.design.document, source, target)
        unit = _usual_weight(leverage(self.graph.nodes[source], self.graph.nodes[target]))
        parameter = _parameter({**stated, "fixed": drawn.get("fixed")}, drawn.get("weight"), drawn, unit)
        words = _UNWEIGHTED.get(drawn.get("role"))
        return {
            "type": "edge",
            "source": source,
            "target": target,
            "weight": None if words or "shape" in drawn else parameter,
            "shape": drawn.get("shape", "weight") if self.design.net and not words else None,
            "words": words,
            "removable": "role" not in drawn,
        }

    def restyled(self, net: Network) -> Document:
        """How the shapes look with other weights."""
        if net.graph.plan.edges > _MOST_RESTYLED or self.diagram is None:
            return {}
        graph, view, theme = picture.to_networkx(net), VIEWS["weights"], THEMES[self.theme]
        units, _ = fold(graph.subgraph(self.nodes.values()), Options(fold=False), view)
        lines, faces = strokes(graph, units, view, theme), cards(graph, units, view, theme)
        looks: Document = {
            key: {"colour": line.colour, "pen": line.pen, "label": line.label and line.label.text}
            for key, pair in self.edges.items()
            if (line := lines.get(pair)) and "shape" not in graph.edges[pair]
        }
        # A card that was drawn without a number has no room for one.
        is_numbered = choose_view(self.graph, "auto") is view
        return looks | {
            key: {"lines": [line.text for line in faces[name].lines]}
            for key, name in self.nodes.items()
            if is_numbered and self.graph.nodes[name].keys() & {*node_parameters(), "parameters"}
        }

    def flow(self, case: Mapping[str, Any], hold: Mapping[str, float], dragged: Network | None) -> Document:
        """One case: each node's value, what each edge carries, and the answers."""
        with self._lock:
            net, graph = (dragged, picture.to_networkx(dragged)) if dragged else self._running
            net = net.holding(hold)
            answer = net.answer(case)
            picture.show_case(graph, net, net.case(case))
            carried = {key: VIEWS["case"].effect(graph, pair) or 0.0 for key, pair in self.edges.items()}
        outputs = [_answer(net, answer, name) for name in list(answer.outputs)[:_MOST_LISTED]]
        classes = {name: value for name, value in answer.outputs.items() if isinstance(value, str)}
        return {**self._frame(answer.values, answer.words | classes, carried), "outputs": outputs}

    def frames(self, series: Mapping[str, Floats], words: Mapping[str, str]) -> list[Document]:
        """As `flow`, at each step of the nodes' values."""
        names = {*self.nodes.values(), *(name for names in self.boxes.values() for name in names)}
        frames = []
        for step in np.transpose([series[name] for name in names]).tolist():
            values = dict(zip(names, step, strict=True))
            carried = {
                key: self.graph.edges[pair].get("weight", 0) * _level(values[pair[0]])
                for key, pair in self.edges.items()
            }
            frames.append(self._frame(values, words, carried))
        return frames

    def _frame(
        self, values: Mapping[str, float], words: Mapping[str, str], carried: Mapping[str, float]
    ) -> Document:
        nodes, peak = {}, largest(carried.values())
        for key, name in self.nodes.items():
            is_input = self.graph.nodes[name]["kind"] == "input"
            text = words[name] if is_input and name in words else number(values[name])
            nodes[key] = {"text": text, "level": 0 if is_input else _level(values[name])}
        for key, names in self.boxes.items():
            amounts = [values[name] for name in names]
            span = f"{number(min(amounts), 2)} to {number(max(amounts), 2)}"
            group, *others = {self.graph.nodes[name].get("group") for name in names}
            nodes[key] = {"text": span if others else words.get(group, span), "level": 0}
        return {"nodes": nodes, "edges": {key: amount / peak for key, amount in carried.items()}}

    def export(self, format: str, case: Mapping[str, Any] | None, hold: Mapping[str, float]) -> bytes:
        """The picture as a file, with the values of a case if one flows."""
        net, graph = self.design.survey.runnable, self.graph.copy()
        if net is not None and case is not None:
            net = net.revalued(net.given).holding(hold)
            picture.show_case(graph := picture.to_networkx(net), net, net.case(case))
        graph.graph["name"] = str(self.design.document.get("name", ""))
        with picture.rendering():
            return picture.diagram(graph, theme=self.theme, around=self.around).render(format)

    @cached_property
    def _running(self) -> tuple[Network, nx.DiGraph]:
        """Copies, since an engine works in its own buffers and a case is written onto the graph."""
        net = self.design.survey.runnable
        assert net is not None
        return net.revalued(net.given), picture.to_networkx(net)


def _scaffolded(graph: nx.DiGraph) -> nx.DiGraph:
    """With edges, which the page hides, that keep a node with no inputs yet out of the inputs' column."""
    if len(graph) > MOST_NODES:
        return graph
    drawn = graph.copy()
    inputs, hidden, outputs = (
        [name for name, its in graph.nodes(data="kind") if its == kind]
        for kind in ("input", "hidden", "output")
    )
    for targets, sources in ((hidden, inputs), (outputs, hidden + inputs)):
        for target in (name for name in targets if not graph.pred[name] and not graph.succ[name]):
            drawn.add_edges_from((source, target) for source in sources[:2])
    return drawn


def _answer(net: Network, answer: Answer, name: str) -> Document:
    """`level` fills a meter, for an output that is a decision. `about` says whose number it is, if not the word's."""
    value, labels, about = answer.outputs[name], outcome_of(net, name).labels, ""
    if isinstance(value, str):
        word, value = value, answer.values[member(name, value)]
    else:
        word = answer.words.get(name, "")
        if labels and word == labels[0]:
            about = f"The number is for {quoted(labels[1])}."
    level = _level(value) if labels else None
    return {"name": name, "word": word, "text": number(value, 4), "level": level, "about": about}


def _level(value: float) -> float:
    """As in diagrams, a node is fully on at 1."""
    return max(-1.0, min(1.0, value)) if math.isfinite(value) else 0.0


def _usual_weight(effect: float) -> float:
    """A power of ten that, as a weight, has a moderate effect, given the effect of a weight of 1."""
    return 10.0 ** -math.trunc(math.log10(effect)) if 1e-100 < effect < 1e100 else 1.0


def _parameter(
    stated: Document, value: float | None, bounds: Mapping[str, Any] | None = None, unit: float = 1
) -> Document:
    """What the inspector shows. `low` and `high` are the ends of its slider, which is sized for `unit`."""
    own = {key: stated[key] if is_number(stated.get(key)) else None for key in ("min", "max")}
    sign = stated.get("sign") if stated.get("sign") in ("+", "-") else None
    if bounds is None:
        by_sign = {"min": 0} if sign == "+" else {"max": 0} if sign else {}
        bounds = by_sign | {key: bound for key, bound in own.items() if bound is not None}
    least = _REACH * unit
    reach = float(f"{least * math.ceil(min(abs(value or 0), 1e200) / least + 0.01):.12g}")
    low = bounds.get("min", min(-reach, bounds.get("max", 0) - least))
    high = bounds.get("max", max(reach, low + least))
    return {
        **own,
        "value": value,
        "fixed": stated.get("fixed") is True,
        "sign": sign,
        "low": low,
        "high": high,
        "step": float(f"{0.05 * unit:g}"),
    }
