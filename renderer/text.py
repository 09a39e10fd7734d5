"""Words and numbers as they appear in a picture, and the room that they take."""

import re
import textwrap
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont

from renderer.errors import RenderError

# Verdana has nearly DejaVu's widths, so an SVG keeps its shape on a machine that has only one of them.
FONT = "DejaVu Sans,Verdana,sans-serif"
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_MEASURED_AT = 200


@dataclass(frozen=True)
class Line:
    """One line of text. Sizes are in points."""

    text: str
    size: float
    colour: str
    bold: bool = False

    @property
    def width(self) -> float:
        # Graphviz rounds each glyph to whole pixels, which can widen a line by a few per cent.
        return 1.05 * self.advance

    @property
    def advance(self) -> float:
        return self.size * sum(_advance(letter, self.bold) for letter in self.text)

    @property
    def height(self) -> int:
        return round(1.35 * self.size)


def font_folder() -> Path:
    """Where matplotlib keeps its copy of DejaVu, found without the cost of importing it."""
    spec = find_spec("matplotlib")
    if spec is None or spec.origin is None:
        raise RenderError("diagrams use the fonts that come with matplotlib; run: pip install matplotlib")
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    # Given a path that does not exist, Pillow looks for its file name among the system's fonts.
    return ImageFont.truetype(font_folder() / f"DejaVuSans{'-Bold' * bold}.ttf", _MEASURED_AT)


@cache
def _advance(letter: str, bold: bool) -> float:
    if unicodedata.east_asian_width(letter) in "WF":  # These come from a fallback font.
        return 1.1
    return _font(bold).getlength(letter) / _MEASURED_AT


def printable(text: object) -> str:
    """The text, with the characters that XML cannot hold or a font cannot show written as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def wrap(text: object, letters: int, most: int = 4) -> list[str]:
    """Printable lines of at most so many letters; text beyond the last line gives way to an ellipsis."""
    lines = [
        line
        for part in printable(text).split("\n")
        for line in ([part] if len(part) <= letters else textwrap.wrap(part, letters))
    ]
    return lines if len(lines) <= most else [*lines[: most - 1], lines[most - 1] + "…"]


def shortened(text: object, letters: int) -> str:
    """On one line, with an ellipsis if it is too long."""
    return wrap(text, letters, 1)[0]


def balanced(text: object, letters: int, most: int = 4) -> list[str]:
    """As `wrap`, but between whole words where it can, and with lines as near in length as they can be."""
    lines = wrap(text, letters, most)
    longest = max((len(word) for word in re.split(r"[\s-]", printable(text))), default=0)
    if letters < longest < 1.5 * letters:
        return wrap(text, longest + 1, most)
    for fewer in range(letters - 1, max(longest, 1), -1):
        if len(narrower := wrap(text, fewer, most + 1)) > len(lines):
            break
        lines = narrower
    return lines


def number(value: float, digits: int = 3, *, signed: bool = False) -> str:
    """A number to a few significant digits, with a true minus sign."""
    form = f".{digits}g"
    if 10**digits - 0.5 <= abs(value) < 1e12:
        form = ".0f" if abs(value) < 1e7 else ",.0f"
    elif 1e-6 <= abs(value) < 1e-4:
        form = f".{len(format(Decimal(format(abs(value), form)), 'f')) - 2}f"
    text = format(value + 0.0, ("+" if signed and value else "") + form)
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−")


def brief(value: float, extra: int = 0) -> str:
    """A number for a crowded place. One short enough to have been typed keeps all its digits."""
    return number(value, extra + (4 if float(f"{value:.4g}") == value else 3 if abs(value) >= 1 else 2))


def change(before: float, after: float, write: Callable[[float], str] = brief) -> str:
    """`before → after`, with more digits if the two would look alike."""
    texts = write(before), write(after)
    for digits in range(4, 10):
        if texts[0] == texts[1]:
            texts = number(before, digits), number(after, digits)
    return " → ".join(texts)


def percent(share: float) -> str:
    return f"{share:.1%}".replace(".0%", "%").replace("-", "−")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listing(items: list[str], most: int = 4) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
