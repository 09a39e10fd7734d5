"""One HTML file about a network: its diagram, results, diagnosis, checks, and how it differs from the hand weights."""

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
from netspec.analysis.reporting.page import document, figures
from netspec.analysis.reporting.sections import Sections, split_metrics
from netspec.data.split import Splits
from netspec.errors import NetspecError, Place, Problem
from netspec.files import refuse_input, refuse_unsealed, sealed, write_bytes
from netspec.model import picture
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
    count = sum(map(len, domain.labelled_splits(net, rows).values())) if net.encoding.targets else 0
    is_fresh = train and count > 0 and not lineage.is_trained(net) and len(net.graph.parameters.free) > 0
    if is_fresh:
        hand, fit = hand or net, uninterrupted(net.train(rows, progress=progress))
        net = fit.network
    elif train and fit is None and hand and count and rows is None and lineage.trains_quickly(hand, count):
        fit = _replayed(net, hand)

    has_weights = not np.isnan(net.values).any() and not (fit and fit.stop == "diverged")
    can_run = has_weights and bool(net.encoding.targets) and (net.encoding.is_fitted or domain.has_rows(net))
    plotted = net.split() if can_run and count and rows is None else rows
    metrics = split_metrics(net, plotted) if can_run else {}
    seen = overview(fit or net, rows, restarts=None if train else 0, hand=hand) if can_run else None
    checks, problems = run_checks(net), [*lint_wiring(net), *(fit.problems if fit else ())]
    if isinstance(plotted, Splits):
        problems += [problem for problem in plotted.problems if problem not in problems]
    page = Sections(net, hand, rows, plotted, theme)
    sections = {
        "Network": [figures(net.diagram(theme=theme))],
        "Checks": list(page.checks(checks)),
        "Results": list(page.results(metrics)),
        "Training": list(page.training(fit)),
        "Diagnosis": list(page.diagnosis(problems, seen, fit)),
        "What matters": list(page.importance(seen)) if seen else [],
        "Responses": list(page.responses(seen)) if seen else [],
        "Changes from the hand weights": list(page.changes()),
        "Spec": list(page.source(hand if is_fresh and hand else net)),
    }
    opening = page.opening(is_fresh, metrics, checks)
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
