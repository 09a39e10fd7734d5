"""The files that [edges] names, as one `EdgeList`."""

from dataclasses import replace

import numpy as np

from netspec.data.tables import Table, fold
from netspec.data.tables.matrix import without_repeats
from netspec.data.tables.request import ROW_NAMES
from netspec.errors import DataError, Key, Place, Problem, SpecError, listed, quoted, suggest
from netspec.graph.edgelist import EdgeList, is_said
from netspec.model import rows
from netspec.model.edge_formats import read_file
from netspec.model.edge_formats.tables import read_labels
from netspec.spec.data_sources import Edges
from netspec.spec.names import looks_like_member
from netspec.spec.source import Source


def read_edges(source: Source) -> EdgeList:
    spec = source.spec
    try:
        with source.locating():
            edges = EdgeList.joined(read_files(source))
            if spec.edge_setting("inputs") == "measured":
                edges = _reached(source, edges)
            if spec.edge_setting("shortcuts") is False:
                edges = edges.without_shortcuts()
            if (output := spec.edge_setting("roots")) is not None:
                edges = _with_roots_joined(source, edges, output)
            edges = _without_repeats(edges)
            _refuse_lookalikes(edges, {*spec.inputs, *spec.nodes, *spec.outputs})
            return edges
    except DataError as error:
        raise SpecError(*error.problems) from None


def read_files(source: Source) -> list[EdgeList]:
    """Each file whole, with its labels."""
    spec, parts = source.spec, []
    for key, edges in _entries(source).items():
        path = source.existing_file(*key, "file")
        try:
            parts.append(read_file(path, edges, spec.data.encoding))
        except DataError as error:
            raise DataError(
                *(p if p.place else replace(p, key=(*key, *p.key)) for p in error.problems)
            ) from None
    for key, edges in _entries(source).items():
        if edges.labels is not None:
            names = [*dict.fromkeys(name for part in parts for name in part.names)]
            labels = read_labels(source.existing_file(*key, "labels"), names, spec.data.encoding)
            parts[-1] = replace(parts[-1], labels=parts[-1].labels | labels)
    return parts


def _entries(source: Source) -> dict[Key, Edges]:
    """Each entry of [edges], by its key."""
    is_list = isinstance(source.spec.edges, list)
    return {("edges", at) if is_list else ("edges",): each for at, each in enumerate(source.spec.edge_files)}


def measured(table: Table, names: list[str]) -> list[str]:
    """The names that are columns. One that differs in case counts, unless another name is spelt as the column."""
    exact = set(table.names)
    spare = set(map(fold, exact.difference(names)))
    return [name for name in names if name in exact or fold(name) in spare]


def _reached(source: Source, edges: EdgeList) -> EdgeList:
    """What the data's columns reach, and the inputs and wired nodes that the spec declares."""
    spec = source.spec
    declared = {**spec.inputs, **spec.nodes}
    free = [edges.names[at] for at in edges.sources().tolist() if edges.names[at] not in declared]
    table = rows.own_columns(source, free)
    starts = {
        *measured(without_repeats(table, free, spec.data.repeated), free),
        *filter(spec.inputs.get, spec.inputs),
    }
    if starts.isdisjoint(edges.names):
        raise DataError(no_shared_names(table.origin, list(table.names), free))
    starts.update(
        name for name, node in spec.nodes.items() if node and (node.sources or node.text or node.bias)
    )
    starts.update(filter(looks_like_member, edges.names))
    is_removed = np.array([declared.get(name, True) is None for name in edges.names])
    edges = edges.take(~is_removed[edges.source] & ~is_removed[edges.target], keep=is_removed)
    reached = edges.reached(np.array([name in starts for name in edges.names]))
    return edges.take(
        reached[edges.source], keep=np.array([declared.get(n, True) is None for n in edges.names])
    )


def no_shared_names(origin: str, columns: list[str], sources: list[str]) -> Problem:
    columns = [name for name in columns if name != ROW_NAMES]
    message = (
        f"none of its {len(columns):,} names, such as {listed(columns[len(columns) // 2 :][:3])}, is among the"
        f" {len(sources):,} that the edges could start from, such as {listed(sources[:3])}"
    )
    return Problem(message, "use one kind of identifier in both, such as gene symbols", place=Place(origin))


def _with_roots_joined(source: Source, edges: EdgeList, output: str) -> EdgeList:
    spec = source.spec
    key = next((*key, "roots") for key, edges in _entries(source).items() if edges.roots is not None)
    if output not in spec.nodes and output not in spec.outputs:
        hint = suggest(output, [*spec.nodes, *spec.outputs])
        raise DataError(
            Problem(f"the roots feed {quoted(output)}, which is not a node of the spec", hint, key)
        )
    roots = [
        name for at in edges.roots().tolist() if (name := edges.names[at]) not in (output, *spec.outputs)
    ]
    if not roots and output not in edges.names:
        hint = f"list the nodes that feed {quoted(output)} in its `from`"
        raise DataError(Problem("the edges have no roots, as every name feeds another", hint, key))
    count = len(roots)
    joining = EdgeList([*roots, output], np.arange(count), np.full(count, count), np.full(count, np.nan))
    return EdgeList.joined([edges, joining])


def _without_repeats(edges: EdgeList) -> EdgeList:
    """Databases list an edge once for each piece of evidence. Rows that say no more than its sign become one."""
    keys = edges.source * len(edges.names) + edges.target
    _, first, edge, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    others = [edges.weight, *(values for key, values in edges.attributes.items() if key != "sign")]
    says_more = np.bincount(edge, np.any([is_said(values) for values in others], axis=0)) > 0
    merged = (counts > 1) & ~says_more
    if not merged.any():
        return edges
    extra = merged[edge] & (first[edge] != np.arange(len(keys)))
    pairs = [f"{edges.names[edges.source[row]]} -> {edges.names[edges.target[row]]}" for row in first[merged]]
    message = f"repeated edges count once: there are {len(pairs):,}, such as {listed(pairs[:3])}"
    if "sign" in edges.attributes:
        up, down = (np.bincount(edge, edges.attributes["sign"] == sign) > 0 for sign in (1, -1))
        signs = np.where(up == down, np.nan, np.where(up, 1.0, -1.0))[edge]
        edges = replace(edges, attributes=edges.attributes | {"sign": signs})
        message += (
            f"; {both:,} have both signs, and so get none" if (both := (up & down & merged).sum()) else ""
        )
    warning = replace(edges.problem(int(extra.argmax()), message), severity="warning", kind="repeated edge")
    return replace(edges.take(~extra, keep=np.ones(len(edges.names), bool)), warnings=(warning,))


def _refuse_lookalikes(edges: EdgeList, declared: set[str]) -> None:
    """Names such as Repair and repair may be a mistake that splits a node in two, or may be meant."""
    first = {fold(name): name for name in sorted(declared)}
    for code, name in enumerate(edges.names):
        if (other := first.setdefault(fold(name), name)) != name and name not in declared:
            message = f"{quoted(name)} differs from {quoted(other)} only in case or spacing"
            hint = "spell them alike; or, if they are two, declare both in the spec"
            raise DataError(edges.problem_with_name(code, message, hint))
