"""Which absent edges would help most.

A score test screens every edge that keeps the graph acyclic. The best few are then added, one at a time, and
the network is trained on, so the gain that is reported was measured. Only training rows are used.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, Unpack

import numpy as np

from netspec.analysis.experiments.graph_edits import with_edge
from netspec.analysis.experiments.refitting import (
    best_start,
    prepared_on,
    single_start,
    started_from,
    trained,
)
from netspec.analysis.experiments.screening import screen
from netspec.analysis.lineage import is_trained
from netspec.analysis.trials import Part, Trial
from netspec.analysis.workers import Running, run_trials
from netspec.data.dataset import Dataset
from netspec.data.split import Splits
from netspec.engine import pass_work
from netspec.errors import NetspecError, Problem
from netspec.model import rows as spec_rows
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.training.fit import renumbered

_REFIT_WORK = 1e11  # edge-rows, over all refits
_SPARE = 5  # refits beyond the number asked for, since the screen's order is only roughly that of the gains


class Suggestion(NamedTuple):
    source: str
    target: str
    gain: float
    """The share by which the training objective fell."""
    weight: float
    """What the edge's weight became."""
    z: float
    """The loss's derivative along the edge, in standard errors."""
    clear: bool
    """Whether chance would give so large a z, on any candidate, less than once in twenty."""


@dataclass(frozen=True)
class Suggestions:
    edges: list[Suggestion]
    """The greatest gain first."""
    candidates: int
    rows: int
    objective: float
    """J without any new edge."""

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "edges": [edge._asdict() for edge in self.edges]}


def suggest(net: Network, rows: Rows = None, top: int = 10, **running: Unpack[Running]) -> Suggestions:
    """Rank the absent edges into sum nodes by how much they would lower the training objective.

    Parameters
    ----------
    net
        It is trained first, if need be.
    rows
        In place of the spec's own. They are all training rows.
    top
        The most edges to give.
    **running
        `workers` (cores to use), `scheduler` (a Dask address), `checkpoint` (a file to resume from) and
        `progress(done, total)`.

    Returns
    -------
    Suggestions
        Its `edges`, the best first, have `source`, `target`, `gain` and `weight`.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path, set={"train.restarts": 1})
    >>> netspec.suggest(net, top=1).edges[0].gain > 0
    True
    """
    if top < 1:
        raise NetspecError(Problem("top must be 1 or more"))
    if (loops := net.graph.plan.loops) and not loops.tolerance:
        message = "edges are suggested at a settled state, and this network takes a set number of steps"
        problem = Problem(message, "give it a tolerance above 0", ("loops", "tolerance"))
        raise NetspecError(net.source.located(problem))
    data = spec_rows.usable(net.encoding, net.split(rows).train)
    net, splits = prepared_on(net, Splits.only(data))
    data = splits.train
    first = trained(net, splits, single_start(net) if is_trained(net) else {})
    current = best_start(net, first)
    source, target, z, candidates = screen(current, data, top + _SPARE)
    names, plan = net.graph.names, net.graph.plan

    wanted = [(names[s], names[t]) for s, t in zip(source, target, strict=True)]
    grown = {edge: new for edge in wanted if edge in (new := with_edge(net, *edge)).weights}
    grown = {
        edge: prepared_on(new, Splits.only(renumbered(data, net, new)))[0] for edge, new in grown.items()
    }
    work = len(data) * pass_work(plan) * (len(grown) + 1)
    settings = {key: value for key, value in first.settings.items() if key != "engine"}
    settings |= {"stages": [], "restarts": 1, "keep": 1, "weights": "best"}
    settings |= {"epochs": int(np.clip(_REFIT_WORK / work, 10, 300))}
    settings |= {"optimizer": "lbfgs"} if first.settings["optimizer"] == "least_squares" else {}
    # The network as it is trains for as long, so that a gain is the edge's and not the extra epochs'.
    models = [current, *(_started(new, current, edge) for edge, new in grown.items())]
    trials = [_trial(model, net, data, settings) for model in models]
    batch = run_trials(trials, **running)
    batch.finish()
    plain, *outcomes = batch.outcomes

    bar = -NormalDist().inv_cdf(0.025 / max(candidates, 1))
    evidence = dict(zip(wanted, z.tolist(), strict=True))
    edges = [
        Suggestion(
            *edge,
            float(1 - outcome.objective / plain.objective),
            float(outcome.values[new.weights.param(edge)]),
            evidence[edge],
            evidence[edge] > bar,
        )
        for (edge, new), outcome in zip(grown.items(), outcomes, strict=True)
        if outcome.objective < plain.objective
    ]
    edges.sort(key=lambda edge: (-edge.gain, edge.source, edge.target))
    return Suggestions(edges[:top], candidates, len(data), plain.objective)


def _started(new: Network, current: Network, edge: tuple[str, str]) -> Network:
    """The grown network where the current one stands: the new edge starts as near 0 as it may."""
    new, param = started_from(new, current), new.weights.param(edge)
    given, parameters = new.given.copy(), new.graph.parameters
    if np.isnan(given[param]):
        given[param] = np.clip(0, parameters.lower[param], parameters.upper[param])
    for empty in new.graph.lowered.empties:
        if (empty.source, empty.target) == edge:
            given[empty.numbers.params] = 0
    return new.revalued(given)


def _trial(model: Network, net: Network, data: Dataset, settings: dict[str, Any]) -> Trial:
    """An edge may change the order of the nodes, and so that of the targets."""
    data = renumbered(data, net, model)
    none = Part.of(data, np.arange(0))
    return Trial(model, data, (Part.of(data, np.arange(len(data))), none, none), settings, wants_values=True)
