"""The file that [edges] names, as an `EdgeList`."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.data.tables import Table, fold, read_table
from netspec.errors import DataError, Place, Problem, SpecError, quoted
from netspec.graph.edgelist import ATTRIBUTES, EdgeList
from netspec.spec.source import Source

_MEANINGS = {
    "sign": {
        **dict.fromkeys(("+", "1", "+1", "positive", "activation", "activates", "stimulation"), 1.0),
        **dict.fromkeys(("-", "−", "-1", "negative", "inhibition", "inhibits"), -1.0),
        **dict.fromkeys(("0", "unknown", "na", "?"), np.nan),
    },
    "fixed": {
        **dict.fromkeys(("true", "yes", "y", "x", "1"), 1.0),
        **dict.fromkeys(("false", "no", "n", "0"), 0.0),
        "na": np.nan,
    },
}


def read_edges(source: Source) -> EdgeList:
    edges = source.spec.edges
    assert edges is not None
    stated = [edges.source, edges.target, edges.weight]
    usual = ["source", "target", "weight"] if edges.header else [1, 2, None]
    wanted = [default if column is None else column for column, default in zip(stated, usual, strict=True)]
    try:
        path = source.existing_file("edges", "file")
        expect = [column for column in wanted if isinstance(column, str)]
        table = read_table(
            path, expect=expect, header=edges.header, sheet=edges.sheet, encoding=source.spec.data.encoding
        )
        for column, key in zip(wanted, ("source", "target", "weight"), strict=True):
            if isinstance(column, int) and column > len(table.names):
                message = f"{key} is column {column}, but the edge file has only {len(table.names)}"
                raise SpecError(source.located(Problem(message, "columns count from 1", ("edges", key))))
        names = [table.names[column - 1] if isinstance(column, int) else column for column in wanted]
        weighted = names[2] is not None and (edges.weight is not None or table.find(names[2]) is not None)
        edge_list = _edge_list(table, str(names[0]), str(names[1]), names[2] if weighted else None)
        others = {fold(name) for name in (*names, *edges.ignore) if name}
        keys = [key for key in ATTRIBUTES if edges.header and key not in others and table.find(key)]
        edge_list = replace(edge_list, attributes={key: _attribute(table, key) for key in keys})
        _refuse_lookalikes(edge_list, {*source.spec.inputs, *source.spec.nodes, *source.spec.outputs})
        return edge_list
    except DataError as error:
        raise SpecError(*error.problems) from None


def _edge_list(table: Table, source: str, target: str, weight: str | None) -> EdgeList:
    try:
        table.require([source, target])
    except DataError as error:
        first = error.problems[0]
        hint = f"{first.hint}; name them as source and target in [edges], or set header = false"
        raise DataError(Problem(first.message, hint, place=first.place)) from None
    if not len(table):
        raise DataError(Problem("there are no edges under the header", place=Place(table.origin)))
    index: dict[str, int] = {}
    ends = []
    for column in (source, target):
        codes, names = table.words(column, markers=False)
        if (codes < 0).any():
            raise DataError(
                table.problem(int(codes.argmin()), column, "is empty", "an edge needs both its ends")
            )
        numbers = [index.setdefault(name.replace("\xa0", " "), len(index)) for name in names]
        ends.append(np.array(numbers, np.int64)[codes])
    weights = table.numbers([weight])[0] if weight else np.full(len(table), np.nan)
    return EdgeList(list(index), ends[0], ends[1], weights, table.problem)


def _attribute(table: Table, key: str) -> NDArray[Any]:
    if key not in ("tie", *_MEANINGS):
        values = table.numbers([key])[0]
        if key == "pull" and (values < 0).any():
            raise DataError(table.problem(int((values < 0).argmax()), key, "is negative", "give 0 or more"))
        return np.asarray(values)
    codes, words = table.words(key, markers=key == "tie")
    if key == "tie":
        return np.array([*words, ""], object)[codes]
    spelled = [fold(word).removesuffix(".0") for word in words]
    for code, word in enumerate(spelled):
        if word not in _MEANINGS[key]:
            usual = "+ or -" if key == "sign" else "true or false"
            hint = f'write {usual}; if the column means something else, add ignore = ["{key}"] to [edges]'
            message = f"{quoted(words[code])} is not a value of {key}"
            raise DataError(table.problem(int(np.argmax(codes == code)), key, message, hint))
    return np.array([*(_MEANINGS[key][word] for word in spelled), np.nan])[codes]


def _refuse_lookalikes(edges: EdgeList, declared: set[str]) -> None:
    """Names such as Repair and repair may be a slip that splits a node in two, or may be meant."""
    first = {fold(name): name for name in sorted(declared)}
    for code, name in enumerate(edges.names):
        if (other := first.setdefault(fold(name), name)) != name and name not in declared:
            message = f"{quoted(name)} differs from {quoted(other)} only in case or spacing"
            hint = "spell them alike; or, if they are two, declare both in the spec"
            raise DataError(edges.problem_with_name(code, message, hint))
