"""What goes wrong with a user's files, said with its place, its cause and the fix."""

import difflib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Key = tuple[str | int, ...]
"""A path into a spec, such as `("nodes", "cramped", "from", "persons")`."""

MOST_REPORTED = 20
"""How many problems are worth making, and showing, at once."""

_EXCERPT = 100


@dataclass(frozen=True)
class Place:
    """A spot in a file. Lines and columns count from 1; `text` is the whole line, for an excerpt."""

    file: str
    line: int | None = None
    column: int | None = None
    width: int = 1
    text: str | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)


@dataclass(frozen=True)
class Problem:
    """One finding. Code that knows a spec but not its text gives `key`, and the loader fills in `place`."""

    message: str
    hint: str = ""
    key: Key = ()
    place: Place | None = None
    severity: Literal["error", "warning"] = "error"
    kind: str = ""
    part: tuple[str, int, int] | None = None
    """If it is about a part of the text at `key`: that text, and where the part starts and ends."""

    @classmethod
    def warning(
        cls, kind: str, message: str, hint: str = "", key: Key = (), place: Place | None = None
    ) -> "Problem":
        return cls(message, hint, key, place, "warning", kind)

    def __str__(self) -> str:
        place = self.place
        head = (f"{place}: " if place else "") + ("warning: " if self.severity == "warning" else "")
        if place is None or place.text is None or place.column is None:
            return head + self.message + (f"\n    {self.hint}" if self.hint else "")
        start = max(0, place.column - _EXCERPT + 30) if len(place.text) > _EXCERPT else 0
        excerpt = place.text[start : start + _EXCERPT].replace("\t", " ")
        gutter = f"{place.line:5} | "
        pointer = " " * (len(gutter) + place.column - 1 - start) + "^" * min(place.width, 40)
        return f"{head}{self.message}\n{gutter}{excerpt}\n{pointer} {self.hint}".rstrip()

    def as_json(self) -> dict[str, Any]:
        place = self.place or Place("")
        return {
            "severity": self.severity,
            "kind": self.kind or None,
            "message": self.message,
            "hint": self.hint or None,
            "file": place.file or None,
            "line": place.line,
            "column": place.column,
        }


class NetspecError(Exception):
    """Bad input. `problems` holds everything that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        more = len(self.problems) - MOST_REPORTED
        lines = [str(problem) for problem in self.problems[:MOST_REPORTED]]
        return "\n".join([*lines, f"... and {more:,} more"] if more > 0 else lines)


class SpecError(NetspecError):
    """A spec, a setting or an edge file is wrong."""


class DataError(NetspecError):
    """A table of rows is wrong, or does not fit the spec."""


def quoted(text: object) -> str:
    """A user's text in quotes, with control characters made visible."""
    return json.dumps(str(text), ensure_ascii=False).replace("\x7f", "\\u007f")


def listed(names: Sequence[object], most: int = 8) -> str:
    """`"a", "b" and "c"`, cut short when there are many."""
    words = [quoted(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """The nearest choice as a question, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(wrong.casefold(), by_folded, n=1)
    if near:
        return f"did you mean {quoted(by_folded[near[0]])}?"
    return f"choose from {listed(list(by_folded.values()), most=16)}" if by_folded else ""
