"""Installed fonts for the letters that a plot's own font lacks, such as Chinese and Japanese ones."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from renderer.text import font_folder


def add_fallback_fonts(figure: Figure) -> None:
    """matplotlib falls back only to the families that a text lists."""
    texts = figure.findobj(Text)
    if missing := _missing(texts):
        families, _ = _covering(missing)
        for text in texts:
            text.set_fontfamily(["sans-serif", *families])


def warn_of_boxes(figure: Figure) -> None:
    """For formats that draw the letters here, and do not leave that to the viewer."""
    if (missing := _missing(figure.findobj(Text))) and (left := _covering(missing)[1]):
        logging.getLogger(__name__).warning(
            "Warning: no installed font has %s. Install one, such as Noto Sans CJK, or write an SVG.",
            " ".join(sorted(left)[:8]),
        )


def _missing(texts: list[Text]) -> frozenset[str]:
    letters = {letter for text in texts for letter in text.get_text() if not letter.isascii()}
    return (
        _lacking(FT2Font(str(font_folder() / "DejaVuSans.ttf")), frozenset(letters))
        if letters
        else frozenset()
    )


def _lacking(font: FT2Font, letters: frozenset[str]) -> frozenset[str]:
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))


@cache
def _covering(letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Families that have the letters, and the letters that none has.

    The folders are searched, since matplotlib's own list is not updated when a font is installed.
    """
    families: list[str] = []
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("sans" not in path.lower(), path)):
        with suppress(OSError, RuntimeError):  # not a font, or one of bitmaps
            font = FT2Font(path)
            if (left := _lacking(font, letters)) != letters:
                # Listed in both weights, since matplotlib complains of a family that lacks one.
                entry = font_manager.ttfFontProperty(font)
                font_manager.fontManager.ttflist += [replace(entry, weight=weight) for weight in (400, 700)]
                families, letters = [*families, font.family_name], left
        if not letters:
            break
    return families, letters
