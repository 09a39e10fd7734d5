"""The tables that name files, [edges] and [data]. Their docstrings become the JSON Schema's help."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from netspec.files import is_encoding
from netspec.spec.columns import Column
from netspec.spec.values import (
    AnyCase,
    Count,
    Fraction,
    Section,
    SomeWords,
    Words,
    refuse,
)


class Edges(Section):
    """Edges from a file, for graphs too large to type."""

    file: str
    source: str | Count | None = None
    """A column name, or a number from 1. Default: "source", or 1 without a header."""
    target: str | Count | None = None
    """Default: "target", or 2 without a header."""
    weight: str | Count | None = None
    """Default: "weight", if there is such a column."""
    ignore: Words = []
    """Columns that are named like a key of a parameter, such as "sign", but mean something else."""
    header: bool = True
    sheet: str | None = None
    inputs: Annotated[Literal["sources"], AnyCase] | None = None
    """Names that no edge enters become inputs."""


def _encoding(name: str) -> str:
    if not is_encoding(name):
        raise refuse('must be an encoding, such as "cp1250" or "mac-roman"')
    return name


class Data(Section):
    file: str | None = None
    """CSV, TSV, space-aligned text, a workbook or Parquet."""
    rows: list[Any] | None = None
    """Inline rows: lists in the order of `columns`, or tables."""
    columns: SomeWords | None = None
    """Names, for inline rows or a file with no header."""
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """The code page, such as "cp1250", of any table or edge file that is not Unicode. Default: a guess."""
    missing: Words = []
    """More words for an empty cell, beside NA, N/A, NaN and ?."""
    row_weight: Column | None = None
    """A column of weights. A row of weight 2 counts as two."""
    test: Fraction | None = None
    """The share of rows held out. Default: 0.25, and 0 for inline rows."""
    test_file: str | None = None
    split: Column | None = None
    """A column of "train", "validation" and "test"."""
    validation: Fraction = 0.0
    """The share of the remaining rows that decides when to stop and which start to keep."""
    folds: Annotated[int, Field(ge=2)] = 5
    """For cross-validation in sweeps and comparisons."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    group: Column | None = None
    """A column, such as a patient, whose rows stay in one split."""
    time: Column | None = None
    """A column of dates or numbers. The latest rows are held out, and folds train on the past."""
    split_by: SomeWords | None = None
    """The columns whose values decide a row's split. Default: those of the inputs."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.at_most_one("file", "rows")
        self.at_most_one("test", "test_file", "split")
        return self
