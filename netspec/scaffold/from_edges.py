"""A first spec whose wiring is the user's own files of edges, such as gene sets and their hierarchy."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from netspec.data.tables import Table, fold
from netspec.data.tables.request import ROW_NAMES
from netspec.errors import DataError, Place, Problem, count, listed, quoted
from netspec.graph.edgelist import EdgeList
from netspec.model import rows
from netspec.model.edge_file import measured, read_edges
from netspec.scaffold.column_keys import notation_keys, output_keys
from netspec.scaffold.columns import MOST_CATEGORIES, Columns, refusal
from netspec.scaffold.from_edges_files import EdgeFile, find_measurements
from netspec.scaffold.infer import Starter, target_column
from netspec.scaffold.kinds import Kind, kind_of
from netspec.scaffold.roles import guess_group
from netspec.scaffold.toml_lines import toml_comment, toml_line
from netspec.spec.names import dotted
from netspec.spec.overlay import entries
from netspec.spec.source import Source, from_document, relative
from netspec.spec.text import Document

_MOST_DESCRIPTIONS = 60
_SETTINGS = """\
# Each term is a group of nodes, with more of them where more inputs lead to it.
[defaults]
size = { per_input = 0.05, min = 2, max = 10 }
activation = "tanh"
"""
_TRAIN = """\
[train]
optimizer = "adam"
epochs = 50  # a long run under decay silences the deep terms
decay = 0.1  # more gives a smoother fit; less, a closer one"""


def ontology_spec(
    edges: Sequence[Path],
    data: Sequence[Path],
    target: str | None,
    *,
    folder: Path,
    classes: bool,
    stated: Document,
) -> Starter:
    """A spec, to be saved in `folder`, that predicts `target` from the columns of `data` that `edges` start from.

    `stated` is what will be laid over it.
    """

    def written(path: Path) -> str:
        return relative(path.parent.resolve() / path.name, folder.resolve())

    def source_of(**tables: object) -> Source:
        return from_document(tables, folder).validated()

    own = {key: value for key, value in entries(stated.get("data")).items() if value is not False}
    reading = source_of(data=own).spec.data
    files = [EdgeFile(path, reading.encoding) for path in edges]
    names = [*dict.fromkeys(name for file in files for name in file.candidates())]
    matrix, keys, variables = find_measurements(data, names, target, reading)
    for file in files:
        file.resolve(
            [other for other in files if other is not file], set(map(fold, variables)) - {fold(target or "")}
        )
    labels = next((path for path in data if path != matrix), None)
    keys = {"file": written(matrix), **keys} | ({"join": written(labels)} if labels else {}) | own

    whole = EdgeList.joined([file.edges for file in files])
    sources = [whole.names[at] for at in whole.sources().tolist()]
    targets = [target] if target else []
    table = rows.own_columns(source_of(data=keys), [*sources, *targets], targets)
    target = _target(table, target, variables)
    columns = Columns(table, target, stated)
    target_kind = columns.read_target(classes)
    name = columns.names[target]
    node, output, meaning = output_keys(target_kind)
    output |= notation_keys(target_kind) | ({} if name == target else {"column": target})

    listing = [{"file": written(file.path), **file.keys} for file in files]
    listing[0] |= {"inputs": "measured"} | (
        {} if name in whole.names and name not in sources else {"roots": name}
    )
    kept = read_edges(source_of(data=keys, edges=listing, nodes={name: {}}))
    inputs = measured(table, [kept.names[at] for at in kept.sources().tolist()])
    has_gaps = any(
        np.isnan(table.numbers([column])).any() for column in inputs if table.names.count(column) < 2
    )
    group = None if "group" in entries(stated.get("data")) else _group(table, {target, *inputs})

    remarks = {
        "inputs": "the data's columns; what they do not reach is left out",
        "roots": "the terms that feed no other feed this node",
        "transpose": "a row for each input, and a column for each sample",
        "join": "its rows are matched to the samples by name",
        "group": "its values repeat, so the rows of each stay in one split",
    }

    def lines(table: Document) -> Iterator[str]:
        for key, value in table.items():
            yield toml_line(key, value) + (f"  {toml_comment(remarks[key])}" if key in remarks else "")

    text = [
        toml_comment(f"A starting point, wired by {listed([path.name for path in edges])}. Change anything."),
        "format = 1",
        toml_line("name", f"{target} from {matrix.stem}"),
        *(
            line
            for entry in listing
            for line in ("", "[[edges]]" if listing[1:] else "[edges]", *lines(entry))
        ),
        "",
        *(
            ["# The wiring has cycles, so the answer is the state that it settles in.", "[loops]", ""]
            * kept.has_cycle()
        ),
        _SETTINGS + ('missing = "mean"\n' if has_gaps else ""),
        toml_comment(meaning),
        f"[{dotted(('nodes', name))}]",
        *lines(node),
        "",
        "[outputs]",
        toml_line(name, output),
        "",
        "[data]",
        *lines(keys | ({"group": group} if group else {})),
        *(toml_line(key, "") for key in ("group", "time") if entries(stated.get("data")).get(key) is False),
        *(
            []
            if own.keys() & {"test", "test_file", "split"}
            else ["test = 0.25  # the share of rows held back for scoring"]
        ),
        "",
        _TRAIN,
    ]
    notes = [
        *_counts(whole, kept, name, inputs, [v for v in variables if v not in (target, group, ROW_NAMES)]),
        *_mismatches(files, kept),
        *(f"{problem.place}: {problem.message}." for problem in (*kept.warnings, *table.warnings)),
        *columns.notes,
        *([f"Column {quoted(group)} is `group` in [data]: {remarks['group']}."] if group else []),
        *(["Empty cells of the inputs get the mean."] if has_gaps else []),
        *_unlabelled(table, target, target_kind),
    ]
    return Starter("\n".join(text) + "\n", tuple(notes))


def _target(table: Table, target: str | None, variables: list[str]) -> str:
    """If it is missing, the columns to offer are those that are no measurements."""
    if target and table.find(target):
        return target_column(table, target)
    measurements = {ROW_NAMES, *variables}
    others = [name for name in table.names if name not in measurements] or _descriptions(table, {ROW_NAMES})
    hint = (
        f"the columns include {listed(others, 30)}"
        if others
        else "give the samples' labels with a second --data"
    )
    message = (
        f"there is no column {quoted(target)}"
        if target
        else "say which column to predict, with --target COLUMN"
    )
    raise refusal(table, message, hint)


def _descriptions(table: Table, taken: set[str]) -> list[str]:
    """The first and the last columns, which is where a table says what its samples are."""
    ends = [*table.names[:_MOST_DESCRIPTIONS], *table.names[-_MOST_DESCRIPTIONS:]]
    return [name for name in dict.fromkeys(ends) if name not in taken and table.head(name, 1)]


def _group(table: Table, taken: set[str]) -> str | None:
    kinds = {}
    for name in _descriptions(table, taken):
        with suppress(DataError):
            kinds[name] = kind_of(table, name, MOST_CATEGORIES)
    found = guess_group(table, kinds, specimens=True)
    return found[0] if found else None


def _counts(
    whole: EdgeList, kept: EdgeList, output: str, inputs: list[str], variables: list[str]
) -> Iterator[str]:
    names, used = set(kept.names), set(map(fold, inputs))
    sources = {whole.names[at] for at in whole.sources().tolist()}
    terms = len(names - {output}) - len(inputs)
    feeding = np.count_nonzero(kept.target == kept.names.index(output)) if output in names else 0
    yield (
        f"Kept {count(len(inputs), 'input')}, the {count(terms, 'term')} that they reach, and"
        f" {count(len(kept.source), 'edge')}, with {feeding:,} into {quoted(output)}."
    )
    absent = [name for name in whole.names if name not in names]
    unused = [name for name in variables if fold(name) not in used]
    entered = {fold(whole.names[at]) for at in set(whole.target.tolist())}
    for noun, which, left in (
        ("name", "in the data that no edge starts from", [n for n in unused if fold(n) not in entered]),
        (
            "name",
            "in the data that edges enter, as they do a term",
            [n for n in unused if fold(n) in entered],
        ),
        ("name", "that edges start from, but the data lacks", [name for name in absent if name in sources]),
        ("term", "that no input reaches", [whole.labels.get(n, n) for n in absent if n not in sources]),
    ):
        if left:
            yield f"Left out {count(len(left), noun)} {which}: {listed(left, 3)}."
    entering = (kept.names[at] for at in dict.fromkeys(kept.target.tolist()))
    bare = [name for name in entering if name not in kept.labels and name != output]
    if 0 < 2 * len(bare) < terms:
        yield f"No file gives a label for {count(len(bare), 'term')}: {listed(bare, 3)}."


def _mismatches(files: list[EdgeFile], kept: EdgeList) -> Iterator[str]:
    names, terms = set(kept.names), {kept.names[at] for at in set(kept.target.tolist())}
    for file in files:
        if {"source", "target"} <= file.keys.keys():
            source, target = (
                quoted(c) if isinstance(c, str) else c for c in map(file.keys.get, ("source", "target"))
            )
            yield f"In {file.path.name}, signal is taken to flow from column {source} to column {target}."
        if names.isdisjoint(file.edges.names):
            others = [kept.names[at] for at in dict.fromkeys(kept.target.tolist())]
            message = (
                f"no input reaches any of its {len(file.edges.names):,} names, such as {listed(file.edges.names[:3])};"
                f" the other files have {listed(others[:3])}"
            )
            hint = "use the same identifiers in all the files, or leave this one out"
            raise DataError(Problem(message, hint, place=Place(str(file.path))))
        if names.isdisjoint(file.edges.names[at] for at in file.edges.source.tolist()):
            message = f"no input reaches any of its {count(len(file.edges.source), 'edge')}"
            hint = (
                "edges run from the inputs towards the output; if these run the other way, swap the headers"
            )
            raise DataError(Problem(message, hint, place=Place(str(file.path))))
        starts, ends = (
            len(terms.intersection(file.edges.names[at] for at in side))
            for side in (file.edges.sources(), file.edges.roots())
        )
        if file.ends and 0 < 2 * starts < ends:
            yield (
                f"In {file.path.name}, signal spreads from {count(starts, 'term')} to {ends:,}. If it lists each parent"
                " before its child, head the columns parent and child."
            )
    # Terms that only inputs feed, and that feed no term, are missing from the hierarchy if there is one.
    is_link = ~np.isin(kept.source, kept.sources()) & ~np.isin(kept.target, kept.roots())
    linked = [*kept.source[is_link], *kept.target[is_link], *kept.roots()]
    if len(files) > 1 and is_link.any() and len(alone := np.setdiff1d(kept.target, linked)):
        shown = [kept.labels.get(kept.names[at], kept.names[at]) for at in alone]
        yield f"No term is above or below {count(len(alone), 'term')}: {listed(shown, 3)}."


def _unlabelled(table: Table, target: str, kind: Kind) -> Iterator[str]:
    if kind.empty:
        names = table.texts(table.names[0])[table.words(target)[0] < 0].tolist()
        yield f"{kind.empty:,} of {len(table):,} rows have no {quoted(target)}, and teach nothing: {listed(names, 5)}."
