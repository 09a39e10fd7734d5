"""The small plot on a link from a group of words, with the weight of each."""

import heapq
from collections import defaultdict
from collections.abc import Mapping

import networkx as nx
import numpy as np

from renderer.insets import Dot, Inset, Mark, Trace, Words
from renderer.text import Line, brief, shortened
from renderer.themes import Theme
from renderer.views import Pair, View

MOST_WORDS = 5
_SIZE, _PAD, _PITCH, _BARS = 8, 4, 10.5, 44


def member_name(graph: nx.DiGraph, node: str) -> str:
    """Its label, or what it is called within its group."""
    name, start = str(node), f"{graph.nodes[node].get('group')}["
    return name[len(start) : -1] if name.startswith(start) else str(graph.nodes[node].get("label") or name)


def word_plot(
    graph: nx.DiGraph, pairs: list[Pair], colours: Mapping[str, str], view: View, theme: Theme
) -> Inset | None:
    """A row for each source: a bar, or else a dot for each target in its colour. Of many, those with most effect."""
    rows: dict[str, dict[str, float]] = defaultdict(dict)
    for pair in pairs:
        if (amount := view.amount(graph, pair)) is not None and (amount or view.name != "case"):
            rows[pair[0]][pair[1]] = amount
    if not rows:
        return None
    effect = {word: max(abs(view.effect(graph, (word, to)) or 0) for to in row) for word, row in rows.items()}
    shown = heapq.nlargest(MOST_WORDS - (len(rows) > MOST_WORDS), rows, key=effect.__getitem__)
    shown.sort(key=lambda word: -next(iter(rows[word].values())))
    names = [Line(shortened(member_name(graph, word), 18), _SIZE, theme.ink) for word in shown]
    amounts = [0.0, *(amount for word in shown for amount in rows[word].values())]
    left = _PAD + max(name.advance for name in names) + 6
    span, right = [min(amounts), max(amounts)], left + _BARS * (2 if colours else 1)

    def x(amount: float) -> float:
        return float(np.interp(amount, span, [left, right]))

    height, width = _PAD + _PITCH * len(shown), right + _PAD
    marks: list[Mark] = [Trace(((x(0), _PAD), (x(0), height)), theme.line, 0.5)]
    for at, (word, name) in enumerate(zip(shown, names, strict=True)):
        y = _PAD + _PITCH * (at + 0.5)
        marks.append(Words(name, left - 6 - name.advance, y + 3))
        for target, amount in rows[word].items():
            if colours:
                marks.append(Dot(x(amount), y, colours[target]))
                continue
            figure = Line(brief(amount), _SIZE, theme.muted)
            marks += [
                Trace(((x(0), y), (x(amount), y)), theme.signed(amount), 5),
                Words(figure, right + 4, y + 3),
            ]
            width = max(width, right + 4 + figure.advance + _PAD)
    if colours:
        low, high = (Line(brief(end), _SIZE, theme.muted) for end in span)
        height += _PITCH
        marks += [Words(low, left, height - 2), Words(high, right - high.advance, height - 2)]
    if len(rows) > len(shown):
        height += _PITCH
        more = Line(f"and {len(rows) - len(shown):,} more", _SIZE, theme.muted)
        marks.append(Words(more, _PAD, height - 2))
    return Inset(width, height + _PAD, tuple(marks))
