"""The tables that name files, [edges] and [data]. Their docstrings become the JSON Schema's help."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    TypeAdapter,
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
    format: Annotated[Literal["table", "matrix", "gmt", "sif", "obo", "gaf"], AnyCase] | None = None
    """Default: by the file's extension. A table whose columns are named after its rows is an adjacency matrix."""
    source: str | Count | None = None
    """A column name, or a number from 1. Default: "source", or 1 without a header."""
    target: str | Count | None = None
    """Default: "target", or 2 without a header."""
    weight: str | Count | None = None
    """Default: "weight", if there is such a column."""
    sign: str | Count | None = None
    """A column of 1 and -1, or of words such as "inhibits". Default: "sign", or "stimulation" and "inhibition"."""
    ignore: Words = []
    """Columns that are named like a key of a parameter, such as "sign", but mean something else."""
    header: bool = True
    sheet: str | None = None
    relations: SomeWords | None = None
    """For OBO and SIF: the kinds of link to read. Default: "is_a" and "part_of" in OBO, and all in SIF."""
    labels: str | None = None
    """A table of names and their labels."""
    inputs: Annotated[Literal["sources", "measured"], AnyCase] | None = None
    """Names that no edge enters become inputs. "measured": only the data's columns, with what they reach."""
    shortcuts: bool = True
    """false: leave out an input's edge to a node that it also reaches through another."""
    roots: str | None = None
    """A node, which every name that feeds nothing then feeds."""


def _edge_files(value: Any) -> Any:
    if not isinstance(value, list):
        return Edges.model_validate(value)
    if not value:
        raise refuse("is an empty list", "name a file, or remove it")
    files = TypeAdapter(list[Edges]).validate_python(value)
    for key in ("inputs", "shortcuts", "roots"):
        if len({getattr(edges, key) for edges in files if key in edges.model_fields_set}) > 1:
            raise refuse(f"has two values of {key}, which holds for all the files", "state it once")
    return files


EdgeFiles = Annotated[
    Edges | list[Edges], PlainValidator(_edge_files, json_schema_input_type=Edges | list[Edges])
]


def _transpose(value: Any) -> Any:
    if not isinstance(value, bool | str):
        raise refuse("must be true, or the name of a column")
    return value


def _encoding(name: str) -> str:
    if not is_encoding(name):
        raise refuse('must be an encoding, such as "cp1250" or "mac-roman"')
    return name


class Data(Section):
    file: str | None = None
    """CSV, TSV, space-aligned text, a workbook, Parquet or AnnData (.h5ad)."""
    rows: list[Any] | None = None
    """Inline rows: lists in the order of `columns`, or tables."""
    columns: SomeWords | None = None
    """Names, for inline rows or a file with no header."""
    sheet: str | None = None
    transpose: Annotated[bool | str, PlainValidator(_transpose, json_schema_input_type=bool | str)] = False
    """The file has a row for each input and a column for each sample: true, or the column that names the inputs."""
    repeated: Annotated[Literal["mean", "sum"], AnyCase] | None = None
    """How to combine inputs that the file has more than once, such as two probes of a gene. Default: an error."""
    join: str | None = None
    """A second table, such as the samples' labels. Its rows are matched by name."""
    join_by: Column | None = None
    """The column of those names, in either table or both. Default: the one that matches the most."""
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
