"""The small picture, inside a folded box, of the edges that come into it."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

from renderer.text import number
from renderer.themes import Theme
from renderer.views import View

SIDE = 96


@dataclass(frozen=True)
class HeatMap:
    """A row for each member and a column for each source, or for each block of them if `pooled`."""

    colours: list[list[str]]
    scale: str
    pooled: bool
    signs: tuple[str, ...]
    meaning: str

    @property
    def cell(self) -> tuple[int, int]:
        """Width and height in whole points, as Graphviz's tables need."""
        return min(14, SIDE // len(self.colours[0])), min(14, SIDE // len(self.colours))

    @property
    def size(self) -> tuple[int, int]:
        return self.cell[0] * len(self.colours[0]), self.cell[1] * len(self.colours)


def heat_map(
    graph: nx.DiGraph, members: list[str], order: dict[str, int], view: View, theme: Theme
) -> HeatMap | None:
    """Mean amounts where the edges have them, else how densely they are wired. None if that says nothing."""
    pairs = [(source, target) for target in members for source in graph.pred[target]]
    if not pairs:
        return None
    rows = np.repeat(np.arange(len(members)), [len(graph.pred[target]) for target in members])
    sources, columns = np.unique([order[source] for source, _ in pairs], return_inverse=True)
    most = 48 if min(len(members), len(sources)) <= 12 else 24
    height, width = min(len(members), most), min(len(sources), most)
    cells = rows * height // len(members) * width + columns * width // len(sources)
    # Plain amounts are easier to read off the scale, and will do where they are all in the same units.
    bare = (not edge for _, _, edge in graph.in_edges(members, data=True))
    amounts, effects = np.full((2, len(pairs)), np.nan)
    if described := [at for at, is_bare in enumerate(bare) if not is_bare]:
        amounts[described], effects[described] = (
            np.array([of(graph, pairs[at]) for at in described], float) for of in (view.amount, view.effect)
        )
    with np.errstate(all="ignore"):
        factors = (effects / amounts)[np.isfinite(effects) & (amounts != 0)]
    is_plain = np.allclose(factors, factors[:1], atol=0)
    amounts, meaning = (amounts, view.meaning) if is_plain else (effects, "effect")
    known = ~np.isnan(amounts)
    if known.any():
        totals = np.bincount(cells[known], amounts[known], height * width)
        means = totals / np.maximum(np.bincount(cells[known], minlength=height * width), 1)
        peak = float(np.abs(means).max())
        if not peak and all(graph.nodes[member].get("rule") for member in members):
            return None  # the added edges of a soft rule start at 0
        shares = means / (peak or 1)
        hues = [theme.signed(share) if view.signed else theme.accent for share in shares]
        scale = f"{'±' if view.signed else '0 to '}{number(peak, 2)}"
    elif len(pairs) < len(members) * len(sources):
        counts = np.bincount(cells, minlength=height * width)
        shares, hues, scale = np.sqrt(counts / counts.max()), [theme.muted] * len(counts), ""
    else:
        return None
    colours = [theme.tint(hue, abs(share)) for hue, share in zip(hues, shares, strict=True)]
    grid = [colours[start : start + width] for start in range(0, len(colours), width)]
    signs = tuple(sign for sign in ("positive", "negative") if getattr(theme, sign) in hues)
    return HeatMap(grid, scale, (height, width) != (len(members), len(sources)), signs, meaning)
