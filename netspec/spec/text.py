"""A piece of TOML: what it says, and where in it each key stands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from netspec.errors import Key, Place, Problem, SpecError, quoted
from netspec.spec import limits
from netspec.spec.repair import missing_mark

Document = dict[str, Any]

STRING = r"\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|\"(?:\\.|[^\"\\\n])*\"|'[^'\n]*'"
_MARK = re.compile("\ue000(\\d+)$")
_SYNTAX_HINTS = {
    r"[“”‘’]": "use plain quotes; a word processor has curled these",
    r"\xa0": "the line holds a no-break space; retype its spaces",
    r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in small letters",
    r'"[^"]*\\': "a backslash starts an escape in double quotes; use / or 'single quotes'",
    r"=\s*[-+]?\d+,\d": "write decimals with a point",
    r"[=,\[]\s*[-+]?\.\d|\d\.(?![\d\w\"'])": "a decimal point needs a digit on each side, as in 0.5",
    r"^\s*(\[[^\]\"']*[^\w\s.\[\]-]|\[[^\]\"']*\w \w|[^=\"'\[]*[^\w\s.-][^=]*=|[^=\"'\[]*\w \w[^=]*=)": (
        'a name with spaces or punctuation needs quotes, as in "GO:0006281"'
    ),
    r"[=\[,]\s*[^\W\d]\S*\s*([,\]}]|$)": 'words need quotes, as in "low"',
    r"[{,]\s*[^\"'=,{}]*[^\w\s\"'.,{}=-][^\"'=,{}]*=": 'a name with punctuation needs quotes, as in "h[0]"',
}


@dataclass(frozen=True)
class Text:
    name: str
    text: str
    prefix: Key = ()
    """Where in the text the keys of interest are, such as under a variant."""

    def place(self, offset: int, width: int = 1) -> Place:
        start = self.text.rfind("\n", 0, offset) + 1
        line = self.text[start:].partition("\n")[0].rstrip("\r")
        return Place(self.name, self.text.count("\n", 0, offset) + 1, offset - start + 1, width, line)

    def offset(self, place: Place) -> int:
        """The inverse of `place`."""
        lines = self.text.split("\n")[: (place.line or 1) - 1]
        return sum(len(line) + 1 for line in lines) + (place.column or 1) - 1

    def within(self, key: Place, value: str, start: int, end: int) -> Place | None:
        """A part of the string that follows a key; None if it is written with escapes."""
        after = self.offset(key) + key.width
        found = re.compile(rf"\s*=\s*[\"']{{1,3}}\n?(?={re.escape(value)})").match(self.text, after)
        return found and self.place(found.end() + start, max(end - start, 1))

    def parse(self) -> Document:
        try:
            return tomli.loads(self.text)
        except tomli.TOMLDecodeError as error:
            place = Text(self.name, error.doc).place(min(error.pos, len(error.doc.rstrip())))
            if repair := missing_mark(error.doc):
                place = Text(self.name, error.doc).place(repair.offset - 1)
                message = f"not valid TOML: {repair.name} is missing"
                raise SpecError(Problem(message, "add it after this", place=place)) from None
            if "twice" in error.msg or "overwrite" in error.msg or "Duplicate" in error.msg:
                hint = "a key or table may appear only once"
            else:
                line = (place.text or "")[:500]
                hint = next((hint for sign, hint in _SYNTAX_HINTS.items() if re.search(sign, line, re.A)), "")
            raise SpecError(Problem(f"not valid TOML: {error.msg}", hint, place=place)) from None
        except (RecursionError, ValueError) as error:
            raise SpecError(Problem(f"not valid TOML: {error}", place=Place(self.name))) from None

    def locate(self, key: Key) -> Place | None:
        """Where the last part of `key` is written, as a key or as a word that is a value.

        The parser keeps no positions. So every spelling of that part gets a numbered mark, and parsing the
        marked text shows which of them ends up at `key`.
        """
        name = re.escape(str(key[-1]))
        escaped = re.escape(quoted(key[-1]))
        spellings = rf"{escaped}|'{name}'|(?<![\w\"'-]){name}(?=\s*[=.\]])"
        spans: list[tuple[int, int]] = []

        def mark(match: re.Match[str]) -> str:
            if match["hit"] is None:
                return match[0]
            spans.append(match.span())
            return quoted(f"{key[-1]}\ue000{len(spans) - 1}")

        others = rf"#[^\n]*|{STRING}|\d\.\d"
        try:
            marked = tomli.loads(re.sub(rf"(?P<hit>{spellings})|{others}", mark, self.text))
        except tomli.TOMLDecodeError:
            return None
        found = min(_marks(marked, (*self.prefix, *key)), default=None)
        return None if found is None else self.place(spans[found][0], spans[found][1] - spans[found][0])


def _marks(value: Any, key: Key) -> Iterator[int]:
    """The numbers of the marks that stand at `key`."""
    if isinstance(key[0], int):
        if isinstance(value, list) and key[0] < len(value) and key[1:]:
            yield from _marks(value[key[0]], key[1:])
        return
    for name in value if isinstance(value, dict | list) else [value]:
        if isinstance(name, str) and _MARK.sub("", name) == key[0]:
            if key[1:] and isinstance(value, dict):
                yield from _marks(value[name], key[1:])
            elif not key[1:] and (mark := _MARK.search(name)):
                yield int(mark[1])


def written_part(document: Any, key: Key) -> Key:
    """As much of `key` as the document spells out, ending in a name."""
    if not key:
        return ()
    head = key[0]
    if isinstance(head, int):
        if not isinstance(document, list) or head >= len(document):
            return ()
        item = document[head]
        rest = written_part(item, key[1:]) or (tuple(item)[:1] if isinstance(item, dict) else ())
        return (head, *rest) if rest else (item,) if isinstance(item, str) else ()
    if isinstance(document, dict):
        return (head, *written_part(document[head], key[1:])) if head in document else ()
    return (head,) if head in (document if isinstance(document, list) else [document]) else ()


def read(path: Path, name: str) -> Text:
    def refusal(message: str, hint: str, line: int | None = None) -> SpecError:
        return SpecError(Problem(message, hint, place=Place(name, line)))

    try:
        with path.open("rb") as file:
            raw = file.read(limits.SPEC_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise refusal(f"cannot read the spec: {cause}", "check the path") from None
    if len(raw) > limits.SPEC_BYTES:
        message = f"the spec is larger than the limit of {limits.SPEC_BYTES >> 20} MB"
        raise refusal(message, "put edges in an [edges] file and rows in a data file")
    try:
        return Text(name, re.sub(r"\r(?!\n)", "\n", raw.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise refusal("the spec is not UTF-8, as TOML must be", "save it as UTF-8", line) from None
