"""Writing placed shapes as DOT."""

import html
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import graphviz
import numpy as np

from renderer.cards import HEAT_MARGIN, Card
from renderer.heatmap import HeatMap
from renderer.insets import Bar, Dot, Inset, Trace, Words, moved
from renderer.layout import Rect
from renderer.routing import Curve, sample
from renderer.stacking import FRAME_PAD
from renderer.strokes import Stroke
from renderer.text import FONT, Line
from renderer.themes import Theme

MARGIN = 14
_BASELINE = 0.3  # how far under the middle of a label Graphviz puts it, as a share of the type's size
_STYLES = {"unset": "dashed", "mask": "dotted", "indirect": "dashed", "earlier": "dashed"}
_MARKS = {"bounded": ("circle", 5), "tied": ("diamond", 6.5)}


class Canvas:
    """A DOT graph in which every position is pinned. Names are generated, so users' text stays text."""

    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        self.covered: list[Rect] = []
        self._dot = graphviz.Digraph(
            "network",
            graph_attr={
                "layout": "nop2",
                "outputorder": "edgesfirst",
                "bgcolor": theme.paper,
                "fontname": FONT,
                "pad": f"{MARGIN / 72:.3f}",
            },
            node_attr={"shape": "box", "fixedsize": "shape", "margin": "0", "fontname": FONT, "label": ""},
        )

    @property
    def source(self) -> str:
        return str(self._dot.source)

    def card(self, name: str, card: Card, rect: Rect, kind: str) -> list[str]:
        """Draw the box and what it holds, and return the ids of them all."""
        rows = [_row(line) for line in card.lines]
        if card.formula:
            rows.insert(card.heading, f'<tr><td height="{card.formula_room}"></td></tr>')
        if card.heat:
            rows.insert(-1, _heat_row(card.heat, self.theme))
        self._node(
            name,
            rect,
            f"{kind} folded" if card.folded else kind,
            label=_table(rows) if rows else "",
            shape="box3d" if card.folded else "box",
            style="filled" if card.folded else "filled,rounded",
            fillcolor=card.fill,
            color=card.border,
            penwidth=f"{card.pen:g}",
        )
        if not card.formula:
            return [name]
        top = rect.centre[1] - card.size[1] / 2 + (10 if card.folded else 5)
        top += sum(line.height for line in card.lines[: card.heading])
        room = Rect(rect.left, top, rect.right, top + card.formula_room)
        return [name, *self._inset(name, card.formula, room)]

    def plot(self, name: str, plot: Inset, rect: Rect) -> list[str]:
        """A panel over an edge. Nodes would hide its lines, so its paper is one more line, as thick as it is high."""
        middle = rect.centre[1]
        paper = Trace(((rect.left, middle), (rect.right, middle)), self.theme.paper, rect.size[1])
        anchor = self.anchor(*rect.centre)
        self._trace(f"{name}_paper", paper, anchor)
        self._node(f"{name}_plot", rect, "plot", color=self.theme.tint(self.theme.line, 0.55), penwidth="0.6")
        return [f"{name}_paper", f"{name}_plot", *self._inset(name, plot, rect, anchor)]

    def _inset(self, name: str, inset: Inset, rect: Rect, anchor: str = "") -> list[str]:
        (x, y), parts = rect.centre, list[str]()
        for mark in moved(inset.marks, x - inset.width / 2, y - inset.height / 2):
            part = f"{name}_{len(parts)}"
            if isinstance(mark, Words):
                if not mark.line.text.strip():
                    continue
                self._words(part, mark)
            elif isinstance(mark, Bar):
                bar = Rect(mark.left, mark.y - 2, mark.right, mark.y)
                self._node(part, bar, "inset", shape="underline", color=mark.colour, penwidth="0.6")
            elif isinstance(mark, Dot):
                look = {"shape": "circle", "style": "filled", "fillcolor": mark.colour, "penwidth": "0"}
                self._node(part, Rect.at(mark.x, mark.y, 4.5, 4.5), "inset", **look)
            else:
                self._trace(part, mark, anchor)
            parts.append(part)
        return parts

    def _words(self, name: str, words: Words) -> None:
        line, text = words.line, words.line.text
        bare = replace(line, text=text.strip(" "))
        left = words.left + replace(line, text=text[: len(text) - len(text.lstrip(" "))]).advance
        rect = Rect.at(
            left + bare.advance / 2, words.baseline - _BASELINE * line.size, bare.advance, line.size
        )
        self._node(name, rect, "inset", label=f"<{_font(bare)}>", shape="none")

    def _trace(self, name: str, trace: Trace, anchor: str) -> None:
        """Edges that leave one anchor are painted in the order in which they are given."""
        controls = [trace.points[0], *(point for a, b in pairwise(trace.points) for point in (a, b, b))]
        self._dot.edge(
            anchor,
            anchor,
            id=name,
            pos=" ".join(_point(*point) for point in controls),
            color=trace.colour,
            penwidth=f"{trace.pen:.2f}",
            style="dashed" if trace.dashed else None,
            dir="none",
            **{"class": "inset"},
        )

    def label(self, name: str, line: Line, rect: Rect) -> None:
        look = {"style": "filled,rounded", "fillcolor": self.theme.paper, "penwidth": "0.6"}
        look["color"] = self.theme.tint(line.colour, 0.55)
        self._node(name, rect, "label", label=_table([_row(line)]), **look)

    def text(self, line: Line, left: float, top: float, classes: str) -> Rect:
        rect = Rect(left, top, left + round(line.width) + 8, top + line.height)
        row = _row(line, f' align="left" width="{rect.size[0]:.0f}"')
        self._node(f"t{len(self.covered)}", rect, classes, label=_table([row]), shape="none")
        return rect

    def frame(self, name: str, title: Line, rect: Rect) -> None:
        with self._dot.subgraph(name=f"cluster_{name}") as cluster:
            cluster.attr(
                id=name,
                bb=f"{_point(rect.left, rect.bottom)},{_point(rect.right, rect.top)}",
                label=_table([_row(title)]),
                lp=_point(rect.left + FRAME_PAD + title.width / 2, rect.top + FRAME_PAD + 4),
                style="filled,rounded",
                fillcolor=self.theme.tint(self.theme.line, 0.07),
                color=self.theme.tint(self.theme.line, 0.4),
                penwidth="0.7",
            )
        self.covered.append(rect)

    def edge(self, name: str, ends: tuple[str, str], stroke: Stroke, curve: Curve, arrow: bool) -> list[str]:
        """Draw the line and its marks, and return the ids of them all."""
        parts, fixed = [name], "fixed" in stroke.traits
        pen = stroke.pen + 1.6 * fixed
        size, tip, curve = 0.45 + 0.05 * pen, "", curve.copy()
        if arrow:
            # Graphviz draws the head from the end of the curve to a tip that is given apart.
            tip = f"e,{_point(*curve[-1])} "
            curve[-2:, 0] -= 10 * size + pen
        path = " ".join(_point(*point) for point in curve)
        self._dot.edge(
            *ends,
            id=name,
            pos=tip + path,
            color=f"{stroke.colour}{round(255 * stroke.opacity):02x}",
            penwidth=f"{pen:.2f}",
            style=next((style for trait, style in _STYLES.items() if trait in stroke.traits), None),
            dir="forward" if tip else "none",
            arrowsize=f"{size:.2f}",
            **{"class": " ".join(stroke.traits) or None},
        )
        if fixed:
            # A line of paper down the middle makes a double line of any thickness.
            parts.append(f"{name}_core")
            core = {"color": self.theme.paper, "penwidth": f"{max(0.9, pen / 3):.2f}", "class": "core"}
            self._dot.edge(*ends, id=parts[-1], pos=path, dir="none", **core)
        for place, trait in enumerate(trait for trait in _MARKS if trait in stroke.traits):
            parts.append(f"{name}_{trait}")
            (shape, side), (xs, ys) = _MARKS[trait], sample(curve, 24).T
            until_turn = np.argmax(np.diff(xs, append=-np.inf) <= 0) + 1
            xs, ys = xs[:until_turn], ys[:until_turn]
            x = curve[0, 0] + 7 + 9 * place
            fill = self.theme.paper if trait == "bounded" else stroke.colour
            rect = Rect.at(x, float(np.interp(x, xs, ys)), side + pen / 2, side + pen / 2)
            self._node(
                parts[-1], rect, "mark", shape=shape, style="filled", fillcolor=fill, color=stroke.colour
            )
        self.covered.append(Rect(*np.min(curve, axis=0), *np.max(curve, axis=0) + pen))
        return parts

    def pointer(self, name: str, stroke: Stroke, x: float, y: float) -> str:
        """An arrowhead on the way, which points left."""
        side = 7 + 1.6 * stroke.pen
        look = {
            "style": "filled",
            "fillcolor": f"{stroke.colour}{round(255 * stroke.opacity):02x}",
            "penwidth": "0",
        }
        self._node(name, Rect.at(x, y, side, side), "mark", shape="triangle", orientation="90", **look)
        return name

    def anchor(self, x: float, y: float) -> str:
        """An unseen node, for a line that joins no others."""
        name = f"a{len(self.covered)}"
        self._node(name, Rect.at(x, y, 1, 1), "anchor", style="invis")
        return name

    def close(self) -> Rect:
        whole = Rect.around(self.covered)
        self._dot.graph_attr["bb"] = f"{_point(whole.left, whole.bottom)},{_point(whole.right, whole.top)}"
        return whole

    def _node(self, name: str, rect: Rect, classes: str, **look: str) -> None:
        width, height = (f"{side / 72:.3f}" for side in rect.size)
        self._dot.node(
            name, id=name, pos=_point(*rect.centre), width=width, height=height, **look, **{"class": classes}
        )
        self.covered.append(rect)


def _point(x: float, y: float) -> str:
    return f"{x:.1f},{-y:.1f}"


def _table(rows: Iterable[str]) -> str:
    return f'<<table border="0" cellspacing="0" cellpadding="0">{"".join(rows)}</table>>'


def _row(line: Line, placing: str = "") -> str:
    return f'<tr><td height="{line.height}"{placing}>{_font(line)}</td></tr>'


def _font(line: Line) -> str:
    # Graphviz expands \N and its like even in HTML labels, and rejects an empty font element.
    text = html.escape(line.text or " ").replace("\\", "\\\\").replace("]", "&#93;")
    text = f"<b>{text}</b>" if line.bold else text
    return f'<font point-size="{line.size:g}" color="{line.colour}">{text}</font>'


def _heat_row(heat: HeatMap, theme: Theme) -> str:
    cell = '<td width="{}" height="{}" fixedsize="true" bgcolor="{}"></td>'
    rows = "".join(f"<tr>{''.join(cell.format(*heat.cell, c) for c in row)}</tr>" for row in heat.colours)
    width, height = heat.size
    frame = f'border="1" color="{theme.tint(theme.line, 0.5)}" width="{width + 2}" height="{height + 2}"'
    table = f'<table {frame} fixedsize="true" cellborder="0" cellspacing="0" cellpadding="0">{rows}</table>'
    return f'<tr><td height="{height + 2 * HEAT_MARGIN}">{table}</td></tr>'
