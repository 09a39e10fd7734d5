"""From a graph to a diagram: select, fold, style, place, paint."""

import hashlib
import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import networkx as nx

from renderer import engine, labels, margins, svg
from renderer.canvas import MARGIN, Canvas
from renderer.cards import Card, cards
from renderer.errors import RenderError, require_choice
from renderer.folding import fold
from renderer.layout import lay_out
from renderer.levels import levels
from renderer.options import Options
from renderer.routing import PORT_PITCH, pointer, route
from renderer.selection import select
from renderer.strokes import strokes
from renderer.text import Line, shortened
from renderer.themes import THEMES
from renderer.units import Fold
from renderer.views import Pair, choose_view

FORMATS = ("svg", "png", "pdf", "dot")
PNG_DPI, PNG_SIDE, PNG_PIXELS = 192, 30_000, 40e6
# Arrowheads merge into a blot when more edges than this end at one node.
MOST_ARROWS = 6
Meaning = str | Pair | list[str]


@dataclass(frozen=True)
class Diagram:
    """A finished diagram.

    dot: DOT text with every position pinned, which any Graphviz draws as it is.
    notes: sentences that say what was folded or left out.
    ids: SVG element id to a node's name, an edge's (source, target) tuple, or the list of names in a box.
        An id depends only on the names, so it survives edits to the rest of the graph.
    size: width and height in points.
    """

    dot: str = field(repr=False)
    notes: tuple[str, ...]
    ids: Mapping[str, Meaning] = field(repr=False)
    tooltips: Mapping[str, str] = field(repr=False)
    size: tuple[float, float]

    def render(self, format: str = "svg") -> bytes:
        """The content of a file in this `format`: "svg", "png", "pdf" or "dot"."""
        require_choice("diagram format", format, FORMATS)
        if format == "dot":
            return self.dot.encode()
        if format == "png":
            scale = min(PNG_SIDE / max(self.size), math.sqrt(PNG_PIXELS / math.prod(self.size)))
            return engine.paint(self.dot, format, min(PNG_DPI, 72 * scale))
        picture = engine.paint(self.dot, format)
        return svg.finish(picture, self.tooltips) if format == "svg" else picture

    def least_width(self, pixels: float = 11) -> int:
        """The width in pixels at which the smallest text is so many pixels high.

        On a narrow screen, give the SVG this `min-width`, in a box that scrolls.
        """
        smallest = min(map(int, re.findall(r'<font point-size="(\d+)', self.dot)))  # Graphviz rounds down
        return math.ceil((self.size[0] + 2) * pixels / smallest)

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()


def diagram(graph: nx.DiGraph, options: Options = Options()) -> Diagram:  # noqa: B008 (it is frozen)
    """Draw a network from left to right.

    The graph may have the attributes `name` and `caption`. Its `groups` map the name of each group that is
    one thing to its `label` and `importance`, and its `inputs` do so for each group of inputs. Its `links`
    map a pair of names to their `importance`.

    A node has `kind` ("input", "hidden" or "output") and, optionally, `label`, `note`, `cluster`, `group`,
    `activation`, `combine`, `bias` or `threshold`, `width`, `hand_bias`, `hand_threshold`, `levels` (words,
    which stand for 0, 1, 2, ... or for its `codes`), `importance`, `deviation` (the standard deviation of
    what its edges see), and a scale as `center` and `spread` or by its name as `scaling`. For one case it has
    `value`, `shown`, `signal` (what its edges see), `mean` (of the signal), `contribution` and `extra_digits`
    (for the terms of a sum that nearly cancel), and may be `held` at a value. On a loop it may have a
    `start`: a number, or the name of an input.

    An edge may have `weight`, `fixed`, `min`, `max`, `tie`, `hand`, `importance` and `role` ("mask", or
    "formula" if its target's formula or rule implies it).

    A node may have a `formula` or a `rule` (a `renderer.formulas.Term`) with its `text`, and `soft`,
    `parameters` and `hand_parameters` (name to value), and the `definition` of its activation. An edge may
    have a `shape` ("curve" or "bands") with `points`, `hand_points` and a `sign`; `empty`, which it passes on
    from an empty cell; and for one case the `term` that it passes on, if that is not weight × signal.

    Parameters
    ----------
    graph
        Any directed graph. It is not changed.
    options
        The view, the theme, and the part to draw.

    Returns
    -------
    Diagram

    Examples
    --------
    >>> import networkx, renderer
    >>> graph = networkx.DiGraph([("x", "y", {"weight": 2})])
    >>> networkx.set_node_attributes(graph, {"x": "input", "y": "output"}, "kind")
    >>> b"<svg" in renderer.diagram(graph).render("svg")
    True
    """
    _check(graph)
    view, theme = choose_view(graph, options.view), THEMES[options.theme]
    graph, notes = select(graph, options, view)
    units, folded = fold(graph, options, view)
    level = levels(units)
    faces, all_lines = cards(graph, units, view, theme), strokes(graph, units, view, theme)
    lines = labels.thin_out(all_lines, level)
    titles = {
        name: Line(shortened(name, 48), 10, theme.muted, bold=True)
        for _, name in units.nodes(data="cluster")
        if name is not None
    }
    sizes = {unit: card.size for unit, card in faces.items()}
    for unit, name in units.nodes(data="cluster"):
        if name is not None:
            sizes[unit] = max(sizes[unit][0], titles[name].width), sizes[unit][1]
    for unit in {target for (_, target), stroke in lines.items() if stroke.plot}:
        # Curves tend to be alike in thickness, so each arrowhead needs its room.
        sizes[unit] = (
            sizes[unit][0],
            max(sizes[unit][1], PORT_PITCH * min(units.in_degree[unit], MOST_ARROWS)),
        )
    has_loops = any(level[target] <= level[source] for source, target in lines)
    for unit in units if has_loops else ():
        ports = min(max(units.in_degree[unit], units.out_degree[unit]), 2 * MOST_ARROWS)
        sizes[unit] = sizes[unit][0], max(sizes[unit][1], 8 + (PORT_PITCH - 2) * ports)
    layout = lay_out(units, level, sizes, lines)
    curves = route(lines, layout)
    spots = labels.place(lines, curves, layout)
    notes += folded + _box_notes(faces, view.shade)
    labelled = len(spots) + len(layout.plots)
    if labelled < (wanted := sum(bool(stroke.label or stroke.plot) for stroke in all_lines.values())):
        notes.append(f"{labelled:,} of {wanted:,} edges are labelled; the SVG's tooltips give the rest.")

    canvas = Canvas(theme)
    ids: dict[str, Meaning] = {}
    tooltips: dict[str, str] = {}
    for name, rect in layout.frames.items():
        canvas.frame(_id("c", name), titles[name], rect)
    for unit, about in units.nodes(data=True):
        name, card = _id("n", unit), faces[unit]
        tooltips |= dict.fromkeys(canvas.card(name, card, layout.boxes[unit], about["kind"]), card.tooltip)
        ids[name] = about["members"] if isinstance(unit, Fold) else unit
    arrows = max(degree for _, degree in units.in_degree) <= MOST_ARROWS
    for link, stroke in lines.items():
        name, pairs = _id("e", link), units.edges[link]["pairs"]
        arrow = has_loops or (arrows and "bundle" not in stroke.traits)
        parts = canvas.edge(name, (_id("n", link[0]), _id("n", link[1])), stroke, curves[link], arrow)
        if link in layout.returns and link[0] != link[1]:
            parts.append(canvas.pointer(f"{name}_back", stroke, *pointer(layout.returns[link])))
        if stroke.label and link in spots:
            parts.append(f"{name}_label")
            canvas.label(parts[-1], stroke.label, spots[link])
        if stroke.plot:
            parts += canvas.plot(name, stroke.plot, layout.plots[link])
        tooltips |= dict.fromkeys(parts, stroke.tooltip)
        ids |= dict.fromkeys(parts, pairs[0]) if len(pairs) == 1 and "via" not in units.edges[link] else {}

    body = canvas.close()
    margins.add_heading(canvas, body, graph.graph.get("name"), graph.graph.get("caption"))
    if options.legend:
        traits = {trait for stroke in lines.values() for trait in stroke.traits}
        if traits & {"positive", "negative"} and view.ranking(graph) != view.meaning:
            traits = traits - {"link"} | {"effect"}
        if "reshaped" in traits:
            traits.add("earlier")
        if view.name == "case" and nx.get_node_attributes(graph, "mean"):
            traits = traits - {"link"} | {"centred"}
        margins.add_legend(
            canvas, body, view, traits := traits.union(*(card.traits for card in faces.values()))
        )
    margins.add_notes(canvas, body, [*(margins.keys(traits) if options.legend else ()), *notes])
    width, height = canvas.close().size
    return Diagram(canvas.source, tuple(notes), ids, tooltips, (width + 2 * MARGIN, height + 2 * MARGIN))


def _check(graph: nx.DiGraph) -> None:
    if not graph:
        raise RenderError("the graph has no nodes to draw; add one")
    for name, kind in graph.nodes(data="kind"):
        if kind not in ("input", "hidden", "output"):
            raise RenderError(f'node "{name}" has kind {kind!r}; set it to "input", "hidden" or "output"')


def _id(prefix: str, thing: object) -> str:
    return prefix + hashlib.blake2b(ascii(thing).encode(), digest_size=6).hexdigest()


def _box_notes(faces: Mapping[Hashable, Card], shade: str | None) -> list[str]:
    notes = []
    if maps := [card.heat for card in faces.values() if card.heat]:
        pooled = "; in large ones a cell averages a block" if any(heat.pooled for heat in maps) else ""
        notes.append(f"Heat maps show incoming edges, a row per node and a column per source{pooled}.")
    if shade is None and any(isinstance(unit, Fold) and unit.kind not in ("", "rest") for unit in faces):
        notes.append("Each box names its most connected nodes.")
    return notes
