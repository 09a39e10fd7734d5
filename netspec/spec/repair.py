"""Finding the one mark that broken TOML lacks, by trying each near the place where the parser gave up."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import tomli

_LONGEST = 200_000  # characters; each try parses the whole text
_LINES_BACK = 6
_CODE = re.compile(r"""^(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'|[^#\n])*""", re.M)
_NAMES = {",": "a comma", "}": "a closing }", "]": "a closing ]"}


class Repair(NamedTuple):
    offset: int
    mark: str

    @property
    def name(self) -> str:
        return _NAMES[self.mark]


def missing_mark(text: str) -> Repair | None:
    """The comma or closing bracket that makes the text parse. The parser often notices only lines later."""
    failure = _failure(text) if len(text) <= _LONGEST else None
    for repair in _candidates(text, failure) if failure is not None else ():
        if _failure(text[: repair.offset] + repair.mark + text[repair.offset :]) is None:
            return repair
    return None


def _candidates(text: str, failure: int) -> Iterator[Repair]:
    start = text.rfind("\n", 0, failure) + 1
    if before := text[start:failure].rstrip():
        yield Repair(start + len(before), ",")
    lines = [found for found in _CODE.finditer(text) if found.start() <= failure and found[0].strip()]
    for line in reversed(lines[-_LINES_BACK:]):
        end = line.start() + len(line[0].rstrip())
        yield from (Repair(end, mark) for mark in _NAMES)
        if text[end - 1] == "}":
            yield Repair(line.start() + len(line[0].rstrip()[:-1].rstrip()), "]")


def _failure(text: str) -> int | None:
    try:
        tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        return error.pos
    except (RecursionError, ValueError):
        return 0
    return None
