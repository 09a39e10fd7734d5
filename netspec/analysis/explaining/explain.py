"""Why a network gives this answer for this case."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from netspec.analysis.domain import Sample, known_rows
from netspec.analysis.explaining.attribution import Probe
from netspec.analysis.explaining.background import usual_baseline
from netspec.analysis.explaining.counterfactuals import Counterfactual, Search
from netspec.analysis.explaining.shapley import players_of, shares
from netspec.analysis.labels import label_of
from netspec.analysis.legible import legible
from netspec.analysis.lineage import Subject, network_of
from netspec.analysis.outcomes import outcome_of
from netspec.analysis.space import Case, Space, shown
from netspec.arrays import Floats
from netspec.data.encoding import Field
from netspec.errors import DataError, NetspecError, Place, Problem, quoted
from netspec.model import picture
from netspec.model.model import Model
from netspec.model.rows import Rows
from netspec.network import Network

if TYPE_CHECKING:
    from renderer import Diagram

_OF_THE_SUM = ("bias", "threshold", "center", "spread", "signal", "mean", "deviation", "extra_digits")
_KEY = "Each edge carries a part of that difference: blue raises the answer, and orange lowers it."


@dataclass(frozen=True, eq=False)
class Explanation:
    case: Case
    output: str
    """The node whose value is explained; of a softmax, one class."""
    value: float
    decision: str | None
    baseline: float
    baseline_is: str
    """What the baseline is, in words."""
    inputs: dict[str, float]
    """Shapley values, largest first. They add up to `value - baseline`."""
    nodes: dict[str, float]
    """The part of `value - baseline` that passes through each node on the way, largest first.

    With loops: what `value` loses when the node is held at its baseline, for up to 24 nodes.
    """
    edges: dict[tuple[str, str], float] = field(repr=False)
    """The same for each edge, by its source and target."""
    orders: int | None
    """None if the Shapley values are exact; else how many orders of the inputs they were estimated from."""
    flip: Counterfactual | None
    can_flip: bool | None
    """None if there is no decision, or if none was found but not every case was tried."""
    immutable: list[str]
    """The inputs that `flip` may not change."""
    network: Network = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        found = {key: value for key, value in vars(self).items() if key != "network"}
        edges = [{"source": a, "target": b, "contribution": part} for (a, b), part in self.edges.items()]
        return {**found, "edges": edges, "flip": self.flip and asdict(self.flip)}

    def __str__(self) -> str:
        return "\n".join(self.sentences())

    def sentences(self) -> Iterator[str]:
        change, label = self.value - self.baseline, partial(label_of, self.network)
        yield f"{label(self.output)} is {legible(self.value, change)}" + (
            f": {self.decision}." if self.decision else "."
        )
        offset = f"{legible(abs(change))} {'above' if change > 0 else 'below'}" if change else "the same as"
        yield f"That is {offset} the baseline of {legible(self.baseline, change)}, {self.baseline_is}."
        for verb, sign in (("raises", 1), ("lowers", -1)):
            name = max(self.inputs, key=lambda name: sign * self.inputs[name], default=None)
            if name is not None and sign * self.inputs[name] > 1e-12 * min(
                1, max(abs(self.value), abs(self.baseline))
            ):
                setting = label(name) + (f" = {shown(self.case[name])}" if name in self.case else "")
                yield f"What {verb} it most is {setting} ({legible(self.inputs[name], digits=3, sign='+')})."
        if self.immutable and self.decision:
            yield f"These may not change: {', '.join(map(label, self.immutable))}."
        if self.flip:
            moves = [
                f"{label(n)} from {shown(self.case[n])} to {shown(v)}" for n, v in self.flip.changes.items()
            ]
            moves = moves if len(moves) <= 8 else [*moves[:7], f"{len(moves) - 7:,} more"]
            yield (
                f"The smallest change{'' if self.flip.is_smallest else ' found'} that makes it "
                f"{self.flip.decision} ({legible(self.flip.value, self.flip.value - self.value)}): {', '.join(moves)}."
            )
        elif self.decision:
            verb = "flips" if self.can_flip is False else "was found to flip"
            yield f"No change of the {'other ' * bool(self.immutable)}inputs {verb} the decision."

    def diagram(self, **options: Any) -> "Diagram":
        """How the change from the baseline passes along the edges. `options` are `renderer.Options`."""
        graph = picture.to_networkx(self.network)
        picture.show_case(graph, self.network, self.network.case(self.case))
        # Only contributions are drawn, so that colour and thickness mean one thing. Values are given as text.
        for name, part in (self.inputs | self.nodes).items():
            # A group's contribution is shown on the member that is on.
            members = [self.network.graph.names[node] for node in self.network.graph.nodes(name)]
            graph.nodes[max(members, key=lambda m: graph.nodes[m]["value"])]["contribution"] = part
        for node in graph.nodes.values():
            if node["kind"] != "input":
                node.update(shown=legible(node["value"], digits=3).replace("-", "−"), value=np.nan)
            for key in _OF_THE_SUM:
                node.pop(key, None)
        for source, target, edge in graph.edges(data=True):
            kept = {key: edge[key] for key in ("weight", "role") if key in edge}
            edge.clear()
            edge.update(kept, term=self.edges.get((source, target), 0.0))
        for each in self.network.encoding.fields:
            if each.words and not each.numbers and each.name in self.inputs.keys() & self.case.keys():
                self._merge_words(graph, each)
        graph.graph["caption"] = " ".join([*list(self.sentences())[:2], _KEY])
        return picture.diagram(graph, **{"legend": False, **options, "view": "case"})

    def _merge_words(self, graph: Any, words: Field) -> None:
        """An input of categories contributes as a whole, so it is one node, with one edge to each of its targets."""
        members = [self.network.graph.names[node] for node in words.features]
        label, part = label_of(self.network, words.name), self.inputs[words.name]
        graph.add_node(
            words.name, kind="input", label=label, value=1, shown=self.case[words.name], contribution=part
        )
        for _, target, edge in list(graph.out_edges(members, data=True)):
            total = graph.get_edge_data(words.name, target, {}).get("term", 0.0) + edge["term"]
            graph.add_edge(words.name, target, term=total)
        graph.remove_nodes_from(members)

    def _repr_svg_(self) -> str:
        return self.diagram().render("svg").decode()


def explain(
    net: Subject,
    case: Mapping[str, Any],
    *,
    output: str | None = None,
    baseline: Mapping[str, Any] | None = None,
    rows: Rows = None,
    immutable: Sequence[str] = (),
) -> Explanation:
    """Explain one prediction with Shapley values and a counterfactual.

    Parameters
    ----------
    net
        A network, or a fit.
    case
        Input or column name to value.
    output
        An output (default: the first), a class such as "rating[good]", or any other node.
    baseline
        One other case to compare with; inputs that it leaves out are as in `case`. Default: the average
        over `rows`.
    rows
        Default: the training rows, or else cases spread over the inputs' ranges.
    immutable
        Inputs that the counterfactual must leave as they are, such as an age.

    Returns
    -------
    Explanation
        The contributions of `inputs` and `nodes`, and as `flip` the smallest change of the inputs that
        changes the decision.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> case = dict(buying="low", maint="low", persons=4, lug_boot="big", safety="low")
    >>> next(iter(netspec.explain(net, case).inputs))
    'safety'
    """
    net, baseline = network_of(net), dict(() if baseline is None else baseline)
    probe, outcome, names = Probe(net), outcome_of(net, output), net.graph.names
    raw, seen = net.fitted_encoding.filled(net.case(case)[:, None]), known_rows(net, rows)
    space, values = Space.of(net, seen.raw if seen else None), net.run(raw, np.array(outcome.nodes))
    if not np.isfinite(values).all():
        raise DataError(Problem(*net.failure(raw[:, 0]), place=Place("the case")))
    point, chosen = space.locate(raw)[:, 0], int(outcome.decide(values)[0])
    node = net.graph.index.get(output or "", outcome.nodes[int(values.argmax())])
    if node in space.axis_of and space.axes[space.axis_of[node]].has_empty:
        raise NetspecError(
            Problem(f"input {quoted(names[node])} may be empty, so it has no average", "name a node")
        )
    if baseline:
        start = _other_case(space, point, baseline)
        baseline_is = "its value with " + ", ".join(
            f"{name} = {'empty' if value in (None, '') else value}" for name, value in baseline.items()
        )
    else:
        start, baseline_is = usual_baseline(space, seen, is_given=rows is not None)
    players = players_of(space)
    found = shares(probe, node, raw[:, 0], start, list(players.values()))
    between = net.graph.upstream([node]) & (np.arange(len(names)) >= net.graph.plan.inputs)
    between[outcome.nodes] = False
    between &= ~np.isnan(found.nodes)
    immutable = [immutable] if isinstance(immutable, str) else immutable
    unchanged = list(dict.fromkeys(at for name in immutable for at in space.find(name)))
    search = Search(space, outcome, point, (seen or start).raw, unchanged) if outcome.labels else None
    counterfactual = search.nearest() if search else None
    return Explanation(
        space.case(point),
        names[node],
        float(values[outcome.nodes.index(node), 0]),
        outcome.labels[chosen] if outcome.labels else None,
        float(found.baseline.mean(net.run(found.baseline.raw, np.array([node]))[0])),
        baseline_is if baseline else baseline_is.format(f"{len(found.baseline.weight):,}"),
        ranked(dict(zip(players, found.players.tolist(), strict=True))),
        ranked({names[n]: float(found.nodes[n]) for n in net.graph.declared_order.tolist() if between[n]}),
        _by_ends(net, found.edges),
        found.orders,
        counterfactual,
        True if counterfactual else False if search and search.is_exhaustive else None,
        [space.axes[at].name for at in unchanged],
        net,
    )


def ranked(amounts: dict[str, float]) -> dict[str, float]:
    return dict(sorted(amounts.items(), key=lambda entry: -abs(entry[1])))


def _by_ends(net: Model, amounts: Floats) -> dict[tuple[str, str], float]:
    """The amounts of the plan's edges, added up for each of the user's edges that carries any."""
    graph, found, used = net.graph, dict[tuple[str, str], float](), np.flatnonzero(amounts)
    ends = (graph.owner[end[used]].tolist() for end in (graph.plan.source, graph.plan.target))
    for source, target, amount in zip(*ends, amounts[used].tolist(), strict=True):
        if source != target:
            pair = graph.names[source], graph.names[target]
            found[pair] = found.get(pair, 0.0) + amount
    return found


def _other_case(space: Space, point: Floats, changes: Mapping[str, Any]) -> Sample:
    other = point.copy()
    for name, value in changes.items():
        at = space.find_one(name)
        other[at] = space.axes[at].place(value)
    return Sample.even(space.read(other[:, None]))
