"""A compiled spec with its numbers. `Network` adds everything that users do with one."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self, cast, get_args

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.encoding import Encoding
from netspec.data.targets import Target
from netspec.engine import (
    MOST_UNROLLED,
    EngineName,
    Executor,
    Scored,
    can_unroll,
    choose_engine,
    is_compilable,
    pass_work,
)
from netspec.errors import DataError, NetspecError, Problem, SpecError, listed, quoted, suggest
from netspec.graph.compiler import compile_graph
from netspec.graph.edgelist import EdgeList
from netspec.graph.graph import Graph
from netspec.graph.lowering.loops import refuse_long_history
from netspec.graph.origins import Origin, origins
from netspec.model import rows as spec_rows
from netspec.model.binding import bind
from netspec.model.edge_file import read_edges
from netspec.model.failures import first_not_finite, unsettled
from netspec.model.holds import held_nodes
from netspec.model.metrics import Scores, score
from netspec.model.provenance import ROW_KEYS
from netspec.model.splitting import split
from netspec.model.weight_table import WeightTable, read_weight_table
from netspec.sparse import Matrix, PartlySparse, refuse_dense
from netspec.spec.columns import EMPTY_NUMBER
from netspec.spec.limits import HISTORY
from netspec.spec.schema import Spec
from netspec.spec.source import Source

_FORWARD = 0.4  # of a forward and backward pass
_LINEAGE = ("version", "statistics", "ranges", "whole_numbers", "copies", *ROW_KEYS)


class Model:
    """Immutable. Nodes are numbered as in `graph.plan`, and arrays of values are [node, row]."""

    source: Source
    edge_list: EdgeList | None
    stored: WeightTable | None
    graph: Graph
    encoding: Encoding
    given: Floats
    """The hand or trained value of each parameter, else NaN."""
    hand: Floats
    """The value that a person gave each parameter, also if training has moved it since; else NaN."""

    held: Mapping[int, float] = MappingProxyType({})
    """Nodes that are clamped, with their values in the units that the user sees."""

    def __init__(
        self, source: Source, edge_list: EdgeList | None = None, stored: WeightTable | None = None
    ) -> None:
        """`edge_list` and `stored` stand in for the files that [edges] and [trained] name."""
        spec = source.spec
        values = spec.trained.values if spec.trained else None
        if stored is None and values is not None:
            stored = read_weight_table(source.path(values))
        if edge_list is None and spec.edges is not None:
            is_stored = [edges.file for edges in spec.edge_files] == [values]
            edge_list = stored.edge_list() if stored and is_stored else read_edges(source)
        self.source, self.edge_list, self.stored = source, edge_list, stored
        with source.locating():
            self.graph = compile_graph(spec, source.document, edge_list, stored)
            self.encoding = bind(self.graph, stored)
        self.given, self.hand = self.graph.given, self.graph.hand
        self.is_revalued = False
        """Whether the numbers are newer than the source."""
        self._executors: dict[str, Executor] = {}

    def __getstate__(self) -> dict[str, Any]:
        """For copies and pickles: less whatever has been worked out from the numbers."""
        cached = [key for key in vars(self) if isinstance(getattr(type(self), key, None), cached_property)]
        return {key: value for key, value in vars(self).items() if key not in cached} | {"_executors": {}}

    def revalued(
        self,
        given: Floats,
        encoding: Encoding | None = None,
        trained: dict[str, Any] | None = None,
        hand: Floats | None = None,
    ) -> Self:
        """The same wiring with other numbers. Unless a new [trained] table is given, it keeps where they came from."""
        new = copy.copy(self)
        if trained is None:
            trained = {key: v for key, v in self.source.trained.items() if key in _LINEAGE}
        elif "copies" in self.source.trained:  # it goes with the wiring
            trained = {**trained, "copies": self.source.trained["copies"]}
        document = {key: value for key, value in self.source.document.items() if key != "trained"}
        new.source = replace(self.source, document={**document, "trained": trained} if trained else document)
        new.given, new.encoding, new.is_revalued = given, encoding or self.encoding, True
        new.hand = self.hand if hand is None else hand
        return new

    def with_source(self, source: Source) -> Self:
        """The same wiring and numbers, under a source that differs only in how to train."""
        new = copy.copy(self)
        new.source = source
        return new

    def holding(self, hold: Mapping[str, float] | None) -> Self:
        """The same network, with the named nodes clamped whenever it runs."""
        if not hold:
            return self
        new = copy.copy(self)
        new.held = {**self.held, **held_nodes(self.graph, hold)}
        return new

    @cached_property
    def origins(self) -> dict[str, Origin]:
        """Of the nodes that the user did not write, by name."""
        return origins(self.graph, self.source.trained.get("copies", {}))

    @property
    def learned(self) -> Bools:
        """[parameter]: whether its value came from training or from an import."""
        is_default = ~self.graph.parameters.moves() & (self.given == self.graph.declarations.default)
        return np.asarray(~np.isnan(self.given) & (self.given != self.hand) & ~is_default)

    @property
    def beliefs(self) -> Floats:
        """The hand value of each free parameter or NaN, and the value of each fixed one."""
        return np.where(self.graph.parameters.moves(), self.hand, self.values)

    @cached_property
    def statistics(self) -> Floats:
        """[2, input]: the mean and the standard deviation on the training rows, in the data's units; NaN if unknown."""
        scaling, recorded = self.encoding.inputs, self.source.trained.get("statistics", {})
        found = np.where(
            (scaling.center == 0) & (scaling.spread == 1), np.nan, [scaling.center, abs(scaling.spread)]
        )
        for field in self.encoding.fields if recorded else ():
            for column, feature in zip(field.columns, () if field.words else field.features, strict=False):
                found[:, feature] = recorded.get(column, found[:, feature])
        return found

    @property
    def spec(self) -> Spec:
        """As it was compiled; `source.document` has the latest [trained] table."""
        return self.graph.symbols.spec

    @cached_property
    def values(self) -> Floats:
        """What each parameter holds, with defaults filled in. An unset weight is NaN."""
        return self.graph.complete(self.given)

    def require_weights(self) -> None:
        unset = np.flatnonzero(np.isnan(self.values))
        if len(unset):
            hint = "give it a value, or train the network and use the trained spec"
            raise SpecError(
                *self.source.locate_all(list(self.graph.param_problems(unset, "is not set", hint)))
            )

    def require_outputs(self) -> None:
        if not self.encoding.targets:
            problem = Problem("the spec has no outputs", 'name them, as in outputs = ["y"]', ("outputs",))
            raise SpecError(self.source.located(problem))

    def target(self, name: str | None = None) -> Target:
        """The first output, unless one is named."""
        self.require_outputs()
        targets = {target.name: target for target in self.encoding.targets}
        if name is not None and name not in targets:
            raise NetspecError(Problem(f"there is no output {quoted(name)}", suggest(name, targets)))
        return self.encoding.targets[0] if name is None else targets[name]

    @cached_property
    def fitted_encoding(self) -> Encoding:
        """The encoding, with any open scale or fill fitted on the spec's own training rows."""
        encoding = self.encoding
        if encoding.is_fitted:
            return encoding
        if not spec_rows.has_data(self.source):
            waiting = [
                f.name for f in encoding.fields if np.isnan(encoding.inputs.center[list(f.features)]).any()
            ]
            waiting += [f.name for f in encoding.unfitted_fills]
            message = (
                f"the scale or fill of {listed(waiting) or 'an output'} must be fitted, but there is no data"
            )
            hint = 'add [data], or give numbers or scale = "none"'
            raise SpecError(self.source.located(Problem(message, hint, ("inputs", *waiting[:1]))))
        train = spec_rows.usable(encoding, split(self.source, encoding).train)
        with self.source.locating():
            return encoding.fitted(train.matrix, train.targets, train.weight)

    def executor(self, rows: int, engine: str | None = None) -> Executor:
        """The engine for running `rows` rows, loaded with the weights."""
        name = self.engine_name(engine or self.spec.train.engine, Scored())
        name = name or choose_engine(self.graph.plan, Scored(), rows, _FORWARD)
        if name not in self._executors:
            self.require_weights()
            executor = Executor(self.graph.plan, Scored(), name, float, held=self._scaled(self.held))
            executor.weights[:] = self.values
            self._executors[name] = executor
        return self._executors[name]

    def _scaled(self, values: Mapping[int, float]) -> dict[int, float]:
        center, spread = self.scales if values else ((), ())
        return {node: (value - center[node]) / spread[node] for node, value in values.items()}

    @cached_property
    def scales(self) -> Floats:
        """[2, node]: the user sees a node's value times the second, plus the first."""
        encoding, found = self.fitted_encoding, np.repeat([[0.0], [1.0]], self.graph.plan.nodes, axis=1)
        found[:, : self.graph.plan.inputs] = encoding.inputs.center, encoding.inputs.spread
        found[:, list(encoding.scored)] = encoding.outputs.center, encoding.outputs.spread
        return found

    def trajectory(self, raw: Floats, steps: int | None = None) -> Floats:
        """[step, node], from step 0, for one row of unscaled inputs. Generated nodes are NaN."""
        plan, executor = self.graph.plan, self.executor(1, "numpy")
        assert plan.loops
        inputs = self.fitted_encoding.prepare(raw[:, None])[:, 0]
        steps = executor.steps_to_settle(inputs) if steps is None else steps
        refuse_long_history(steps, len(plan.loops.feeds))
        states = executor.trajectory(inputs, steps)
        values = np.full((len(states), plan.nodes), np.nan)
        values[:, : plan.inputs] = self._shown_inputs(raw[:, None], np.arange(plan.inputs)).T
        center, spread = self.scales[:, plan.loops.feeds]
        values[:, plan.loops.feeds] = states * spread + center
        return values

    def engine_name(self, stated: str | None, scored: Scored) -> EngineName | None:
        """The engine that the user insists on, if any."""
        plan, names = self.graph.plan, get_args(EngineName)
        if stated in (None, "auto"):
            return None
        if stated not in names:
            raise SpecError(
                Problem(f"there is no engine {quoted(stated)}", f'use "auto", or one of {listed(names)}')
            )
        fault = ""
        if stated != "numpy" and not is_compilable(plan, scored):
            fault = "registered activations and losses run on numpy only"
        elif stated == "unrolled" and scored.nodes and can_unroll(plan) and pass_work(plan) > MOST_UNROLLED:
            fault = (
                f"this network is too large to unroll: its edges, and 8 for each node, exceed {MOST_UNROLLED}"
            )
        if fault:
            raise SpecError(self.source.located(Problem(fault, 'use engine = "auto"', ("train", "engine"))))
        return cast(EngineName, stated)

    def run(self, raw: Matrix, nodes: Ints | None = None, executor: Executor | None = None) -> Floats:
        """The values of `nodes` (default: all) in the units that the user sees, from unscaled inputs."""
        executor = executor or self.executor(raw.shape[1])
        encoding = self.fitted_encoding
        nodes = np.arange(self.graph.plan.nodes) if nodes is None else np.asarray(nodes, int)
        if isinstance(raw, PartlySparse):
            refuse_dense(len(nodes), raw.shape[1])
        values = executor.run(encoding.prepare(raw), nodes)
        if (is_input := nodes < len(raw)).any():
            values[is_input] = self._shown_inputs(raw, nodes[is_input])
        if not encoding.outputs.is_identity:
            at = np.flatnonzero(np.isin(nodes, encoding.scored))
            center, spread = self.scales[:, nodes[at], None]
            values[at] = values[at] * spread + center
        return values

    def _shown_inputs(self, raw: Matrix, inputs: Ints) -> Floats:
        """As the user sees them: filled or held, and NaN where they stay empty."""
        given = self.fitted_encoding.filled(raw)[inputs]
        shown = np.where(given == EMPTY_NUMBER, np.nan, given)
        for node in self.held.keys() & range(len(raw)):
            shown[inputs == node] = self.held[node]
        return shown

    def run_outputs(self, raw: Matrix, executor: Executor | None = None) -> Floats:
        """[output row, row], in the order of `encoding.scored`."""
        return self.run(raw, np.array(self.encoding.scored, int), executor)

    def blame(self, raw: Floats) -> str:
        """Why one row, [input], has no finite answer."""
        return self.failure(raw)[0]

    def failure(self, raw: Floats) -> tuple[str, str]:
        """As `blame`, and the fix."""
        if loops := self.graph.plan.loops:
            steps = self.trajectory(raw, min(loops.steps, HISTORY // len(loops.feeds)))[:, loops.feeds]
            is_at_fault = loops.tolerance or not np.isfinite(steps[-1]).all()
            if is_at_fault and (found := unsettled(steps, [self.graph.names[n] for n in loops.feeds], loops)):
                return found
        values = self.run(raw[:, None])[:, 0]
        values[: len(raw)][np.isnan(raw)] = 0  # an empty cell is not to blame
        return first_not_finite(self.graph, values, self.encoding.scored)

    def require_settled(self, *parts: Dataset) -> None:
        """With loops, a row that has no answer is an error, and is not to be passed over."""
        for data in parts if self.graph.plan.loops else ():
            self._require_answers(data, self.run_outputs(data.matrix))

    def _require_answers(self, data: Dataset, predicted: Floats) -> None:
        if not (finite := np.isfinite(predicted).all(axis=0)).all():
            at = int(finite.argmin())
            raise DataError(data.problem(at, None, *self.failure(data.take([at]).inputs[:, 0])))

    def scores(self, data: Dataset, *, strict: bool = True, engine: str | None = None) -> dict[str, Scores]:
        """Each output's metrics. If `strict`, a row with no finite answer is an error."""
        given, data = len(data), spec_rows.usable(self.encoding, data)
        dropped = {"dropped": given - len(data)} if given > len(data) else {}
        predicted = self.run_outputs(data.matrix, self.executor(len(data), engine))
        if strict:
            self._require_answers(data, predicted)
        inputs: Any = data.matrix
        if any(target.exposure is not None for target in self.encoding.targets):
            inputs = self.fitted_encoding.filled(data.matrix)
        return {
            target.name: score(target, predicted, data.targets, data.weight, target.exposures(inputs))
            | dropped
            | ({"unlabelled": count} if (count := target.unlabelled(data.targets)) else {})
            for target in self.encoding.targets
        }
