"""The network that users hold."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from netspec.data.dataset import Dataset
from netspec.data.split import Splits
from netspec.errors import DataError, NetspecError, Place, Problem, count, quoted
from netspec.files import refuse_input
from netspec.model import costs, evaluation, interchange, picture, provenance, saving, splitting
from netspec.model import rows as spec_rows
from netspec.model.metrics import Scores
from netspec.model.rows import Rows
from netspec.model.to_spec import to_spec
from netspec.model.views import Gradient, NamedParameters, PerNode, Weights
from netspec.network.predictor import Held, Predictor
from netspec.network.trajectories import Trajectory, follow
from netspec.optim.objective import value_and_gradient
from netspec.optim.settings import has_trained_jumps, resolve
from netspec.optim.stages import Progress
from netspec.spec.source import Changes, Layer, plain
from netspec.training import warm_start
from netspec.training.fit import Fit, fit, renumbered
from netspec.training.staging import stated_settings
from netspec.training.uncertainty import Uncertainty

if TYPE_CHECKING:
    from renderer import Diagram

StrPath = str | PathLike[str]


class Network(Predictor):
    """A compiled spec. It never changes: training and overlays give new networks.

    Get one from `load`, `loads` or `from_dict`.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> trained = net.train(restarts=1).network
    >>> net.weights["maint", "costly"] == trained.weights["maint", "costly"]
    False
    """

    def __repr__(self) -> str:
        sizes = f"{count(self.graph.node_count, 'node')}, {count(self.graph.edge_count, 'edge')}"
        return f"<Network {quoted(self.spec.name or self.source.name)}: {sizes}>"

    @property
    def weights(self) -> Weights:
        """The weights, by `[source, target]`. An unset weight is NaN.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.weights["maint", "costly"]
        3.0
        """
        return Weights(self.graph, self.values)

    @property
    def parameters(self) -> NamedParameters:
        """The spec's [parameters], by name.

        Examples
        --------
        >>> import netspec
        >>> spec = {"inputs": ["x"], "parameters": {"k": 2}, "nodes": {"y": {"formula": "k * x"}}}
        >>> netspec.from_dict(spec).parameters["k"]
        2.0
        """
        return NamedParameters(self.graph, self.values)

    @property
    def biases(self) -> PerNode:
        """The biases, by node. A threshold of t is a bias of -t.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.biases["costly"]
        -3.0
        """
        return PerNode(self.graph, self.values, "bias")

    @property
    def widths(self) -> PerNode:
        """The widths of `distance` nodes, by node.

        Examples
        --------
        >>> net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": {"from": ["x"], "combine": "distance"}}})
        >>> net.widths["y"]
        1.0
        """
        return PerNode(self.graph, self.values, "width")

    @property
    def op_parameters(self) -> dict[str, PerNode]:
        """Each parameter that an op declares, such as "width", by node.

        Examples
        --------
        >>> net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": {"from": ["x"], "combine": "distance"}}})
        >>> net.op_parameters["width"]["y"]
        1.0
        """
        return {name: PerNode(self.graph, self.values, name) for name in self.graph.plan.op_parameters}

    def with_values(
        self,
        weights: Mapping[tuple[str, str], float] | None = None,
        biases: Mapping[str, float] | None = None,
        widths: Mapping[str, float] | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> Self:
        """Copy the network with some numbers replaced, and the same scales.

        A tie changes as a whole. The new numbers are hand values (those that decay shrinks toward), unless
        the network is trained: that one keeps the objective that it had.

        Parameters
        ----------
        weights
            `(source, target)` to value.
        biases
            Node to value.
        widths
            Node to value.
        parameters
            The name of one of the spec's [parameters] to its value.

        Returns
        -------
        Network

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.with_values({("maint", "costly"): 1}).weights["maint", "costly"]
        1.0
        """
        given, constraints = self.given.copy(), self.graph.parameters
        ties = dict(
            zip(constraints.follower, zip(constraints.leader, constraints.sign, strict=True), strict=True)
        )
        changes = [(self.weights.param(key), value) for key, value in (weights or {}).items()]
        for view, named in ((self.biases, biases), (self.widths, widths), (self.parameters, parameters)):
            changes += [(view.param(name), value) for name, value in (named or {}).items()]
        for param, value in changes:
            low, high = (
                (1, 1)
                if self.graph.declarations.unit[param]
                else (constraints.lower[param], constraints.upper[param])
            )
            if not (np.isfinite(value) and low <= value <= high):
                message = f"{self.graph.describe(param)} cannot be {value:g}"
                raise NetspecError(Problem(message, f"the spec keeps it within [{low:g}, {high:g}]"))
            leader, sign = ties.get(param, (param, 1))
            given[leader] = sign * value
        constraints.apply_ties(given)
        return self.revalued(given, hand=self.hand if provenance.is_trained(self.source.trained) else given)

    def overlay(self, changes: Changes = (), *, variant: str | None = None, tables: Any = None) -> Self:
        """Copy the network with changes to its spec: `variant`, then `tables`, then `changes`.

        Parameters
        ----------
        changes
            Dotted keys to values.
        variant
            The `[variants.NAME]` table to apply.
        tables
            A dict shaped like a spec.

        Returns
        -------
        Network

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.overlay({"nodes.costly.threshold": 5}).biases["costly"]
        -5.0
        """
        source, stored = to_spec(self) if self.is_revalued else (self.source, self.stored)
        before = source.document
        source = source.with_variant(variant) if variant is not None else source
        source = source.overlaid(Layer(plain(tables), None, "overlay")) if tables else source
        source = source.with_changes(changes)
        same_edges = not self.is_revalued and source.document.get("edges") == before.get("edges")
        return type(self)(source, self.edge_list if same_edges else None, stored)

    def simulate(
        self, case: Mapping[str, Any] | None = None, steps: int | None = None, *, hold: Held = None
    ) -> Trajectory:
        """Follow one case step by step. Without [loops], its signal passes one edge in each step.

        Parameters
        ----------
        case
            Input or column name to value.
        steps
            How many to take. Default: until it has settled, or as many as [loops] allows.
        hold
            Node name to a value at which it is clamped.

        Returns
        -------
        Trajectory
            Node name to array, from step 0. It also says whether the network `is_settled`.

        Examples
        --------
        >>> net = netspec.from_dict({"inputs": ["u"], "nodes": {"x": {"formula": "u + x / 2"}}, "loops": {}})
        >>> net.simulate({"u": 1}, steps=3)["x"].tolist()
        [0.0, 1.0, 1.5, 1.75]
        """
        self.require_weights()
        loops = {"steps": max(self.graph.plan.depth, 1) + 1, "tolerance": 1e-300}
        net = self if self.spec.loops else self.overlay(tables={"loops": loops})
        return follow(net.holding(hold), net.case(case or {}), steps)

    def split(self, rows: Rows = None) -> Splits:
        """Divide the spec's rows into training, validation and test rows.

        Parameters
        ----------
        rows
            In place of the spec's own. They are all training rows.

        Returns
        -------
        Splits
            The datasets `train`, `validation` and `test`.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> len(net.split().train)
        575
        """
        self.require_outputs()
        if rows is None:
            return splitting.split(self.source, self.encoding)
        return Splits.only(self.dataset(rows, complete=True))

    def dataset(self, rows: Rows, *, complete: bool = False) -> Dataset:
        """Encode rows as numbers.

        Parameters
        ----------
        rows
            A path, a DataFrame, a dict of columns or a list of dicts.
        complete
            Also require the `row_weight` column, as training does.

        Returns
        -------
        Dataset

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> len(net.dataset("car.csv"))
        1728
        """
        table = spec_rows.read(self.source, self.encoding, rows)
        return spec_rows.dataset(self.source, self.encoding, table, complete=complete)

    def evaluate(
        self, rows: Rows = None, *, by: str | None = None, intervals: bool = False
    ) -> dict[str, dict[str, Scores]]:
        """Score the network.

        Parameters
        ----------
        rows
            Rows to score, as the one split "all". Default: each split of the spec's own rows.
        by
            A column. The metrics of each of its subgroups are added under "by".
        intervals
            Add "intervals" to the splits "test" and "all": metric to its 95% confidence interval.

        Returns
        -------
        dict
            Split to output name to metrics.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.evaluate()["test"]["reject"]["accuracy"] > 0.7
        True
        """
        self.require_outputs()
        self.require_weights()
        if rows is None:
            splits = {split: data for split, data in self.split().named().items() if len(data)}
        else:
            data = self.dataset(rows)
            splits = {"all": evaluation.with_groups(self, data) if intervals else data}
        return evaluation.evaluate(self, splits, by, intervals=intervals)

    def with_cutoff(
        self, false_positive: float, false_negative: float, rows: Rows = None, *, output: str | None = None
    ) -> Self:
        """Copy the network with the cutoff at which its mistakes on the training rows cost least.

        Parameters
        ----------
        false_positive
            The cost of answering yes where the truth is no.
        false_negative
            The cost of answering no where the truth is yes.
        rows
            To choose it on. Default: the training rows.
        output
            Default: the first.

        Returns
        -------
        Network

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.with_cutoff(false_positive=1, false_negative=5).spec.outputs["reject"].cutoff < 0.5
        True
        """
        self.require_weights()
        target = self.target(output)
        if target.name != target.key[-1]:
            message = f"{quoted(target.name)} shares its cutoff with the rest of its group"
            raise NetspecError(Problem(message, "name each member under [outputs]"))
        train = self.split().train if rows is None else self.dataset(rows)
        cutoff = evaluation.cheapest_cutoff(self, target, train, false_positive, false_negative)
        return self.overlay(tables={"outputs": {target.name: {"cutoff": cutoff}}})

    def uncertainty(
        self, rows: Rows = None, *, level: float = 0.95, robust: bool | None = None
    ) -> Uncertainty:
        """Compute confidence intervals for the trained weights and curves, and for predictions.

        Parameters
        ----------
        rows
            Those that were given to `train`, if any were. Default: the spec's training rows.
        level
            The share of intervals that should hold the truth.
        robust
            Whether to measure the noise from the residuals, by the sandwich estimator. Default: only with
            `data.group`, with many copies of rows, or for counts that vary more than Poisson counts do.

        Returns
        -------
        Uncertainty
            With `weights`, `biases`, `parameters`, `effects`, `predict(rows)` and `notes`.

        Examples
        --------
        >>> nodes = {"y": {"from": "x", "activation": "linear"}}
        >>> rows = {"x": [0, 1, 2, 3, 4], "y": [0.1, 0.9, 2.2, 2.8, 4.1]}
        >>> net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": "y"}).train(rows).network
        >>> round(net.uncertainty(rows).weights["x", "y"].stderr, 2)
        0.06
        """
        self.require_outputs()
        self.require_weights()
        if "data_hash" not in self.source.trained:
            message = "intervals need a network that netspec has trained on one set of rows"
            raise NetspecError(Problem(message, "train the spec that you wrote, and use the trained spec"))
        if rows is None and not spec_rows.has_data(self.source):
            raise NetspecError(
                Problem("intervals need the training rows", "pass those that `train` was given")
            )
        splits = self.split(rows)
        seen = splits.train.joined(splits.validation)
        if not (
            splits.is_as_trained if rows is None else provenance.is_trained_on(self.source.trained, seen)
        ):
            message = "these are not the rows that the network was trained on, which intervals need"
            raise DataError(Problem(message, "train it again", place=Place(seen.table.origin)))
        return Uncertainty(
            self, splits.train if rows is None else evaluation.with_groups(self, seen), level, robust
        )

    def gradient(self, rows: Rows = None, **settings: Any) -> tuple[float, Gradient]:
        """Compute the training objective J and its gradient.

        Parameters
        ----------
        rows
            Default: the training rows.
        **settings
            Keys of `[train]`.

        Returns
        -------
        tuple[float, Gradient]
            J, and its derivatives as `weights`, `biases`, `widths` and `parameters`.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> objective, gradient = net.gradient(decay=0)
        >>> gradient.weights["unsafe", "reject"] != 0
        True
        """
        self.require_outputs()
        self.require_weights()
        graph, encoding = self.graph, self.encoding
        data = spec_rows.usable(encoding, self.split().train if rows is None else self.dataset(rows))
        if not data.weight.sum():
            raise DataError(Problem("there are no rows", place=Place(data.table.origin)))
        with self.source.locating():
            own = encoding.is_fitted or spec_rows.has_data(self.source)
            encoding = (
                self.fitted_encoding if own else encoding.fitted(data.matrix, data.targets, data.weight)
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
        intervals: bool = False,
        **settings: Any,
    ) -> "Fit[Self]":
        """Train a copy of the network.

        Parameters
        ----------
        rows
            Rows to train on, all of them. Default: the spec's own, split as it says.
        start_from
            A network whose numbers and scales are the starting point, matched by name.
        progress
            Called as training goes on, perhaps from several threads.
        interrupt
            Setting it, like Ctrl-C, ends training with the best weights so far.
        checkpoint
            A file from which the same call resumes after an interruption.
        threads
            The most threads to use.
        intervals
            Add "intervals" to the test metrics, as `evaluate` does.
        **settings
            Keys of `[train]`, such as `optimizer`, `epochs` and `decay`.

        Returns
        -------
        Fit
            The trained `network`, with its `metrics`, `history` and `problems`.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.train(restarts=1).metrics["test"]["reject"]["accuracy"] > 0.9
        True
        """
        net = self if start_from is None else warm_start.start_from(self, start_from)
        path = None if checkpoint is None else Path(checkpoint)
        splits = net.split(rows)
        done = fit(
            net,
            splits,
            settings,
            progress=progress,
            interrupt=interrupt,
            checkpoint=path,
            threads=threads,
            may_repeat=True,
        )
        if intervals and "test" in done.metrics and done.stop != "diverged":
            test = renumbered(splits.test, net, done.network)
            evaluation.add_intervals(done.metrics["test"], done.network, test)
        return done

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the spec with its numbers.

        Parameters
        ----------
        path
            The TOML file to write.
        force
            Replace any file there. Otherwise only a spec that netspec saved, unedited, is replaced.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.save("copy.toml")
        """
        saving.save(self, Path(path), force=force)

    def to_networkx(self) -> Any:
        """Convert to a graph that `from_networkx` reads back.

        Returns
        -------
        networkx.DiGraph

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> net.to_networkx().edges["maint", "costly"]["weight"]
        3.0
        """
        return interchange.to_networkx(self)

    def diagram(
        self,
        case: Mapping[str, Any] | None = None,
        *,
        since: "Network | None" = None,
        hold: Held = None,
        **options: Any,
    ) -> "Diagram":
        """Lay the network out as a diagram.

        Parameters
        ----------
        case
            Input to value. The diagram shows the values of that case.
        since
            A network whose numbers to show the change from.
        hold
            Node name to a value at which it is clamped.
        **options
            Those of `renderer.Options`, such as `view`, `theme`, `around` and `top`.

        Returns
        -------
        Diagram
            It shows itself in a notebook; `render(format)` gives bytes.

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> b"<svg" in net.diagram(top=4).render("svg")
        True
        """
        net, case = self.holding(hold), {} if case is None else case
        graph = picture.to_networkx(net)
        if len(case) or hold or (options.get("view") == "case" and not self.spec.inputs):
            if self.spec.loops:
                net.answer(case)  # which refuses a state that has not settled
            picture.show_case(graph, net, self.case(case))
        if since is not None:
            picture.show_change(graph, self, since)
            options.setdefault("view", "change")
        return picture.diagram(graph, **options)

    def draw(self, path: StrPath, case: Mapping[str, Any] | None = None, **options: Any) -> "Diagram":
        """Write the diagram to a file.

        Parameters
        ----------
        path
            Its extension picks the format: svg, png, pdf or dot.
        case
            As for `diagram`.
        **options
            As for `diagram`.

        Returns
        -------
        Diagram

        Examples
        --------
        >>> net = netspec.load(netspec.new("car.toml", example="car").path)
        >>> diagram = net.draw("car.svg", theme="dark")
        """
        refuse_input(Path(path), self.source.named_files())
        diagram = self.diagram(case, **options)
        picture.write(diagram, Path(path))
        return diagram

    def _repr_svg_(self) -> str:
        return self.diagram().render("svg").decode()
