"""Where a network came from: its fit, its hand spec, or the best of the starts that it averages."""

from pathlib import Path

import numpy as np

from netspec.arrays import Floats
from netspec.engine import pass_work
from netspec.errors import NetspecError
from netspec.files import TRAINED_NAME
from netspec.graph.origins import Origin
from netspec.model import provenance
from netspec.model.model import Model
from netspec.network import Network
from netspec.network.loading import load
from netspec.training.fit import Fit

Subject = Network | Fit[Network]

_QUICK = 2_000_000  # cells in one pass over the rows


def network_of(subject: Subject) -> Network:
    return subject.network if isinstance(subject, Fit) else subject


def is_trained(model: Model) -> bool:
    return provenance.is_trained(model.source.trained)


def origin(model: Model) -> Network | None:
    """STEM.toml, with its variant, if it lies beside STEM[.VARIANT].trained[-N].toml and is still valid.

    If that file has other hand weights than training started from, those that the trained spec recorded stand for it.
    """
    path = model.source.files[0] if model.source.files and not model.is_revalued else Path()
    if not (trained := TRAINED_NAME.fullmatch(path.name)):
        return None
    stem = trained["stem"]
    cuts = [(stem, None), *((stem[:at], stem[at + 1 :]) for at in range(1, len(stem)) if stem[at] == ".")]
    for name, variant in cuts:
        if (file := model.source.path(f"{name}.toml")).is_file():
            try:
                found = load(file, variant=variant)
            except NetspecError:
                continue
            return found if _started_from(model, found) else _with_hand_weights(model)
    return None


def _started_from(model: Model, start: Model) -> bool:
    def named(net: Model, values: Floats) -> dict[tuple[str, ...], float]:
        graph, plan = net.graph, net.graph.plan

        def key(param: int) -> tuple[str, ...]:
            ends = [*plan.source[param : param + 1], plan.owner[param]]
            return plan.segment_of(param), *(graph.names[graph.owner[end]] for end in ends)

        is_stated = ~np.isnan(values) & ~graph.declarations.generated
        return {key(param): values[param] for param in np.flatnonzero(is_stated).tolist()}

    # The copies in an average have names of their own.
    return bool(model.origins) or named(model, model.hand).items() <= named(start, start.given).items()


def _with_hand_weights(model: Model) -> Network:
    return Network(model.source, model.edge_list, model.stored).revalued(model.hand)


def is_same(a: Model, b: Model) -> bool:
    return a.graph.names == b.graph.names and np.array_equal(a.values, b.values)


def best_copy(model: Model) -> dict[str, str] | None:
    """If the network is an average of several starts: the best start's nodes, to the names that the author gave."""
    if not (origins := model.origins):
        return None
    averages = {origin.name for origin in origins.values() if origin.copy == 1}
    best = {name: origins.get(name, Origin(name, 1)) for name in model.graph.index if name not in averages}
    return {name: origin.name for name, origin in best.items() if origin.copy == 1}


def trains_quickly(model: Model, rows: int) -> bool:
    """Whether an analysis may train it without being asked to."""
    return rows * pass_work(model.graph.plan) <= _QUICK and (model.source.spec.train.restarts or 1) <= 20
