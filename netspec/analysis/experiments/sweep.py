"""Choose among settings by validation within the training rows, and only then score the test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from netspec.analysis.experiments.folds import Folds, from_hand_values
from netspec.analysis.experiments.grid import Grid, at_point, described, points, read_grid, spelled
from netspec.analysis.experiments.refitting import Diverged, uninterrupted
from netspec.analysis.experiments.scoring import Record, Scorer
from netspec.analysis.workers import Running, run_trials
from netspec.errors import NetspecError, Problem
from netspec.model import rows as spec_rows
from netspec.model.evaluation import add_intervals
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.training.fit import Fit, renumbered
from netspec.training.fit import fit as fit_on

if TYPE_CHECKING:
    from renderer.plots import Plot

_MOST_LINES = 6


@dataclass(frozen=True, eq=False)
class Sweep:
    grid: Grid
    points: list[dict[str, Any]]
    """In the order of the grid, as are `records`."""
    records: list[Record]
    ranking: list[int]
    """The numbers of the points, best first."""
    metric: str
    validation: str
    chosen: Network
    """The spec at the best point, not yet trained."""
    fit: Fit[Network]
    """Of the chosen spec on all the training rows. It has the only test score."""
    problems: list[Problem]
    resumed: int
    """The number of fits that came from the checkpoint."""

    def __repr__(self) -> str:
        return f"<Sweep: {len(self.points):,} settings; chose {described(self.best)}>"

    @property
    def best(self) -> dict[str, Any]:
        return self.points[self.ranking[0]]

    def table(self) -> dict[str, list[Any]]:
        """Columns, with a row for each point in the order of the grid."""
        columns: dict[str, list[Any]] = {}
        for key, values in self.grid.items():
            column = [point[key] for point in self.points]
            columns[key] = column if all(map(_is_number, values)) else list(map(spelled, column))
        columns["rank"] = (np.argsort(self.ranking) + 1).tolist()
        for metric in self.records[0].folds:
            columns[metric] = [record.mean(metric) for record in self.records]
            columns[f"{metric}_spread"] = [record.spread(metric) for record in self.records]
        columns["problems"] = ["; ".join(record.problems) for record in self.records]
        for name in ("parameters", "seconds", "memory"):
            columns[name] = [getattr(record, name) for record in self.records]
        return columns

    def plot(self, theme: str = "light") -> "Plot":
        """The metric over the two keys with the most values. Any others are held at their chosen values."""
        from renderer import plots

        keys = list(self.grid)
        shown = sorted(keys, key=lambda key: len(self.grid[key]), reverse=True)[:2]
        shown = [key for key in shown if key == shown[0] or len(self.grid[key]) > 1]
        shape = [len(values) for values in self.grid.values()]
        best = np.unravel_index(self.ranking[0], shape)
        cells = np.arange(len(self.points)).reshape(shape)[
            tuple(slice(None) if key in shown else at for key, at in zip(keys, best, strict=True))
        ]
        cells = cells.T if keys.index(shown[0]) < keys.index(shown[-1]) else cells
        table = self.table()
        means, spreads = (np.array(table[name])[cells] for name in (self.metric, f"{self.metric}_spread"))
        across, *lines = ([v if _is_number(v) else spelled(v) for v in self.grid[key]] for key in shown)
        held = described({key: self.best[key] for key in keys if key not in shown})
        title = f"Mean and spread over {self.validation}" + (f", at {held}" if held else "")
        words = {"metric": f"held-out {self.metric}", "title": title, "theme": theme}
        if not lines:
            return plots.scores(across, means, spreads, key=shown[0], **words)
        style = "lines" if len(lines[0]) <= _MOST_LINES else "map"
        return plots.score_grid(
            lines[0], across, means, spreads, keys=(shown[1], shown[0]), style=style, **words
        )

    def as_json(self) -> dict[str, Any]:
        ranks = self.table()["rank"]
        rows = zip(self.points, ranks, self.records, strict=True)
        return {
            "metric": self.metric,
            "validation": self.validation,
            "settings": [{"setting": point, "rank": rank, **r.as_json()} for point, rank, r in rows],
            "chosen": self.best,
            "resumed": self.resumed,
            "train": self.fit.metrics["train"],
            "test": self.fit.metrics.get("test", {}),
        }


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def sweep(
    net: Network,
    grid: Mapping[str, Any] | Sequence[str] | None = None,
    rows: Rows = None,
    *,
    folds: int | None = None,
    bootstrap: int | None = None,
    metric: str | None = None,
    **running: Unpack[Running],
) -> Sweep:
    """Run a cross-validated grid search, and train the best setting on all the training rows.

    Parameters
    ----------
    net
        The spec to vary.
    grid
        Dotted keys to the values to try, or `KEY=A,B` strings. Default: the spec's `[sweep]`.
    rows
        In place of the spec's own. They are all training rows.
    folds
        The k of k-fold cross-validation. Default: `data.folds`, or 5.
    bootstrap
        Use this many bootstrap samples instead of folds.
    metric
        "rmse", "mse", "mae", "r2" or "r"; for classes also "accuracy", "auc", "log_loss" or "brier"; for classes and
        counts also "deviance". Default: by the kind of outputs.
    **running
        `workers` (cores to use), `scheduler` (a Dask address), `checkpoint` (a file to resume from) and
        `progress(done, total)`.

    Returns
    -------
    Sweep
        The `best` setting, the `chosen` spec, its `fit`, and a `table()` of all scores.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path, set={"train.restarts": 1})
    >>> netspec.sweep(net, {"train.decay": [0.1, 100]}, folds=2).best
    {'train.decay': 0.1}
    """
    net = from_hand_values(net, rows)
    grid = read_grid(net, grid)
    settings = points(grid)
    nets = [at_point(net, point) for point in settings]
    parts = Folds(net, rows, folds, bootstrap)
    scorer = Scorer(nets, parts.dataset(nets[0]), metric)
    batch = run_trials(list(chain.from_iterable(parts.trials(nets))), **running)
    outcomes = batch.by(len(parts))
    records = [scorer.record(*each) for each in zip(nets, outcomes, strict=True)]
    ranking = sorted(range(len(nets)), key=lambda at: scorer.rank(records[at]))

    refusals = {each.refusal: point for point, own in zip(settings, outcomes, strict=True) for each in own}
    refusals.pop("", None)
    problems = [
        Problem.warning("refused", f"{described(point)} could not be trained", cause)
        for cause, point in list(refusals.items())[:5]
    ]
    if np.isnan(records[ranking[0]].mean(scorer.metric)):
        if refusals:
            raise NetspecError(Problem("no setting could be trained", next(iter(refusals))))
        if all(record.failed for record in records):
            raise Diverged(Problem("every setting diverged", "netspec train names the cause"))
        raise NetspecError(Problem(f"no fold has a value for {scorer.metric}", "use fewer folds, or rmse"))

    chosen = nets[ranking[0]]
    splits = chosen.split(rows)
    if rows is None and not np.array_equal(splits.test.rows, parts.splits.test.rows):
        # Its own test rows took part in the choice, so it is trained and scored on those of the sweep.
        whole = spec_rows.dataset(chosen.source, chosen.encoding, splits.train.table, complete=True)
        splits = parts.splits.mapped(lambda split: whole.take(split.rows))
        message = "by itself the chosen spec draws other test rows than those that were scored here"
        hint = "its columns split the rows differently; fix the splits with data.split or data.test_file"
        problems.append(Problem.warning("other rows", message, hint))
    fit = uninterrupted(fit_on(chosen, splits))
    if "test" in fit.metrics:
        add_intervals(fit.metrics["test"], fit.network, renumbered(splits.test, chosen, fit.network))
    batch.finish()
    problems += [*_at_an_end(grid, settings[ranking[0]]), *fit.problems]
    return Sweep(
        grid, settings, records, ranking, scorer.metric, str(parts), chosen, fit, problems, batch.resumed
    )


def _at_an_end(grid: Grid, best: Mapping[str, Any]) -> list[Problem]:
    found = []
    for key, values in grid.items():
        is_range = len(values) > 2 and all(map(_is_number, values)) and key != "train.seed"
        if is_range and best[key] in (min(values), max(values)) and best[key] != 0:
            end = "largest" if best[key] == max(values) else "smallest"
            message = f"the chosen {key}, {best[key]}, is the {end} that was tried"
            found.append(Problem.warning("end of grid", message, "one beyond it may be better"))
    return found
