"""Plots of a network or a fit. Each gives a `renderer.plots.Plot`; `save` writes one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from netspec.analysis import domain
from netspec.analysis.effect_bands import effect_bands
from netspec.analysis.explaining import residuals as diagnostics
from netspec.analysis.explaining.importance import importance as importance_of
from netspec.analysis.explaining.importance import typical_inputs
from netspec.analysis.explaining.residuals import Errors
from netspec.analysis.lineage import Subject, network_of
from netspec.analysis.responses import response as response
from netspec.analysis.space import Axis, Space
from netspec.arrays import Bools, Floats
from netspec.data.dataset import Dataset
from netspec.data.targets import Target
from netspec.errors import DataError, NetspecError, Problem, quoted, suggest
from netspec.model import picture
from netspec.model.evaluation import reliability
from netspec.model.metrics import chance_of_yes
from netspec.model.rows import Rows
from netspec.network import Network, StrPath
from netspec.network.trajectories import Trajectory
from netspec.training.fit import Fit
from netspec.training.uncertainty import Uncertainty
from renderer import plots
from renderer.plots import Plot


def save(plot: Plot, path: StrPath) -> None:
    """Write a plot to a file.

    Parameters
    ----------
    plot
        From any function here.
    path
        Its extension picks the format: svg, png or pdf.

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plots.save(plots.roc(net), "roc.svg")
    """
    picture.write(plot, Path(path))


@picture.rendering()
def learning(fit: Fit[Any], **look: Any) -> Plot:
    """Plot the best start's objective, and any validation loss, by epoch through all stages.

    Parameters
    ----------
    fit
        From `Network.train`.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.learning(net.train(epochs=5))
    """
    history = fit.history
    curves = {"training": history["objective"]}
    if "validation" in history:
        curves["validation"] = history["validation"]
    epochs = np.cumsum(history["epoch"] > 0)
    validated = np.where(history["stage"] == history["stage"][-1], curves.get("validation", np.nan), np.nan)
    best = None if np.isnan(validated).all() else float(epochs[np.nanargmin(validated)])
    return plots.learning_curves(curves, epochs, best=best, **{"ylabel": "objective J", **look})


@picture.rendering()
def trajectory(steps: Trajectory, **look: Any) -> Plot:
    """Plot each node's value against the step. Of many nodes, the eight that move most are shown.

    Parameters
    ----------
    steps
        From `Network.simulate`.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.from_dict({"nodes": {"x": {"formula": "1 + x / 2"}}, "loops": {}})
    >>> plot = plots.trajectory(net.simulate())
    """
    names, x = steps.leading(8), np.arange(steps.steps + 1)
    if len(names) < len(steps):
        look.setdefault("title", f"The {len(names)} of {len(steps):,} nodes that move most")
    # The eighth line is told apart by its dashes, which a dot would hide in the legend.
    style = "both" if steps.steps <= 25 and len(names) < 8 else "line"
    series = [plots.Series(x, steps[name], steps.labels.get(name, name), style) for name in names]
    return plots.xy(series, xlabel="step", ylabel="value", **look)


@picture.rendering()
def predicted(net: Subject, rows: Rows = None, *, output: str | None = None, **look: Any) -> Plot:
    """Plot predicted against actual values, for each split.

    Parameters
    ----------
    net
        A network, or a fit.
    rows
        In place of the spec's own rows.
    output
        Default: the first.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.predicted(net)
    """
    target = _numeric_target(net := network_of(net), output)
    splits = _errors(net, target, _splits(net, rows))
    pairs = {split: (errors.actual[0], errors.predicted[0]) for split, errors in splits.items()}
    return plots.predicted_against_actual(pairs, name=target.name, **look)


@picture.rendering()
def residuals(
    net: Subject, against: str | None = None, rows: Rows = None, *, output: str | None = None, **look: Any
) -> Plot:
    """Plot actual minus predicted values on the training rows.

    The line is the mean in each bin. It would stay within the band 95% of the time if there were no
    pattern.

    Parameters
    ----------
    net
        A network, or a fit.
    against
        The input on the x axis. Default: the prediction.
    rows
        In place of the spec's own rows.
    output
        Default: the first.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.residuals(net, "safety")
    """
    target, data = _numeric_target(net := network_of(net), output), _splits(net, rows)
    split, errors = next(iter(_errors(net, target, data).items()))
    if against is None:
        axis, x = Axis(f"predicted {target.name}", [], np.zeros(1), np.ones(1)), errors.predicted[0]
    else:
        space = Space.of(net)
        axis = space.axes[space.find_one(against)]
        x = Space(net, [axis]).locate_rows(data[split])[0, errors.rows]
        kept = (axis := axis.commonest(x)).is_plotted(x)
        errors, x = errors.where(kept), axis.plotted(x[kept])
        if not len(x):
            raise DataError(Problem(f"input {quoted(against)} is empty in every row"))
    sample = errors.at_most(20_000)
    sampled_x = x[errors.rows.searchsorted(sample.rows)]
    bins = diagnostics.bins_of(axis, sampled_x)
    means = diagnostics.bin_means(bins, *sample.shuffled())[0][:, 0]
    centres = diagnostics.bin_means(bins, sampled_x, sample.weight)[0]
    low, high = np.quantile(means[1:], [diagnostics.LEVEL / 2, 1 - diagnostics.LEVEL / 2], axis=0)
    return plots.residuals(
        x,
        errors.residuals[0],
        trend=(centres, means[0]),
        band=(np.r_[x.min(), centres, x.max()], np.pad(low, 1, "edge"), np.pad(high, 1, "edge")),
        band_label=f"95% of the means of {diagnostics.PERMUTATIONS} shuffles",
        xlabel=axis.title,
        xlevels=axis.places,
        ylabel=f"residual of {target.name} ({split} rows)",
        **look,
    )


@picture.rendering()
def confusion(net: Subject, rows: Rows = None, *, output: str | None = None, **look: Any) -> Plot:
    """Plot the confusion matrix, of the test rows if there are any.

    Parameters
    ----------
    net
        A network, or a fit.
    rows
        In place of the spec's own rows.
    output
        Default: the first.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.confusion(net)
    """
    target = (net := network_of(net)).target(output)
    split, data = list(_splits(net, rows).items())[-1]
    if "confusion" not in (scores := net.scores(data, strict=False)[target.name]):
        raise _no_classes(target)
    look.setdefault("title", f"{target.name}: {scores['accuracy']:.1%} right on {split} rows")
    return plots.confusion(scores["confusion"]["counts"], scores["confusion"]["labels"], **look)


@picture.rendering()
def roc(net: Subject, rows: Rows = None, *, output: str | None = None, **look: Any) -> Plot:
    """Plot a ROC curve for each split; for a softmax, for each class against the rest on the last split.

    Parameters
    ----------
    net
        A network, or a fit.
    rows
        In place of the spec's own rows.
    output
        Default: the first.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.roc(net, theme="dark")
    """
    return plots.roc(_rankings(net, rows, output, look), **look)


@picture.rendering()
def precision_recall(net: Subject, rows: Rows = None, *, output: str | None = None, **look: Any) -> Plot:
    """Plot precision against recall for each split; for a softmax, for each class on the last split.

    Parameters
    ----------
    net
        A network, or a fit.
    rows
        In place of the spec's own rows.
    output
        Default: the first.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.precision_recall(net)
    """
    return plots.precision_recall(_rankings(net, rows, output, look), **look)


@picture.rendering()
def calibration(net: Subject, rows: Rows = None, *, output: str | None = None, **look: Any) -> Plot:
    """Plot how often the answer is yes against its predicted probability, in up to ten bins of equal weight.

    Parameters
    ----------
    net
        A network, or a fit.
    rows
        In place of the spec's own rows.
    output
        Default: the first.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.calibration(net)
    """
    rankings = _rankings(net, rows, output, look)
    return plots.calibration({name: reliability(*each) for name, each in rankings.items()}, **look)


@picture.rendering()
def effects(found: Uncertainty, *inputs: str, output: str | None = None, **look: Any) -> Plot:
    """Plot what each input adds straight to an output, with confidence bands; the largest effect first.

    Parameters
    ----------
    found
        From `Network.uncertainty`.
    *inputs
        Default: the twelve with the largest effects.
    output
        Default: the first.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> nodes = {"y": {"from": {"x": {"curve": 2}}, "activation": "linear"}}
    >>> rows = {"x": [0, 1, 2, 3, 4, 5, 6], "y": [0.1, 0.9, 2.2, 2.8, 3.1, 2.9, 3.0]}
    >>> net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": "y"}).train(rows).network
    >>> plot = plots.effects(net.uncertainty(rows))
    """
    target = found.model.target(output)
    panels, unit = effect_bands(found, target)
    if not panels:
        message = f"no trained edge leads straight from an input to {quoted(target.name)}"
        raise NetspecError(Problem(message, "plot its response, with bands"))
    for name in inputs:
        if name not in panels:
            message = f"{quoted(name)} has no trained edge straight to {quoted(target.name)}"
            raise NetspecError(Problem(message, suggest(name, panels)))
    beside = ", beside the hidden nodes" if found.hidden else ""
    look.setdefault("title", f"Effects on {target.name}{beside}, with {100 * found.level:g}% intervals")
    return plots.effects({name: panels[name] for name in inputs or panels}, ylabel=f"added to {unit}", **look)


@picture.rendering()
def importance(net: Subject, rows: Rows = None, **look: Any) -> Plot:
    """Plot the importance of each input.

    Parameters
    ----------
    net
        A network, or a fit.
    rows
        In place of the spec's own rows.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.importance(net)
    """
    net = network_of(net)
    shares = importance_of(net, typical_inputs(net, rows)[0]).axes.tolist()
    return importance_bars(dict(zip((axis.name for axis in Space.of(net).axes), shares, strict=True)), **look)


@picture.rendering()
def importance_bars(shares: Mapping[str, float], **look: Any) -> Plot:
    """Plot importances that are already computed.

    Parameters
    ----------
    shares
        Name to share, such as an overview's `inputs` or `nodes`.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> plot = plots.importance_bars({"safety": 0.6, "persons": 0.4})
    """
    return plots.bars(
        {name: 100 * share for name, share in shares.items()}, xlabel="% of the output's swing", **look
    )


def _splits(net: Network, rows: Rows) -> dict[str, Dataset]:
    net.require_weights()
    if not (splits := domain.labelled_splits(net, rows)):
        net.evaluate(rows)  # It says what the data lacks.
        raise DataError(Problem("there are no rows to plot", "pass --data FILE"))
    net.require_settled(*splits.values())
    return splits


def _errors(net: Network, target: Target, data: dict[str, Dataset]) -> dict[str, Errors]:
    splits = {
        split: diagnostics.errors_of(target, own, net.run_outputs(own.matrix)) for split, own in data.items()
    }
    if not (splits := {split: errors for split, errors in splits.items() if errors.actual.size}):
        raise DataError(Problem(f"no row has both a label and an answer for {quoted(target.name)}"))
    return splits


def _rankings(
    subject: Subject, rows: Rows, output: str | None, look: dict[str, Any]
) -> dict[str, tuple[Bools, Floats, Floats]]:
    """The truth, the predicted chance and the weight of each row, by split or by class. `look` may get a title."""
    target = (net := network_of(subject)).target(output)
    splits = _errors(net, target, _splits(net, rows))
    if target.loss == "poisson" or not all(np.isin(e.actual, (-1, 0, 1)).all() for e in splits.values()):
        raise _no_classes(target)
    curves = {
        split: (e.actual[0] == 1, chance_of_yes(target, e.predicted[0], e.actual[0]), e.weight)
        for split, e in splits.items()
    }
    if target.classes:
        split, last = list(splits.items())[-1]
        curves = {
            name: (last.actual[k] == 1, last.predicted[k], last.weight)
            for k, name in enumerate(target.classes)
        }
        look.setdefault("title", f"Each class against the rest, on {split} rows")
    curves = {name: curve for name, curve in curves.items() if curve[0].any() and not curve[0].all()}
    if not curves:
        raise DataError(Problem("the rows are all of one class", "this plot needs both"))
    return curves


def _numeric_target(net: Network, output: str | None) -> Target:
    if (target := net.target(output)).classes:
        raise NetspecError(Problem(f"{quoted(target.name)} gives classes, not numbers", "plot its confusion"))
    return target


def _no_classes(target: Target) -> NetspecError:
    return NetspecError(
        Problem(f"{quoted(target.name)} has no classes in these rows", "plot predicted or residuals")
    )
