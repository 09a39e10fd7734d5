"""Weka's ARFF files."""

import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from netspec.data.tables.request import Piece, Request

_DECLARATION = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*?)\s*""", re.IGNORECASE)


def is_arff(text: TextIO) -> bool:
    lines = (line.strip() for line in iter(lambda: text.readline(1 << 16), ""))
    first = next((line for line in lines if line and not line.startswith("%")), "")
    text.seek(0)
    return bool(re.match(r"@relation\s", first, re.IGNORECASE))


def read_arff(text: TextIO, request: Request) -> Piece:
    import arff

    line = 0

    def lines() -> Iterator[str]:
        nonlocal line
        for content in text:
            line += 1
            yield _plain_declaration(content) if content.lstrip().startswith("@") else content

    try:
        document = arff.load(lines(), return_type=arff.DENSE_GEN)
        rows = [(line, cells) for cells in document["data"]]
    except UnicodeError:
        raise
    except (arff.ArffException, ValueError) as error:
        cause = "it is not laid out as @relation, @attribute lines, @data and rows"
        if isinstance(error, arff.BadAttributeType):
            cause = "an attribute must be numeric, string, date or a list of words"
        elif isinstance(error, arff.BadAttributeName):
            cause = "two attributes have this name"
        elif isinstance(error, arff.BadDataFormat | arff.BadNominalValue | arff.BadNumericalValue):
            cause = "this row does not hold one value of the declared type for each attribute"
        raise request.refusal(f"cannot be read as ARFF: {cause}", "correct the line", line) from None
    names = [name for name, _ in document["attributes"]]
    return Piece(
        names,
        [[cells[at] for _, cells in rows] for at in range(len(names))],
        np.array([number for number, _ in rows], np.intp),
        in_file=True,
        categorical=frozenset(name for name, kind in document["attributes"] if isinstance(kind, list)),
    )


def _plain_declaration(line: str) -> str:
    """The library has no dates, cuts the fraction off an "integer", and takes neither tabs nor ranges."""
    if not (found := _DECLARATION.fullmatch(line)):
        return " ".join(line.split())
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", re.sub(r"(?i)^date\b.*", "string", found[2]))
    return f"@attribute {found[1]} {kind}"
