"""The network that users hold."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from netspec.data.dataset import Dataset
from netspec.data.split import Splits
from netspec.errors import DataError, NetspecError, Place, Problem, quoted
from netspec.files import refuse_input
from netspec.model import costs, interchange, picture, provenance, saving, splitting
from netspec.model import rows as spec_rows
from netspec.model.metrics import Scores
from netspec.model.rows import Rows
from netspec.model.to_spec import to_spec
from netspec.model.views import Gradient, PerNode, Weights
from netspec.network.predictor import Predictor
from netspec.optim.objective import value_and_gradient
from netspec.optim.settings import has_trained_jumps, resolve
from netspec.optim.stages import Progress
from netspec.spec.source import Changes, Layer, plain
from netspec.training import warm_start
from netspec.training.fit import Fit, fit
from netspec.training.staging import stated_settings

if TYPE_CHECKING:
    from renderer import Diagram

StrPath = str | PathLike[str]


class Network(Predictor):
    """A compiled spec. It never changes: training and overlays give new networks."""

    def __repr__(self) -> str:
        plan = self.graph.plan
        return f"<Network {quoted(self.spec.name or self.source.name)}: {plan.nodes:,} nodes, {plan.edges:,} edges>"

    @property
    def weights(self) -> Weights:
        return Weights(self.graph, self.values)

    @property
    def biases(self) -> PerNode:
        return PerNode(self.graph, self.values, "bias")

    @property
    def widths(self) -> PerNode:
        return PerNode(self.graph, self.values, "width")

    @property
    def op_parameters(self) -> dict[str, PerNode]:
        """Each parameter that an op declares, such as "width", by node."""
        return {name: PerNode(self.graph, self.values, name) for name in self.graph.plan.op_parameters}

    def with_values(
        self,
        weights: Mapping[tuple[str, str], float] | None = None,
        biases: Mapping[str, float] | None = None,
        widths: Mapping[str, float] | None = None,
    ) -> Self:
        """A copy with some numbers replaced, and the same scales. A tie changes as a whole.

        They are hand values, unless the network is trained: that one keeps the objective that it had.
        """
        given, parameters = self.given.copy(), self.graph.parameters
        ties = dict(
            zip(parameters.follower, zip(parameters.leader, parameters.sign, strict=True), strict=True)
        )
        changes = [(self.weights.param(key), value) for key, value in (weights or {}).items()]
        for view, named in ((self.biases, biases), (self.widths, widths)):
            changes += [(view.param(name), value) for name, value in (named or {}).items()]
        for param, value in changes:
            low, high = (
                (1, 1)
                if self.graph.declarations.unit[param]
                else (parameters.lower[param], parameters.upper[param])
            )
            if not (np.isfinite(value) and low <= value <= high):
                message = f"{self.graph.describe(param)} cannot be {value:g}"
                raise NetspecError(Problem(message, f"the spec keeps it within [{low:g}, {high:g}]"))
            leader, sign = ties.get(param, (param, 1))
            given[leader] = sign * value
        given[parameters.follower] = parameters.sign * given[parameters.leader]
        return self.revalued(given, hand=self.hand if provenance.is_trained(self.source.trained) else given)

    def overlay(self, changes: Changes = (), *, variant: str | None = None, tables: Any = None) -> Self:
        """A copy with a variant, then `tables` (a dict shaped like a spec), then dotted `changes` laid over it."""
        source, stored = to_spec(self) if self.is_revalued else (self.source, self.stored)
        before = source.document
        source = source.with_variant(variant) if variant is not None else source
        source = source.overlaid(Layer(plain(tables), None, "overlay")) if tables else source
        source = source.with_changes(changes)
        same_edges = not self.is_revalued and source.document.get("edges") == before.get("edges")
        return type(self)(source, self.edge_list if same_edges else None, stored)

    def split(self, rows: Rows = None) -> Splits:
        """The spec's own rows on their splits; or the given rows, all for training."""
        self.require_outputs()
        if rows is None:
            return splitting.split(self.source, self.encoding)
        return Splits.only(self.dataset(rows, complete=True))

    def dataset(self, rows: Rows, *, complete: bool = False) -> Dataset:
        """The given rows as numbers. To be `complete`, as for training, they need any `row_weight` column too."""
        table = spec_rows.read(self.source, self.encoding, rows)
        return spec_rows.dataset(self.source, self.encoding, table, complete=complete)

    def evaluate(self, rows: Rows = None) -> dict[str, dict[str, Scores]]:
        """Side to output name to metrics: for each side of the spec's own rows, or "all" of the given ones."""
        self.require_outputs()
        self.require_weights()
        if rows is None:
            return {side: self.scores(data) for side, data in self.split().named().items() if len(data)}
        return {"all": self.scores(self.dataset(rows))}

    def gradient(self, rows: Rows = None, **settings: Any) -> tuple[float, Gradient]:
        """J and its gradient on the rows (default: the training rows). `settings` are keys of [train]."""
        self.require_outputs()
        self.require_weights()
        graph, encoding = self.graph, self.encoding
        data = spec_rows.usable(encoding, self.split().train if rows is None else self.dataset(rows))
        if not data.weight.sum():
            raise DataError(Problem("there are no rows", place=Place(data.table.origin)))
        with self.source.locating():
            own = encoding.is_fitted or spec_rows.has_data(self.source)
            encoding = (
                self.fitted_encoding if own else encoding.fitted(data.inputs, data.targets, data.weight)
            )
            examples = costs.examples(graph, encoding, data)
        stated = stated_settings(self.source.with_settings(settings).spec.train)
        self.engine_name(stated.get("engine"), examples.scored)
        moving = graph.parameters.moves() & graph.upstream(examples.scored.nodes)[graph.plan.owner]
        jumps = has_trained_jumps(graph.plan, moving)
        decay = resolve(stated, graph.plan, examples, jumps=jumps).decay
        once = {**stated, "optimizer": "lbfgs", "epochs": 0, "restarts": 1, "decay": decay}
        resolved = resolve(once, graph.plan, examples, jumps=jumps)
        value, derivatives = value_and_gradient(
            graph.plan, graph.parameters, moving, self.beliefs, examples, resolved, self.values
        )
        return value, Gradient(graph, derivatives)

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
        net = self if start_from is None else warm_start.start_from(self, start_from)
        path = None if checkpoint is None else Path(checkpoint)
        return fit(
            net,
            net.split(rows),
            settings,
            progress=progress,
            interrupt=interrupt,
            checkpoint=path,
            threads=threads,
        )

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
        if case is not None and len(case):
            picture.show_case(graph, self, self.case(case))
        if since is not None:
            picture.show_change(graph, self, since)
            options.setdefault("view", "change")
        return picture.diagram(graph, **options)

    def draw(self, path: StrPath, case: Mapping[str, Any] | None = None, **options: Any) -> "Diagram":
        """Write the `diagram` as svg, png, pdf or dot, by the path's extension."""
        refuse_input(Path(path), self.source.named_files())
        diagram = self.diagram(case, **options)
        picture.write(diagram, Path(path))
        return diagram

    def _repr_svg_(self) -> str:
        return self.diagram().render("svg").decode()
