"""A model that answers: for one case, or for rows of any number."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Floats
from netspec.codegen.one_row import OneRow, one_row
from netspec.data.tables import Table, read_table
from netspec.errors import DataError, Place, Problem, listed, quoted, suggest
from netspec.model import rows as spec_rows
from netspec.model.metrics import cutoff
from netspec.model.model import NOT_FINITE, Model
from netspec.model.rows import Rows

Columns = dict[str, NDArray[Any]]

_LIKELY_CALLS = 20
_PART_CELLS = 1 << 20  # few enough to stay in the cache from reading to running
_CELLS = (str, float, int)


class Answer(NamedTuple):
    values: dict[str, float]
    outputs: dict[str, float | str]
    """A number, or a softmax's class."""
    words: dict[str, str]
    """What the values of word inputs, and of yes-or-no outputs, stand for. An empty number is NaN, and "empty"."""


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
            raise DataError(
                Problem('an input with missing = "drop" is empty', "give it a value", place=place)
            )
        return raw[:, 0]

    def answer(self, case: Mapping[str, Any], *, sample: int | None = None) -> Answer:
        """Run one case.

        Parameters
        ----------
        case
            Input or column name to value.
        sample
            A seed. A softmax's class is then drawn from its probabilities.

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
        self.require_weights()
        raw, names = self.case(case), self.graph.names
        values = self.run(raw[:, None])
        scored = values[list(self.encoding.scored)]
        if not np.isfinite(scored).all():
            raise DataError(Problem(self.blame(raw), NOT_FINITE, place=Place("the case")))
        columns = self._columns(scored, _generator(sample))
        outputs = {target.name: columns[target.name].tolist()[0] for target in self.encoding.targets}
        words = {f.name: f.word(values[list(f.features), 0]) for f in self.encoding.fields if f.words}
        words |= {names[node]: "empty" for node in np.flatnonzero(np.isnan(values[: len(raw), 0])).tolist()}
        for target in self.encoding.targets:
            if target.positive:
                yes = outputs[target.name] >= cutoff(target, np.array([target.no]))
                words[target.name] = ("" if yes else "not ") + " or ".join(target.positive)
        return Answer(
            {names[n]: float(values[n, 0]) for n in self.graph.declared_order.tolist()}, outputs, words
        )

    def predict(
        self, rows: Rows, *, keep: Sequence[str] = (), sample: int | None = None, engine: str | None = None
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
        if is_one and engine is None and not keep and (values := self._one_row(rows)) is not None:
            if self._plain_outputs:
                return {name: np.array((values[row],), float) for name, row in self._plain_outputs}
            return self._columns(np.array(values, float)[:, None], _generator(sample))
        chunks = list(self.predict_chunks(rows, keep=keep, sample=sample, engine=engine))
        if len(chunks) == 1:
            return chunks[0]
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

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
        self, rows: Rows, *, keep: Sequence[str] = (), sample: int | None = None, engine: str | None = None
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
        self.require_outputs()
        self.require_weights()
        rng, seen = _generator(sample), 0
        # Rows in memory are seldom a program's only ones, so they sooner repay loading the compiled engine.
        repeats = 1 if isinstance(rows, str | PathLike) else _LIKELY_CALLS
        for piece in spec_rows.stream(self.source, self.encoding, rows):
            seen += len(piece)
            executor = self.executor(seen * repeats, engine)
            for table in piece.parts(max(_PART_CELLS // (self.graph.plan.inputs + 1), 2048)):
                raw = self.encoding.read(table)
                values = self.run_outputs(raw, executor)
                if self.encoding.drops or not np.isfinite(values).all():
                    self._blank_dropped(table, raw, values)
                answers = self._columns(values, rng)
                yield _kept(table, keep, answers) | answers if keep else answers

    def _blank_dropped(self, table: Table, raw: Floats, values: Floats) -> None:
        usable = self.encoding.usable(raw)
        values[:, ~usable] = np.nan
        if (broken := usable & ~np.isfinite(values).all(axis=0)).any():
            row = int(broken.argmax())
            raise DataError(table.problem(row, None, self.blame(raw[:, row]), NOT_FINITE))

    def _columns(self, values: Floats, rng: np.random.Generator | None) -> Columns:
        columns: Columns = {}
        for target in self.encoding.targets:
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
            columns |= {self.graph.names[self.encoding.scored[row]]: values[row] for row in target.rows}
        return columns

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


def _kept(table: Table, names: Sequence[str], answers: Columns) -> Columns:
    """A column with the name of an answer, as a target's often has, becomes `NAME (given)`."""
    names = [names] if isinstance(names, str) else names
    table.require(names)
    kept: Columns = {}
    for header in dict.fromkeys(table.find(name) or name for name in names):
        name = header
        while name in answers or name in kept:
            name += " (given)"
        kept[name] = table.texts(header)
    return kept


def _generator(seed: int | None) -> np.random.Generator | None:
    return None if seed is None else np.random.default_rng(seed)
