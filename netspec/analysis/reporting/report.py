"""One HTML file about a network: what it does, how good it is, and the evidence for that."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from netspec.analysis import domain, lineage
from netspec.analysis.checking.checks import run_checks, validate_checks
from netspec.analysis.checking.lints import lint_wiring
from netspec.analysis.checking.verdict import Verdict
from netspec.analysis.experiments.refitting import uninterrupted
from netspec.analysis.explaining.overview import overview
from netspec.analysis.outcomes import is_mostly_direct
from netspec.analysis.reporting import answers, curves, scores, summary, training_rows, workings
from netspec.analysis.reporting.findings import Findings
from netspec.analysis.reporting.page import document
from netspec.data.split import Splits
from netspec.errors import DataError, NetspecError, Place, Problem
from netspec.files import refuse_input, refuse_unsealed, sealed, write_bytes
from netspec.model import evaluation, picture
from netspec.model.metrics import Scores
from netspec.model.rows import Rows
from netspec.network import Network, StrPath
from netspec.optim.stages import Progress
from netspec.training.fit import Fit
from renderer import Options


@dataclass(frozen=True)
class Report:
    path: Path
    network: Network = field(repr=False)
    """The one that the page describes."""
    fit: Fit[Network] | None
    """The training that the page shows, if any."""
    metrics: dict[str, dict[str, Scores]]
    checks: list[Verdict]
    problems: list[Problem]


def report(
    net: Network | Fit[Network],
    path: StrPath,
    *,
    hand: Network | None = None,
    rows: Rows = None,
    by: str | None = None,
    train: bool = True,
    theme: str = "light",
    force: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Report:
    """Write a self-contained HTML report on a network.

    Parameters
    ----------
    net
        A network, or a fit.
    path
        The file to write.
    hand
        The spec to compare a trained network with. Default: the one beside its file.
    rows
        In place of the spec's own rows.
    by
        A column. Each of its subgroups is scored too.
    train
        Train an untrained spec first, if it has rows. No trained spec is saved.
    theme
        "light" or "dark".
    force
        Replace any file there. Otherwise only an earlier report, unedited, is replaced.
    progress
        As for `Network.train`.

    Returns
    -------
    Report
        The `path`, and the network, fit, metrics and checks that the page shows.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> netspec.report(net, "car.html", train=False).path.name
    'car.html'
    """
    fit, net = (net, net.network) if isinstance(net, Fit) else (None, net)
    path, hand = Path(path), hand or lineage.origin(net)
    _refuse(path, [*net.source.named_files(), *(hand.source.named_files() if hand else ())], force)
    with picture.rendering():
        Options(theme=theme)
    validate_checks(net)
    plotted = domain.read_once(net, rows) if net.encoding.targets else rows
    splits = domain.labelled_splits(net, plotted) if net.encoding.targets else {}
    count = sum(map(len, splits.values()))
    if by is not None:
        if not count:
            raise DataError(Problem("subgroups need rows with targets", "add [data], or pass --data FILE"))
        evaluation.subgroups(list(splits.values())[-1], by)  # A bad column is refused before training.
    is_fresh = train and count > 0 and not lineage.is_trained(net) and len(net.graph.parameters.free) > 0
    if is_fresh:
        hand, fit = hand or net, uninterrupted(net.train(rows, progress=progress))
        net, plotted = fit.network, domain.read_once(fit.network, rows)
    elif train and fit is None and hand and count and rows is None and lineage.trains_quickly(hand, count):
        fit = _replayed(net, hand)

    has_weights = not np.isnan(net.values).any() and not (fit and fit.stop == "diverged")
    can_run = has_weights and bool(net.encoding.targets) and (net.encoding.is_fitted or domain.has_rows(net))
    plotted = plotted if can_run and count else rows
    splits = domain.labelled_splits(net, plotted) if can_run else {}
    metrics = {split: net.scores(data, strict=False) for split, data in splits.items()}
    if by is not None and splits:
        last = list(splits)[-1]
        metrics |= evaluation.evaluate(net, {last: splits[last]}, by, intervals=True)
    restarts = None if train and not is_mostly_direct(net) else 0
    seen = overview(fit or net, plotted, restarts=restarts, hand=hand) if can_run else None
    checks, problems = run_checks(net), [*lint_wiring(net), *(fit.problems if fit else ())]
    if isinstance(plotted, Splits):
        problems += [problem for problem in plotted.problems if problem not in problems]
    found = Findings(net, hand, fit, rows, plotted, splits, metrics, seen, theme)
    cards = scores.scorecards(found)
    sections = {
        "How good it is": scores.scores(found, cards),
        "What each input does": curves.inputs(found),
        "Where it goes wrong": answers.answers(found),
        "Subgroups": scores.subgroups(found, cards, by),
        "The data": training_rows.data(found),
        "Warnings": workings.warnings(problems),
        "Checks": workings.checks(checks),
        "The network": workings.network(found),
        "Training": workings.training(found),
        "Changes from the hand weights": workings.changes(found),
        "Spec": workings.source(hand if is_fresh and hand else net),
    }
    opening = summary.opening(found, cards, checks, problems, is_fresh=is_fresh)
    text = document(net.spec.name or Path(net.source.name).name, opening, sections, theme)
    write_bytes(path, sealed(text.encode()))
    return Report(path, net, fit, metrics, checks, problems)


def _refuse(path: Path, inputs: list[Path], force: bool) -> None:
    refuse_input(path, inputs)
    if path.suffix.lower() not in (".html", ".htm"):
        raise NetspecError(
            Problem("a report is an HTML file", "end the name with .html", place=Place(str(path)))
        )
    if not force:
        refuse_unsealed(path)


def _replayed(net: Network, hand: Network) -> Fit[Network] | None:
    """A trained spec keeps no history, but training is repeatable: if the same numbers come out, it is the same run."""
    try:
        fit = uninterrupted(hand.train())
    except NetspecError:
        return None
    return fit if lineage.is_same(fit.network, net) else None
