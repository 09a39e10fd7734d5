"""What matters in a network overall: importance, ablations, residuals, and stability across restarts."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from netspec.analysis import domain, lineage
from netspec.analysis.experiments.refitting import uninterrupted
from netspec.analysis.explaining.ablation import Ablation, ablations
from netspec.analysis.explaining.explain import ranked
from netspec.analysis.explaining.importance import Importance, importance, importance_diagram, typical_inputs
from netspec.analysis.explaining.residuals import LEVEL, Residuals, diagnose_residuals
from netspec.analysis.explaining.stability import Stability, named_nodes, stabilities
from netspec.analysis.outcomes import is_mostly_direct
from netspec.analysis.space import Space
from netspec.data.split import Splits
from netspec.errors import DataError, NetspecError, Problem, listed
from netspec.model.grouping import grouping
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.training.fit import Fit

if TYPE_CHECKING:
    from renderer import Diagram

_USUAL_STARTS, _MOST_STARTS = 5, 50


@dataclass(frozen=True, eq=False)
class Overview:
    judged_on: str
    inputs: dict[str, float]
    """Importance, as a share of the output's swing between rows; largest first."""
    nodes: dict[str, float]
    """The same for the hidden nodes. A group made by `size` is one of them."""
    knock_outs: list[Ablation]
    """Of the hidden nodes, the most important first; in a large network, only of those."""
    residuals: dict[str, Residuals]
    """By output. Empty without labelled rows."""
    meanings: dict[str, Stability]
    """By named node. Empty if there were no starts to compare."""
    importance: Importance = field(repr=False)
    network: Network = field(repr=False)

    @property
    def labels(self) -> dict[str, str]:
        """For each of the `inputs` and `nodes`: its label, or else its name."""
        groups, inputs = grouping(self.network), self.network.spec.inputs
        own = {name: entry.label for name, entry in inputs.items() if entry and entry.label}
        return {name: own.get(name) or groups.label(name) for name in self.inputs | self.nodes}

    def as_json(self) -> dict[str, Any]:
        return {
            "judged_on": self.judged_on,
            "inputs": self.inputs,
            "nodes": self.nodes,
            "labels": {name: label for name, label in self.labels.items() if label != name},
            "knock_outs": [ablation._asdict() for ablation in self.knock_outs],
            "residuals": {name: found.as_json() for name, found in self.residuals.items()},
            "meanings": {name: asdict(found) for name, found in self.meanings.items()},
        }

    def __str__(self) -> str:
        return "\n".join(self.sentences())

    def sentences(self) -> Iterator[str]:
        labels = self.labels
        if any(self.inputs.values()):
            leaders = [labels[name] for name, share in self.inputs.items() if share][:3]
            yield f"Over {self.judged_on}, what matters most is {', then '.join(leaders)}."
            if idle := [labels[name] for name, share in (self.inputs | self.nodes).items() if share < 1e-3]:
                yield f"{listed(idle)} make{'s' * (len(idle) == 1)} next to no difference."
        else:
            yield f"Over {self.judged_on}, the answer never changes."
        for name, found in self.residuals.items():
            if found.linear_rmse and found.rmse:
                splits = (f"{v:.4g} on {s} rows ({found.linear_rmse[s]:.4g})" for s, v in found.rmse.items())
                yield f"RMSE of {name} (and of a linear model): {', '.join(splits)}."
            if flagged := [pattern.input for pattern in found.flagged]:
                tested = len(found.patterns)
                chance = f"chance alone would flag {round(LEVEL * tested, 2):g} of {tested:,} inputs"
                yield f"The errors of {name} still depend on {listed(flagged)}; {chance}."
            elif found.patterns:
                yield f"The errors of {name} show no pattern along any input."
        if self.meanings:
            starts = len(next(iter(self.meanings.values())).fates)
            loose = [labels.get(name, name) for name, found in self.meanings.items() if not found.is_stable]
            yield (
                f"Over {starts} starts of training, {listed(loose)} did not always mean the same."
                if loose
                else f"Over {starts} starts of training, every named node kept its meaning."
            )

    def diagram(self, **options: Any) -> "Diagram":
        return importance_diagram(self.network, self.importance, self.judged_on, **options)

    def _repr_svg_(self) -> str:
        return self.diagram().render("svg").decode()


def overview(
    net: Network | Fit[Network],
    rows: Rows = None,
    *,
    restarts: int | None = None,
    hand: Network | None = None,
) -> Overview:
    """Measure what matters in a network overall.

    Parameters
    ----------
    net
        A network, or a fit, whose own starts are then compared for stability.
    rows
        Default: the training rows, or else cases spread over the inputs' values.
    restarts
        How many starts to train for stability. Default: 5 if that is quick, unless every input also leads
        straight to the output.
    hand
        The spec to restart, for a trained network. Default: the one beside its file.

    Returns
    -------
    Overview
        The importance of `inputs` and `nodes`, ablations (`knock_outs`), `residuals`, and the stability of
        named nodes across restarts (`meanings`). A group made by `size` counts as one node.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> next(iter(netspec.overview(net, restarts=0).inputs))
    'safety'
    """
    fit, net = (net, net.network) if isinstance(net, Fit) else (None, net)
    net.require_outputs()
    net.require_weights()
    read = domain.read_once(net, rows)
    (cases, description), splits = typical_inputs(net, read), domain.labelled_splits(net, read)
    rows = None if isinstance(rows, Splits) else rows  # another spec splits its own rows
    net.require_settled(*splits.values())
    groups, found = grouping(net), importance(net, cases)
    nodes = ranked({groups.names[at]: float(found.groups[at]) for at in np.flatnonzero(groups.is_hidden)})
    space = Space.of(net)
    starts = _starts(net, fit, hand, rows, restarts, sum(map(len, splits.values())))
    return Overview(
        description,
        ranked({space.axes[at].name: float(found.axes[at]) for at in space.declared_order}),
        nodes,
        list(ablations(net, list(nodes), cases, next(iter(splits.values()), None))),
        diagnose_residuals(net, splits),
        stabilities(net, starts, cases) if len(starts) > 1 else {},
        found,
        net,
    )


def _starts(
    net: Network, fit: Fit[Network] | None, hand: Network | None, rows: Rows, restarts: int | None, count: int
) -> list[Network]:
    if restarts is not None and restarts < 0:
        raise NetspecError(Problem("restarts must be 0 or more"))
    if restarts and not count:
        raise DataError(Problem("restarts need rows with targets", "add [data], or pass --data FILE"))
    if restarts == 0 or not named_nodes(net):
        return []
    if restarts or fit is None or len(fit.starts) < 2 or not _holds_starts(fit):
        hand = hand or lineage.origin(net)
        inputs = net.graph.plan.inputs
        if hand is None or hand.graph.names[: hand.graph.plan.inputs] != net.graph.names[:inputs]:
            hand = net
        is_free = len(hand.graph.parameters.free) > 0 and (rows is not None or domain.has_rows(hand))
        is_wanted = lineage.trains_quickly(hand, count) and not is_mostly_direct(net)
        if not (count and is_free and (restarts or is_wanted)):
            return []
        fit = uninterrupted(hand.train(rows, restarts=restarts or _USUAL_STARTS, keep=1))
    ended = [start for start in fit.starts[:_MOST_STARTS] if start.stop != "diverged" and _holds_starts(fit)]
    return [fit.network.revalued(start.values) for start in ended]


def _holds_starts(fit: Fit[Network]) -> bool:
    """An average of several starts has another wiring than they have."""
    return len(fit.starts[0].values) == fit.network.graph.plan.size
