"""What stands for an empty cell in an input's columns, for the exports that read cells themselves."""

from typing import NamedTuple

from netspec.data.encoding import Field
from netspec.data.tables import fold
from netspec.data.tables.notation import readings
from netspec.model.model import Model


class MissingCodes(NamedTuple):
    words: list[str]
    """Folded, as they match in any letter case."""
    numbers: list[float]
    """They match by value: -200 is also -200.0."""


def missing_codes(model: Model, field: Field) -> MissingCodes:
    """Those of [data] and of the input, beside the usual markers such as NA."""
    codes = [*model.spec.data.missing, *field.missing_codes]
    numbers = [readings(code).get(".") for code in codes]
    finite = {number for number in numbers if number is not None and abs(number) < float("inf")}
    return MissingCodes(sorted({fold(code) for code in codes}), sorted(finite))
