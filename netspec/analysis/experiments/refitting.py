"""Train once, and go on from those weights: on other rows, or with other wiring."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netspec.data.split import Splits
from netspec.errors import NetspecError
from netspec.model import rows as spec_rows
from netspec.network import Network
from netspec.training import warm_start
from netspec.training.fit import Fit, fit, renumbered, target_rows
from netspec.training.preparing import prepared


class Diverged(NetspecError):
    """Training diverged, so there is nothing to go on from."""


def uninterrupted(done: Fit[Network]) -> Fit[Network]:
    """Training keeps its best weights at Ctrl-C. Whatever asked for them should stop all the same."""
    if done.stop == "interrupted":
        raise KeyboardInterrupt
    return done


def trained(net: Network, splits: Splits, settings: Mapping[str, Any] | None = None) -> Fit[Network]:
    """A fit that an experiment can build on: it was not interrupted, and did not diverge."""
    done = uninterrupted(fit(net, splits, settings))
    if done.stop == "diverged":
        raise Diverged(*(problem for problem in done.problems if problem.kind == "diverged"))
    return done


def prepared_on(net: Network, splits: Splits) -> tuple[Network, Splits]:
    """`net` with the wiring that a fit on these rows gives it, and the rows as it reads them."""
    train = spec_rows.for_training(net.encoding, splits.train)
    ready = prepared(net, train) if train.weight.any() else net
    return ready, splits.mapped(lambda split: renumbered(split, net, ready))


def best_start(net: Network, done: Fit[Network]) -> Network:
    """`net` with the numbers of the best start, also where the fit's own network averages several.

    `net` must be `prepared_on` the fit's rows.
    """
    encoding = net.encoding
    theirs = done.network.encoding
    rows = target_rows(done.network, net)
    outputs = replace(
        encoding.outputs, center=theirs.outputs.center[rows], spread=theirs.outputs.spread[rows]
    )
    encoding = replace(encoding, inputs=theirs.inputs, outputs=outputs, fill=theirs.fill)
    return net.revalued(
        np.where(net.graph.declarations.unit, np.nan, done.starts[0].values),
        encoding,
        done.network.source.trained,
    )


def single_start(net: Network) -> dict[str, Any]:
    """The settings under which training goes on from the present weights, and from no others."""
    once = {"restarts": 1, "keep": 1}
    stages = net.source.document.get("train", {}).get("stages", [])
    return {**once, "stages": [stage | once for stage in stages]}


def started_from(net: Network, start: Network) -> Network:
    """`net`, which has the same inputs as `start`, with its numbers and scales."""
    net = net.revalued(
        net.given, replace(net.encoding, inputs=start.encoding.inputs, fill=start.encoding.fill)
    )
    return warm_start.start_from(net, start) if len(net.graph.parameters.free) else net
