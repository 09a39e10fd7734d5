"""Any text as LaTeX that compiles with no package but amsmath."""

import re
import unicodedata

from netspec.codegen.infix import escaped

_ESCAPES = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _commands(characters: str, names: str) -> dict[str, str]:
    return {c: f"\\{name}" for c, name in zip(characters, names.split(), strict=True)}


_MATH = {
    **_commands(
        "αβγδεϵζηθικλμµ", "alpha beta gamma delta varepsilon epsilon zeta eta theta iota kappa lambda mu mu"
    ),
    **_commands("νξπρσςτυφϕχψω", "nu xi pi rho sigma varsigma tau upsilon varphi phi chi psi omega"),
    **_commands("ΓΔΘΛΞΠΣΥΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"),
    **_commands("≥≤≠≈±×÷·∞∂√∑∆∈", "geq leq neq approx pm times div cdot infty partial surd Sigma Delta in"),
    **_commands("→←↔↑↓∧∨¬∼", "rightarrow leftarrow leftrightarrow uparrow downarrow wedge vee neg sim"),
    "−": "-",
    "°": r"{}^\circ",
    "′": r"{}^\prime",
}
_TEXT = {
    **_commands("ßæÆœŒøØłŁı£§©…", "ss ae AE oe OE o O l L i pounds S copyright dots"),
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    "–": "--",
    "—": "---",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "€": "EUR",
}
_ACCENTS = _commands(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
    "` ' ^ ~ = u . \" r H v d c",
)
_SCRIPTS = {"<super>": "^", "<sub>": "_"}


def tex_text(text: str) -> str:
    """With LaTeX's special characters escaped. Others stay, as a notebook shows them as they are."""
    return "".join(_ESCAPES.get(c, c) for c in escaped(unicodedata.normalize("NFC", text)))


def for_any_engine(latex: str) -> str:
    """pdflatex stops at a character that its fonts lack, so all but ASCII is spelled with commands."""
    return re.sub(r"[^\0-\x7f]", lambda found: _spelled(found[0]), latex)


def _spelled(character: str) -> str:
    if character in _MATH:
        return rf"\ensuremath{{{_MATH[character]}}}"
    if character in _TEXT:
        return f"{{{_TEXT[character]}}}"
    parts = unicodedata.normalize("NFKD", character)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return f"{_ACCENTS[mark]}{{{letter}}}"
    if all(part.isascii() or part in _MATH for part in parts):
        plain = for_any_engine(tex_text(parts))
        script = _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])
        return rf"\ensuremath{{{{}}{script}{{\text{{{plain}}}}}}}" if script else f"{{{plain}}}"
    # Only XeLaTeX and LuaLaTeX have \Umathchar, and they take any character.
    return rf"{{\ifdefined\Umathchar {character}\else [U+{ord(character):04X}]\fi}}"
