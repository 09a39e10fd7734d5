"""A model that answers: for one case, or for rows of any number."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Floats
from netspec.codegen.one_row import OneRow, one_row
from netspec.data.bad_rows import read_good_rows
from netspec.data.tables import Table, read_table
from netspec.errors import DataError, Place, Problem, listed, quoted, suggest
from netspec.model import rows as spec_rows
from netspec.model.metrics import cutoff
from netspec.model.model import Model
from netspec.model.ranges import names_outside
from netspec.model.rows import Rows
from netspec.sparse import Matrix
from netspec.spec.names import unused

Columns = dict[str, NDArray[Any]]
Held = Mapping[str, float] | None

_LIKELY_CALLS = 20
_PART_CELLS = 1 << 20  # few enough to stay in the cache from reading to running
_MANY_ROWS = 1_000_000
_CELLS = (str, float, int)
_DROPPED = 'an input with missing = "drop" is empty'


class Answer(NamedTuple):
    values: dict[str, float]
    outputs: dict[str, float | str]
    """A number, or a softmax's class."""
    words: dict[str, str]
    """What the values of word inputs, and of yes-or-no outputs, stand for. An empty number is NaN, and "empty"."""


class Batch(NamedTuple):
    """Some rows, and their predictions."""

    table: Table
    raw: Matrix
    """[input, row], unscaled."""
    values: Floats
    """[output row, row]; NaN where a row has no answer."""
    causes: dict[int, str] | None
    """Why each row without an answer has none, if the run was to keep going."""


class Predictor(Model):
    def case(self, values: Mapping[str, Any]) -> Floats:
        """Encode one case as numbers.

        Parameters
        ----------
        values
            Input or column name to value. Target columns are ignored, so a row of the data is a case.

        Returns
        -------
        numpy.ndarray
            The unscaled inputs, [input].

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> case = dict(buying="low", maint="low", persons=4, lug_boot="big", safety="low")
        >>> net.case(case).shape
        (5,)
        """
        encoding, values = self.encoding, dict(values)
        columns = {column: column for column in encoding.input_columns}
        for field in encoding.fields:
            names = [field.name] if len(field.columns) == 1 else [self.graph.names[f] for f in field.features]
            columns |= zip(names, field.columns, strict=True)
        columns |= {sequence.name: sequence.column for sequence in encoding.sequences}
        place, targets = Place("the case"), {target.column for target in encoding.targets}
        if unknown := [name for name in values if name not in columns and name not in targets]:
            raise DataError(
                *(
                    Problem(f"there is no input {quoted(n)}", suggest(str(n), columns), place=place)
                    for n in unknown
                )
            )
        cells = {columns[name]: [value] for name, value in values.items() if name in columns}
        if differing := [n for n in values if n in columns and str(values[n]) != str(cells[columns[n]][0])]:
            sharing = [name for name in values if columns.get(name) == columns[differing[0]]]
            message = f"{listed(sharing)} read the same column, but are given different values"
            raise DataError(Problem(message, "give one of them", place=place))
        whole = {sequence.name for sequence in encoding.sequences if sequence.column in cells}
        absent = [f for f in encoding.fields if f.input not in whole and not cells.keys() >= set(f.columns)]
        if needed := list(dict.fromkeys(f.input for f in absent if f.missing in ("error", "drop"))):
            raise DataError(
                Problem(f"no value is given for {listed(needed, 30)}", "write NAME=VALUE", place=place)
            )
        cells = {column: [None] for field in absent for column in field.columns} | cells
        table = read_table(cells, origin=place.file, missing=self.spec.data.missing)
        raw = encoding.read(table) if cells else np.empty((0, 1))
        if not encoding.usable(raw)[0]:
            raise DataError(Problem(_DROPPED, "give it a value", place=place))
        return raw[:, 0]

    def answer(self, case: Mapping[str, Any], *, sample: int | None = None, hold: Held = None) -> Answer:
        """Run one case.

        Parameters
        ----------
        case
            Input or column name to value.
        sample
            A seed. A softmax's class is then drawn from its probabilities.
        hold
            Node name to a value at which it is clamped.

        Returns
        -------
        Answer
            Every node's `values`, the `outputs`, and the `words` that they stand for.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> case = dict(buying="low", maint="low", persons=4, lug_boot="big", safety="low")
        >>> net.answer(case).words["reject"]
        'unacc'
        """
        if hold:
            return self.holding(hold).answer(case, sample=sample)
        self.require_weights()
        raw, names = self.case(case), self.graph.names
        values = self.run(raw[:, None])
        scored = values[list(self.encoding.scored)]
        loops = self.graph.plan.loops
        if not np.isfinite(values[loops.feeds] if loops and loops.tolerance else scored).all():
            raise DataError(Problem(*self.failure(raw), place=Place("the case")))
        columns = _answers(self, scored, _generator(sample))
        outputs = {target.name: columns[target.name].tolist()[0] for target in self.encoding.targets}
        words = {f.name: f.word(values[list(f.features), 0]) for f in self.encoding.fields if f.words}
        words |= {names[node]: "empty" for node in np.flatnonzero(np.isnan(values[: len(raw), 0])).tolist()}
        for target in self.encoding.targets:
            if target.positive:
                yes = outputs[target.name] >= cutoff(target, np.array([target.no]))
                words[target.name] = target.no_and_yes()[int(yes)]
        return Answer(
            {names[n]: float(values[n, 0]) for n in self.graph.declared_order.tolist()}, outputs, words
        )

    def predict(
        self,
        rows: Rows,
        *,
        keep: Sequence[str] = (),
        sample: int | None = None,
        engine: str | None = None,
        flag_range: bool = False,
        keep_going: bool = False,
        hold: Held = None,
    ) -> Columns:
        """Predict the outputs for rows.

        Parameters
        ----------
        rows
            A path, a DataFrame, a dict of columns or of single values, or a list of dicts.
        keep
            Columns of `rows` to copy, as text, in front of the predictions.
        sample
            A seed. A softmax's class is then drawn from its probabilities.
        engine
            "numpy", "compiled" or "auto". Default: as the spec says.
        flag_range
            Add the column `outside_range`, which names the inputs that lie outside their stated or trained range.
        keep_going
            Leave a bad row blank, with its cause in the column `problem`, in place of raising an error.
        hold
            Node name to a value at which it is clamped.

        Returns
        -------
        dict
            Output name to array, in the data's units; NaN or None where a row is dropped. A softmax gives
            the chosen class, then `NAME[class]` probabilities.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.predict("car.csv")["reject"].shape
        (1728,)
        """
        is_one = type(rows) is dict and isinstance(next(iter(rows.values()), None), _CELLS)
        is_plain = engine is None and not (keep or flag_range or keep_going or hold or self.held)
        if is_one and is_plain and (values := self._one_row(rows)) is not None:
            if self._plain_outputs:
                return {name: np.array((values[row],), float) for name, row in self._plain_outputs}
            return _answers(self, np.array(values, float)[:, None], _generator(sample))
        return joined(
            self.holding(hold).predict_chunks(
                rows, keep=keep, sample=sample, engine=engine, flag_range=flag_range, keep_going=keep_going
            )
        )

    @cached_property
    def _one_row(self) -> OneRow:
        self.require_outputs()
        self.require_weights()
        return one_row(self) if self.spec.train.engine in (None, "auto") else lambda row: None

    @cached_property
    def _plain_outputs(self) -> list[tuple[str, int]]:
        """Each output's name and row, unless one is a softmax."""
        targets = self.encoding.targets
        return [] if any(t.classes for t in targets) else [(t.name, t.rows[0]) for t in targets]

    def predict_chunks(
        self,
        rows: Rows,
        *,
        keep: Sequence[str] = (),
        sample: int | None = None,
        engine: str | None = None,
        flag_range: bool = False,
        keep_going: bool = False,
    ) -> Iterator[Columns]:
        """Predict a piece at a time, in bounded memory.

        Parameters
        ----------
        rows
            As for `predict`.
        keep
            As for `predict`.
        sample
            As for `predict`.
        engine
            As for `predict`.
        flag_range
            As for `predict`.
        keep_going
            As for `predict`.

        Yields
        ------
        dict
            What `predict` gives, for the next rows.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> sum(len(chunk["reject"]) for chunk in net.predict_chunks("car.csv"))
        1728
        """
        rng = _generator(sample)
        for batch in batches(self, rows, engine=engine, keep_going=keep_going):
            yield columns_of(self, batch, keep=keep, rng=rng, flag_range=flag_range)

    def trace(self, rows: Rows, *, engine: str | None = None) -> dict[str, Floats]:
        """Compute every node's value for rows.

        Parameters
        ----------
        rows
            A path, a DataFrame, a dict of columns or a list of dicts.
        engine
            "numpy", "compiled" or "auto". Default: as the spec says.

        Returns
        -------
        dict
            Node name to array. Inputs and outputs are in the data's units; a level shows as its number,
            and an empty number with `missing = "own"` as NaN.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.trace("car.csv")["unsafe"].shape
        (1728,)
        """
        raw = self.encoding.read(spec_rows.read(self.source, self.encoding, rows))
        order = self.graph.declared_order
        values = self.run(raw, order, self.executor(raw.shape[1], engine))
        values[:, ~self.encoding.usable(raw)] = np.nan
        return {self.graph.names[node]: row for node, row in zip(order.tolist(), values, strict=True)}


def batches(
    model: Model, rows: Rows, *, engine: str | None = None, keep_going: bool = False
) -> Iterator[Batch]:
    """Read and run the rows, a piece at a time."""
    model.require_outputs()
    model.require_weights()
    encoding, seen = model.encoding, 0
    # Rows in memory are seldom a program's only ones, so they sooner repay loading the compiled engine.
    repeats = 1 if isinstance(rows, str | PathLike) else _LIKELY_CALLS
    dense = int(np.count_nonzero(~encoding.held_sparsely(rows=_MANY_ROWS)))
    for piece in spec_rows.stream(model.source, encoding, rows):
        seen += len(piece)
        executor = model.executor(seen * repeats, engine)
        for table in piece.parts(max(_PART_CELLS // (dense + 1), 2048)):
            raw, causes = (
                read_good_rows(encoding, table) if keep_going else (encoding.read_compact(table), None)
            )
            batch = Batch(table, raw, model.run_outputs(raw, executor), causes)
            if causes or encoding.drops or not np.isfinite(batch.values).all():
                _blank_unanswered(model, batch)
            yield batch


def _blank_unanswered(model: Model, batch: Batch) -> None:
    table, raw, values, causes = batch
    usable, finite = model.encoding.usable(raw), np.isfinite(values).all(axis=0)
    for row in np.flatnonzero(usable & ~finite).tolist():
        if causes is None:
            raise DataError(table.problem(row, None, *model.failure(raw[:, row])))
        causes[row] = causes.get(row) or model.blame(raw[:, row])
    values[:, ~usable] = np.nan
    if causes is not None:
        for row in np.flatnonzero(~usable).tolist():
            causes.setdefault(row, _DROPPED)
        values[:, list(causes)] = np.nan


def columns_of(
    model: Model,
    batch: Batch,
    *,
    keep: Sequence[str] = (),
    rng: np.random.Generator | None = None,
    flag_range: bool = False,
    notes: Columns | None = None,
) -> Columns:
    """The kept columns, the answers, and then what is noted of each row. An answer keeps its name in a clash."""
    columns, notes = _answers(model, batch.values, rng), dict(notes or {})
    if flag_range:
        notes["outside_range"] = names_outside(model, batch.raw)
    if batch.causes is not None:
        notes["problem"] = np.full(len(batch.table), None, object)
        notes["problem"][list(batch.causes)] = list(batch.causes.values())
    for name, note in notes.items():
        columns[unused(name, " (note)", columns)] = note
    return _kept(batch.table, keep, columns) | columns if keep else columns


def joined(pieces: Iterable[Columns]) -> Columns:
    first, *rest = pieces
    return (
        {name: np.concatenate([piece[name] for piece in (first, *rest)]) for name in first} if rest else first
    )


def _answers(model: Model, values: Floats, rng: np.random.Generator | None) -> Columns:
    columns: Columns = {}
    for target in model.encoding.targets:
        if not target.classes:
            columns[target.name] = values[target.rows[0]]
            continue
        # In the order of the names, so that the order of the members decides neither a tie nor a draw.
        rows, classes = zip(*sorted(zip(target.rows, target.classes, strict=True)), strict=True)
        p = values[list(rows)]
        chosen = (p if rng is None else p.cumsum(axis=0) > rng.random(p.shape[1]) * p.sum(axis=0)).argmax(
            axis=0
        )
        columns[target.name] = np.array([*classes, None], object)[np.where(np.isnan(p[0]), -1, chosen)]
        columns |= {model.graph.names[model.encoding.scored[row]]: values[row] for row in target.rows}
    return columns


def _kept(table: Table, names: Sequence[str], answers: Columns) -> Columns:
    """A column with the name of an answer, as a target's often has, becomes `NAME (given)`."""
    names = [names] if isinstance(names, str) else names
    table.require(names)
    kept: Columns = {}
    for header in dict.fromkeys(table.find(name) or name for name in names):
        kept[unused(header, " (given)", answers | kept)] = table.texts(header)
    return kept


def _generator(seed: int | None) -> np.random.Generator | None:
    return None if seed is None else np.random.default_rng(seed)
