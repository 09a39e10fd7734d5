"""What stands round the network: its title above, and the legend and notes below."""

from collections.abc import Collection, Sequence

from renderer.canvas import Canvas
from renderer.layout import Rect
from renderer.routing import through
from renderer.strokes import Stroke, implied_colour
from renderer.text import Line, wrap
from renderer.themes import Theme
from renderer.views import View

NARROWEST = 340
SMALL = 9
SAMPLE = 24


def add_heading(canvas: Canvas, body: Rect, name: str | None, caption: str | None) -> None:
    lines = _paragraph(name, 14, canvas.theme.ink, body, bold=True)
    lines += _paragraph(caption, 10, canvas.theme.muted, body)
    top = body.top - 14 - sum(line.height for line in lines)
    for line in lines:
        top = canvas.text(line, body.left, top, "heading").bottom


def add_legend(canvas: Canvas, body: Rect, view: View, present: Collection[str]) -> None:
    """An entry for each trait that is present, in rows as wide as the picture."""
    x, y = body.left, body.bottom + 20
    for trait, (words, colour, pen) in _entries(view, canvas.theme).items():
        if trait not in present:
            continue
        line = Line(words, SMALL, canvas.theme.muted)
        if x > body.left and x + SAMPLE + line.width > body.left + max(body.size[0], NARROWEST):
            x, y = body.left, y + 16
        ends = canvas.anchor(x, y), canvas.anchor(x + SAMPLE, y)
        stroke = Stroke(colour, pen, (trait, "legend"), 0.45 if trait == "bundle" else 1)
        canvas.edge(f"legend_{trait}", ends, stroke, through([(x, y), (x + SAMPLE, y)]), arrow=False)
        x = canvas.text(line, x + SAMPLE + 5, y - line.height / 2, "legend").right + 6


def keys(present: Collection[str]) -> list[str]:
    """The part of the legend that needs sentences."""
    sentences = {
        "curve": "A plot shows what its edge passes on, against the source's value.",
        "bands": "Steps show what an edge passes on in each band; a cut point belongs to the band on its right.",
        "weighted": "In a soft rule, [w] is the weight of a condition.",
    }
    return [sentence for trait, sentence in sentences.items() if trait in present]


def add_notes(canvas: Canvas, body: Rect, notes: Sequence[str]) -> None:
    top = max(body.bottom + 14, Rect.around(canvas.covered).bottom + 6)
    for note in notes:
        for line in _paragraph(note, SMALL, canvas.theme.muted, body):
            top = canvas.text(line, body.left, top, "note").bottom + 1


def _paragraph(text: str | None, size: float, colour: str, body: Rect, bold: bool = False) -> list[Line]:
    letters = max(48, int(max(body.size[0], NARROWEST) / (size * (0.66 if bold else 0.55))))
    return [Line(part, size, colour, bold) for part in wrap(text, letters, 8)] if text else []


def _entries(view: View, theme: Theme) -> dict[str, tuple[str, str, float]]:
    change = view.name == "change"
    return {
        "positive": ("weight rose" if change else f"positive {view.meaning}", theme.positive, 2.4),
        "negative": ("weight fell" if change else f"negative {view.meaning}", theme.negative, 2.4),
        "effect": (f"thicker: larger {view.meaning} × spread of source", theme.line, 3.4),
        "link": ("thicker: stronger link", theme.line, 3.2),
        "centred": ("thicker: larger weight × (value − mean)", theme.line, 3.4),
        "important": ("thicker: edge more important", theme.accent, 2.4),
        "value": ("deeper fill: node more active", theme.tint(theme.positive, 0.3), 9),
        "importance": ("deeper fill: node more important", theme.tint(theme.accent, 0.45), 9),
        "rising": ("rising curve", theme.positive, 2.4),
        "falling": ("falling curve", theme.negative, 2.4),
        "earlier": ("curve before", theme.line, 0.9),
        "implied": ("named in a formula or rule", implied_colour(theme), 1),
        "unweighted": ("used with no weight", implied_colour(theme), 1),
        "learned": ("no hand weight", theme.line, 1),
        "unset": ("not set", theme.line, 1),
        "fixed": ("fixed", theme.line, 1.4),
        "bounded": ("bounded", theme.line, 1),
        "tied": ("tied", theme.line, 1),
        "indirect": ("via nodes that are left out", theme.muted, 1.2),
        "mask": ("mask", theme.line, 1),
        "bundle": ("bundle of edges", theme.line, 6),
    }
