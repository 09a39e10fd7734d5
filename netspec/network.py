"""The network that users hold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from netspec import bind, growing, interchange, picture, saving
from netspec import rows as spec_rows
from netspec.arrays import Floats
from netspec.data.split import Sides
from netspec.data.tables import Table, read_table
from netspec.errors import DataError, NetspecError, Place, Problem, listed, quoted, suggest
from netspec.fit import Fit, fit, stated_settings
from netspec.model import NOT_FINITE, Model
from netspec.one_row import OneRow, one_row
from netspec.rows import Rows
from netspec.settle import settle
from netspec.spec.source import Changes, Layer, plain
from netspec.training.metrics import Scores, cutoff
from netspec.training.objective import Objective
from netspec.training.settings import resolve
from netspec.training.stages import Progress
from netspec.views import Gradient, PerNode, Weights

if TYPE_CHECKING:
    from renderer import Diagram

Columns = dict[str, NDArray[Any]]
StrPath = str | PathLike[str]

_LIKELY_CALLS = 20
_PART_CELLS = 1 << 20  # few enough to stay in the cache from reading to running
_CELLS = (str, float, int)


class Answer(NamedTuple):
    values: dict[str, float]
    outputs: dict[str, float | str]
    """A number, or a softmax's class."""
    words: dict[str, str]
    """What the values of word inputs, and of yes-or-no outputs, stand for."""


class Network(Model):
    """A compiled spec. It never changes: training and overlays give new networks."""

    def __repr__(self) -> str:
        plan = self.graph.plan
        return f"<Network {quoted(self.spec.name or self.source.name)}: {plan.nodes:,} nodes, {plan.edges:,} edges>"

    @property
    def weights(self) -> Weights:
        return Weights(self.graph, self.values)

    @property
    def biases(self) -> PerNode:
        return PerNode(self.graph, self.values, self.graph.plan.bias_at)

    @property
    def widths(self) -> PerNode:
        return PerNode(self.graph, self.values, self.graph.plan.width_at)

    def with_values(
        self,
        weights: Mapping[tuple[str, str], float] | None = None,
        biases: Mapping[str, float] | None = None,
        widths: Mapping[str, float] | None = None,
    ) -> Self:
        """A copy with some numbers replaced. Scales stay as they are, and a tie changes as a whole."""
        given, parameters = self.given.copy(), self.graph.parameters
        ties = dict(
            zip(parameters.follower, zip(parameters.leader, parameters.sign, strict=True), strict=True)
        )
        changes = [(self.weights.slot(key), value) for key, value in (weights or {}).items()]
        for view, values in ((self.biases, biases), (self.widths, widths)):
            changes += [(view.slot(name), value) for name, value in (values or {}).items()]
        for slot, value in changes:
            low, high = (
                (1, 1) if self.graph.slots.unit[slot] else (parameters.lower[slot], parameters.upper[slot])
            )
            if not (np.isfinite(value) and low <= value <= high):
                message = f"{self.graph.describe(slot)} cannot be {value:g}"
                raise NetspecError(Problem(message, f"the spec keeps it within [{low:g}, {high:g}]"))
            leader, sign = ties.get(slot, (slot, 1))
            given[leader] = sign * value
        given[parameters.follower] = parameters.sign * given[parameters.leader]
        return self.revalued(given)

    def overlay(self, changes: Changes = (), *, variant: str | None = None, tables: Any = None) -> Self:
        """A copy with a variant, then `tables` (a dict shaped like a spec), then dotted `changes` laid over it."""
        source, stored = settle(self) if self.is_revalued else (self.source, self.stored)
        before = source.document
        source = source.with_variant(variant) if variant is not None else source
        source = source.overlaid(Layer(plain(tables), None, "overlay")) if tables else source
        source = source.with_changes(changes)
        same_edges = not self.is_revalued and source.document.get("edges") == before.get("edges")
        return type(self)(source, self.edge_list if same_edges else None, stored)

    def case(self, values: Mapping[str, Any]) -> Floats:
        """One case as unscaled inputs, [input]. Keys are the names of inputs, or of their columns."""
        encoding = self.encoding
        columns = {column: column for column in encoding.input_columns}
        for field in encoding.fields:
            names = [field.name] if len(field.columns) == 1 else [self.graph.names[f] for f in field.features]
            columns |= zip(names, field.columns, strict=True)
        place = Place("the case")
        if unknown := [name for name in values if name not in columns]:
            raise DataError(
                *(
                    Problem(f"there is no input {quoted(n)}", suggest(n, columns), place=place)
                    for n in unknown
                )
            )
        cells = {columns[name]: [value] for name, value in values.items()}
        absent = [f for f in encoding.fields if not cells.keys() >= set(f.columns)]
        if needed := [field.name for field in absent if field.missing in ("error", "drop")]:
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
        """Every node's value for one case, and each output's verdict."""
        raw, names = self.case(case), self.graph.names
        values = self.run(raw[:, None])
        scored = values[list(self.encoding.scored)]
        if not np.isfinite(scored).all():
            raise DataError(Problem(self.blame(raw), NOT_FINITE, place=Place("the case")))
        columns = self._columns(scored, _generator(sample))
        outputs = {target.name: columns[target.name].tolist()[0] for target in self.encoding.targets}
        words = {f.name: f.word(values[list(f.features), 0]) for f in self.encoding.fields if f.words}
        for target in self.encoding.targets:
            if target.positive:
                yes = outputs[target.name] >= cutoff(target, np.array([target.no]))
                words[target.name] = ("" if yes else "not ") + " or ".join(target.positive)
        return Answer(
            {names[n]: float(values[n, 0]) for n in self.graph.declared_order.tolist()}, outputs, words
        )

    def predict(self, rows: Rows, *, sample: int | None = None, engine: str | None = None) -> Columns:
        """Each output's column, in the data's units; NaN or None where a row is dropped.

        A softmax gives the chosen class, then `NAME[class]` probabilities. With `sample`, a seed, the class is
        drawn from them instead.
        """
        is_one = type(rows) is dict and isinstance(next(iter(rows.values()), None), _CELLS)
        if is_one and engine is None and (values := self._one_row(rows)) is not None:
            if self._plain_outputs:
                return {name: np.array((values[row],), float) for name, row in self._plain_outputs}
            return self._columns(np.array(values, float)[:, None], _generator(sample))
        chunks = list(self.predict_chunks(rows, sample=sample, engine=engine))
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
        self, rows: Rows, *, sample: int | None = None, engine: str | None = None
    ) -> Iterator[Columns]:
        """As `predict`, a piece at a time, in bounded memory."""
        self.require_outputs()
        self.require_weights()
        rng, seen = _generator(sample), 0
        # Rows in memory are seldom a program's only ones, so they sooner repay loading the compiled engine.
        repeats = 1 if isinstance(rows, str | PathLike) else _LIKELY_CALLS
        for piece in spec_rows.stream(self.source, self.encoding, rows):
            seen += len(piece)
            machine = self.machine(seen * repeats, engine)
            for table in piece.parts(max(_PART_CELLS // (self.graph.plan.inputs + 1), 2048)):
                raw = self.encoding.read(table)
                values = self.run_outputs(raw, machine)
                if self.encoding.drops or not np.isfinite(values).all():
                    self._blank_dropped(table, raw, values)
                yield self._columns(values, rng)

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
        """Every node's value. Inputs and outputs are in the data's units; a level shows as its number."""
        raw = self.encoding.read(spec_rows.read(self.source, self.encoding, rows))
        order = self.graph.declared_order
        values = self.run(raw, order, self.machine(raw.shape[1], engine))
        values[:, ~self.encoding.usable(raw)] = np.nan
        return {self.graph.names[node]: row for node, row in zip(order.tolist(), values, strict=True)}

    def split(self, rows: Rows = None) -> Sides:
        """The spec's own rows on their sides; or the given rows, all for training."""
        self.require_outputs()
        if rows is None:
            return spec_rows.split(self.source, self.encoding)
        table = spec_rows.read(self.source, self.encoding, rows)
        return Sides.only(spec_rows.dataset(self.source, self.encoding, table, complete=True))

    def evaluate(self, rows: Rows = None) -> dict[str, dict[str, Scores]]:
        """Side to output name to metrics: for each side of the spec's own rows, or "all" of the given ones."""
        self.require_outputs()
        self.require_weights()
        if rows is None:
            return {side: self.scores(data) for side, data in self.split()._asdict().items() if len(data)}
        table = spec_rows.read(self.source, self.encoding, rows)
        return {"all": self.scores(spec_rows.dataset(self.source, self.encoding, table, complete=False))}

    def gradient(self, rows: Rows = None, **settings: Any) -> tuple[float, Gradient]:
        """J and its gradient on the rows (default: the training rows). `settings` are keys of [train]."""
        self.require_outputs()
        self.require_weights()
        graph, encoding = self.graph, self.encoding
        if rows is None:
            data = self.split().train
        else:
            data = spec_rows.dataset(
                self.source, encoding, spec_rows.read(self.source, encoding, rows), complete=False
            )
        data = spec_rows.usable(encoding, data)
        if not data.weight.sum():
            raise DataError(Problem("there are no rows", place=Place(data.table.origin)))
        with self.source.locating():
            own = encoding.is_fitted or spec_rows.has_data(self.source)
            encoding = (
                self.fitted_encoding if own else encoding.fitted(data.inputs, data.targets, data.weight)
            )
            examples = bind.examples(graph, encoding, data)
        stated = stated_settings(self.source.with_settings(settings).spec.train)
        self.engine_name(stated.get("engine"), examples.scored)
        once = {**stated, "optimizer": "lbfgs", "epochs": 0, "restarts": 1}
        resolved = resolve(once, graph.plan, examples)
        objective = Objective(graph.plan, graph.parameters, examples, resolved, self.values)
        value, slopes, parameters = objective.measure(), objective.gradient.astype(float), graph.parameters
        slopes[parameters.follower] = parameters.sign * slopes[parameters.leader]
        return value, Gradient(graph, slopes)

    def train(
        self,
        rows: Rows = None,
        *,
        start_from: "Network | None" = None,
        progress: Callable[[Progress], None] | None = None,
        interrupt: Event | None = None,
        checkpoint: StrPath | None = None,
        threads: int | None = None,
        **settings: Any,
    ) -> "Fit[Self]":
        """Train on the spec's own rows, split as it says, or on all of the given `rows`.

        `settings` are keys of [train]. Ctrl-C, or setting `interrupt`, ends training with the best weights so
        far. With a `checkpoint` file, the same call later goes on from there.
        """
        net = self
        if start_from is not None:
            columns = growing.split_columns(start_from)
            if (
                rows is None
                and self.spec.data.split_by is None
                and set(columns) != set(growing.split_columns(self))
            ):
                # Other inputs would draw other test rows, some of which the start was trained on.
                table = spec_rows.own_table(self.source, self.encoding)
                net = self.overlay({"data.split_by": columns}) if all(map(table.find, columns)) else self
            net = growing.start_from(net, start_from)
        path = None if checkpoint is None else Path(checkpoint)
        sides = net.split(rows)
        done = fit(
            net, sides, settings, progress=progress, interrupt=interrupt, checkpoint=path, threads=threads
        )
        return replace(done, problems=[*done.problems, *spec_rows.doubts(net.source, net.encoding, sides)])

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the spec with its numbers. Unless forced, it replaces only a spec just as netspec saved it."""
        saving.save(self, Path(path), force=force)

    def to_networkx(self) -> Any:
        return interchange.to_networkx(self)

    def diagram(
        self, case: Mapping[str, Any] | None = None, *, since: "Network | None" = None, **options: Any
    ) -> "Diagram":
        """With a `case`, its values flow through it; `since` shows the change from that network's numbers.

        `options` are those of `renderer.Options`.
        """
        graph = picture.to_networkx(self)
        if case:
            picture.show_case(graph, self, self.case(case))
        if since is not None:
            picture.show_change(graph, since)
            options.setdefault("view", "change")
        return picture.diagram(graph, **options)

    def draw(self, path: StrPath, case: Mapping[str, Any] | None = None, **options: Any) -> "Diagram":
        """Write the `diagram` as svg, png, pdf or dot, by the path's extension."""
        saving.refuse_input(Path(path), self.source.named_files())
        diagram = self.diagram(case, **options)
        picture.write(diagram, Path(path))
        return diagram

    def _repr_svg_(self) -> str:
        return self.diagram().render("svg").decode()


def _generator(seed: int | None) -> np.random.Generator | None:
    return None if seed is None else np.random.default_rng(seed)
