"""Which hidden nodes matter? Each is judged over repeated fits, against its own fits to shuffled labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from netspec.analysis.experiments import permutation
from netspec.analysis.experiments.association import explained, group_graph
from netspec.analysis.experiments.folds import clustered_splits, from_hand_values, refuse_too_many
from netspec.analysis.trials import Part, Trial, TrialResult
from netspec.analysis.workers import Running, run_trials
from netspec.arrays import Floats
from netspec.data.dataset import Dataset
from netspec.errors import DataError, NetspecError, Place, Problem, SpecError
from netspec.model import picture
from netspec.model import rows as spec_rows
from netspec.model.rows import Rows
from netspec.network import Network

if TYPE_CHECKING:
    from renderer import Diagram
    from renderer.plots import Plot

LEVEL = 0.05
"""The greatest q of a finding."""
LEAST_CONTROLS = 19
_MOST_CORRELATION = 0.99  # Fisher's z grows without bound
_PASSED_ON = 2 / 3
_EPOCHS = 100


class Ranked(NamedTuple):
    name: str
    label: str
    importance: float
    """The share of the targets' variance that the node accounts for, averaged over the repeats."""
    spread: float
    """Its standard deviation over the repeats."""
    control: float
    """The mean of the same share over the fits to shuffled labels."""
    control_spread: float
    score: float
    """By how many of the controls' standard deviations it exceeds them, on the scale of Fisher's z."""
    q: float
    """The chance that shuffled labels give any node such a score."""
    passes_on: list[str]
    """The findings upstream of it, if they account for most of what it adds to its control."""
    inputs: int
    """How many inputs lead to it."""


@dataclass(frozen=True, eq=False)
class Ranking:
    nodes: list[Ranked]
    """Best first: findings, then findings that pass others on, then the rest."""
    rows: int
    repeats: int
    controls: int
    problems: list[Problem]
    wiring: Any = field(repr=False)
    """A networkx graph with a node for each group, those that exceed their controls most first."""

    def __repr__(self) -> str:
        return f"<Ranking: {len(self.findings):,} findings among {len(self.nodes):,} nodes>"

    @property
    def findings(self) -> list[Ranked]:
        """The nodes whose q is at most 0.05."""
        return [node for node in self.nodes if node.q <= LEVEL]

    @property
    def verdict(self) -> str:
        nodes, found = f"{len(self.nodes):,} node{'s' * (len(self.nodes) > 1)}", len(self.findings)
        if not found:
            return (
                f"No finding: on these {self.rows:,} rows, none of {nodes} stands out from shuffled labels."
            )
        return f"{found:,} of {nodes} stand{'s' * (found == 1)} out from shuffled labels (q ≤ {LEVEL})."

    @property
    def caveats(self) -> list[str]:
        """What the verdict leaves unsaid."""
        said, error = [], 2 * (LEVEL * (1 - LEVEL) / self.controls) ** 0.5
        if not self.findings:
            said.append(
                "The order may be chance. More samples, or fewer nodes, would let a weaker effect show."
            )
        close = [node.q for node in self.findings or self.nodes if abs(node.q - LEVEL) < error]
        if close and max(close) > 1.5 / (self.controls + 1):  # or no control came near
            said.append(
                f"A q of {min(close):.2g} is so near {LEVEL} that another seed could change the verdict."
                " More controls would steady it."
            )
        if lone := sum(node.inputs == 1 for node in self.findings):
            said.append(
                f"Only one input leads to {lone:,} of the findings: the evidence there is for that input alone."
            )
        return said

    def plot(self, top: int = 20, theme: str = "light") -> "Plot":
        """The `top` nodes, each with its spread and its control."""
        from renderer import plots

        nodes = self.nodes[:top]
        with picture.rendering():
            return plots.ranking(
                [node.label for node in nodes],
                [(node.importance, node.spread) for node in nodes],
                [(node.control, node.control_spread) for node in nodes],
                [node.q for node in nodes],
                level=LEVEL,
                xlabel="share of the target's variance\n"
                f"(of {len(self.nodes):,} nodes, some leave their band by chance; q allows for that)",
                title=self.verdict,
                theme=theme,
            )

    def diagram(self, top: int = 5, theme: str = "light") -> "Diagram":
        """Paths from inputs to the outputs, through the `top` findings; or, with no finding, the first nodes."""
        if top < 1:
            raise NetspecError(Problem("top must be 1 or more"))
        leading = ([node for node in self.findings if not node.passes_on] or self.nodes)[:top]
        graph = self.wiring.copy()
        for node in leading:
            graph.nodes[node.name]["label"] = f"{node.label}\nq={node.q:.2g}"
        graph.graph["caption"] = self.verdict
        through = [node.name for node in leading]
        return picture.diagram(graph, view="structure", through=through, theme=theme, legend=False)

    def as_json(self) -> dict[str, Any]:
        counts = {"rows": self.rows, "repeats": self.repeats, "controls": self.controls}
        nodes = [node._asdict() for node in self.nodes]
        return {
            **counts,
            "findings": len(self.findings),
            "verdict": self.verdict,
            "caveats": self.caveats,
            "nodes": nodes,
        }


def rank(
    net: Network, *, rows: Rows = None, repeats: int = 20, controls: int = 99, **running: Unpack[Running]
) -> Ranking:
    """Rank the hidden nodes over repeated fits, each against its own fits to shuffled labels.

    Parameters
    ----------
    net
        The spec. A group counts as one node. Its `train.seed` decides the starts and the shuffles. Unless its
        [train] chooses an optimiser, each fit is up to 100 epochs of Adam with no decay.
    rows
        In place of the spec's own training rows.
    repeats
        How many fits to make to the true labels, each from a start of its own.
    controls
        How many fits to make to shuffled labels. No q is less than 1 / (`controls` + 1).
    **running
        `workers` (cores to use), `scheduler` (a Dask address), `checkpoint` (a file to resume from) and
        `progress(done, total)`.

    Returns
    -------
    Ranking
        Its `nodes` are best first, and its `findings` are those with a q of at most 0.05. It has a `plot()` and a
        `diagram()`.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path, set={"train.epochs": 20})
    >>> netspec.rank(net, repeats=2, controls=19).nodes[0].q
    0.05
    """
    if repeats < 1:
        raise NetspecError(Problem("repeats must be 1 or more"))
    if controls < LEAST_CONTROLS:
        message = f"with {controls} controls no q can be as low as {LEVEL}"
        raise NetspecError(Problem(message, f"use {LEAST_CONTROLS} or more"))
    net.require_outputs()
    if net.origins:
        problem = Problem("this is an average of several fits", "rank the spec that you wrote", ("trained",))
        raise SpecError(net.source.located(problem))
    for target in net.encoding.targets:
        if target.exposure is not None:
            message = "counts over different exposures cannot be shuffled, so there are no fair controls"
            hint = "rank a spec that predicts the rate, with no exposure"
            raise SpecError(net.source.located(Problem(message, hint, (*target.key, "exposure"))))
    net = from_hand_values(net, rows)
    wiring = group_graph(net)
    hidden = {name: at for name, at in wiring.nodes(data="at") if wiring.nodes[name]["kind"] == "hidden"}
    if not hidden:
        hint = "`netspec explain` gives the importance of inputs"
        raise SpecError(net.source.located(Problem("there is no hidden node to rank", hint, ("nodes",))))
    train, validation = _labelled(net, rows)
    refuse_too_many(repeats + controls, "fits", len(train))

    batch = run_trials(list(_trials(net, train, validation, repeats, controls)), **running)
    batch.finish()
    if cause := max(outcome.refusal for outcome in batch.outcomes[:repeats]):
        raise NetspecError(Problem("the spec could not be trained", cause))
    (true, shuffled), failed = _shares(batch.outcomes[:repeats], batch.outcomes[repeats:])
    columns = list(hidden.values())
    nodes = _ordered(list(_tested(wiring, list(hidden), true[:, columns], shuffled[:, columns])), wiring)
    wiring = _strongest_first(wiring, true.mean(axis=0) - shuffled.mean(axis=0))
    return Ranking(nodes, len(train), len(true), len(shuffled), failed, wiring)


def _labelled(net: Network, rows: Rows) -> tuple[Dataset, Dataset]:
    """The training and the validation rows that count."""
    usable = [spec_rows.usable(net.encoding, data) for data in clustered_splits(net, rows)]
    train, validation, _ = (d.take((d.weight > 0) & ~np.isnan(d.targets).all(axis=0)) for d in usable)
    if not len(train) or not (np.fmax.reduce(train.targets, 1) > np.fmin.reduce(train.targets, 1)).any():
        message = f"the targets do not vary over the {len(train):,} training rows"
        hint = "a ranking needs rows with different labels"
        raise DataError(Problem(message, hint, place=Place(train.table.origin)))
    return train, validation


def _trials(
    net: Network, train: Dataset, validation: Dataset, repeats: int, controls: int
) -> Iterator[Trial]:
    """The repeats, then the controls. Labels stay in their split, since the splits are stratified by them."""
    data, splits = train.joined(validation), (train, validation)
    places = np.split(np.arange(len(data)), [len(train), len(data)])
    first, second, third = (Part.of(data, at) for at in places)
    shufflers = [permutation.Shuffler(split, has_subjects=bool(net.spec.data.group)) for split in splits]
    for is_control, count in enumerate((repeats, controls)):
        for number in range(count):
            rng = np.random.default_rng([net.spec.train.seed or 0, is_control, number])
            settings, own = {**_settings(net), "seed": int(rng.integers(2**31))}, data
            if is_control:
                order = [at[shuffler.draw(rng)] for at, shuffler in zip(places, shufflers, strict=False)]
                own = permutation.relabelled(data, np.concatenate(order))
            yield Trial(net, own, (first, second, third), settings, measure=explained)


def _settings(net: Network) -> dict[str, Any]:
    """Keys of [train] for every fit.

    A fit that converges under decay keeps a few short paths and switches off the rest, whatever they could tell.
    Adam moves all weights at about the same rate, however far from the output, so a short run lets every node learn.
    """
    train, single = net.spec.train, {"restarts": 1, "keep": 1}
    if train.stages:
        stages = [stage.model_dump(exclude_unset=True, by_alias=True) | single for stage in train.stages]
        return {**single, "stages": stages}
    if train.model_fields_set & {"optimizer", "rate", "batch", "momentum"}:
        return single
    epochs = min(train.epochs or _EPOCHS, _EPOCHS)
    return {**single, "optimizer": "adam", "epochs": epochs, "decay": 0.0, "tolerance": 0.0}


def _shares(*kinds: list[TrialResult]) -> tuple[list[Floats], list[Problem]]:
    """[fit, group] for the repeats and for the controls, less the fits that failed; and a warning of those."""
    kept = [[each.values for each in kind if each.stop not in ("refused", "diverged")] for kind in kinds]
    total, hint = sum(map(len, kinds)), "`netspec train` says why a fit fails"
    failed = total - sum(map(len, kept))
    if not kept[0] or len(kept[1]) < LEAST_CONTROLS:
        raise NetspecError(Problem(f"{failed:,} of {total:,} fits failed, which leaves too few", hint))
    warning = Problem.warning("failed fits", f"{failed:,} of {total:,} fits failed, and are left out", hint)
    return [np.array(each) for each in kept], [warning] * bool(failed)


def _tested(wiring: Any, names: list[str], true: Floats, shuffled: Floats) -> Iterator[Ranked]:
    """The repeats share their labels, so they count as one observation, and the controls alone give the null."""
    import networkx as nx

    observed, null = (np.arctanh(np.sqrt(each).clip(max=_MOST_CORRELATION)) for each in (true, shuffled))
    scores, null_scores = permutation.standardised(observed.mean(axis=0), null)
    moments = [of(each, axis=0) for each in (true, shuffled) for of in (np.mean, np.std)]
    table = np.column_stack([*moments, scores, permutation.max_t(scores, null_scores)])
    for name, row in zip(names, table.tolist(), strict=True):
        inputs = sum(wiring.nodes[other]["kind"] == "input" for other in nx.ancestors(wiring, name))
        yield Ranked._make([name, wiring.nodes[name]["label"], *row, [], inputs])


def _ordered(nodes: list[Ranked], wiring: Any) -> list[Ranked]:
    """A finding shows in all that it feeds, so those that add little to it come after the ones that stand alone."""
    import networkx as nx

    nodes = sorted(nodes, key=lambda node: -node.score)
    upstream = {node.name: nx.ancestors(wiring, node.name) for node in nodes if node.q <= LEVEL}
    excess = {node.name: node.importance - node.control for node in nodes}
    passes_on: dict[str, list[str]] = {}
    for name in sorted(upstream, key=lambda name: len(upstream[name])):
        sources = [other for other in upstream if other in upstream[name] and passes_on.get(other) == []]
        passes_on[name] = (
            sources if sum(map(excess.__getitem__, sources)) >= _PASSED_ON * excess[name] else []
        )
    nodes = [node._replace(passes_on=passes_on.get(node.name, [])) for node in nodes]
    return sorted(nodes, key=lambda node: (node.q > LEVEL, bool(node.passes_on)))


def _strongest_first(wiring: Any, excess: Floats) -> Any:
    """A diagram with no weights keeps the first nodes when it cannot show all."""
    graph = type(wiring)()
    graph.add_nodes_from(sorted(wiring.nodes(data=True), key=lambda node: -excess[node[1]["at"]]))
    graph.add_edges_from(wiring.edges)
    return graph
