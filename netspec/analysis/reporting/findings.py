"""What has been measured for a report, which its sections put into words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netspec.analysis import domain, wording
from netspec.analysis.explaining.overview import Overview
from netspec.analysis.labels import label_of
from netspec.analysis.reporting.page import Markup, aside, plot_figure, tag
from netspec.analysis.responses import bounded_space, typical_point
from netspec.analysis.space import Space
from netspec.arrays import Floats
from netspec.data.dataset import Dataset
from netspec.data.targets import Target
from netspec.errors import NetspecError
from netspec.model.metrics import Scores
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.training.fit import Fit
from renderer.figures import narrow
from renderer.plots import Plot

MOST_OUTPUTS = 4
"""That get plots and sentences of their own."""

_ROWS = {"train": "training", "all": "given"}


def rows_of(split: str) -> str:
    return f"{_ROWS.get(split, split)} rows"


@dataclass(frozen=True)
class Findings:
    net: Network
    hand: Network | None
    fit: Fit[Network] | None
    rows: Rows
    plotted: Rows
    """The rows, or the spec's own as they were read once."""
    splits: dict[str, Dataset]
    metrics: dict[str, dict[str, Scores]]
    seen: Overview | None
    """None if the network cannot be run."""
    theme: str

    @property
    def split(self) -> str:
        """The one that is scored: the test rows, if there are any."""
        return list(self.splits)[-1]

    @property
    def scored(self) -> list[Target]:
        targets = self.net.encoding.targets if self.splits else ()
        return [target for target in targets if self.metrics[self.split][target.name]["rows"]]

    @cached_property
    def known(self) -> domain.Sample | None:
        return domain.known_rows(self.net, self.plotted) if self.seen else None

    @cached_property
    def space(self) -> Space:
        return bounded_space(self.net, self.known)

    @cached_property
    def typical(self) -> Floats:
        return np.asarray(typical_point(self.space, self.known))

    def label(self, name: str) -> str:
        return label_of(self.net, name)

    def answers(self, target: Target) -> list[str]:
        """Its classes, or its words for no and yes; nothing for a number."""
        scores = self.metrics[self.split][target.name] if self.splits else {}
        labels = scores.get("confusion", {}).get("labels", ())
        return list(target.classes or wording.no_and_yes(self.net, target) or labels)

    def heading(self, target: Target) -> Iterator[Markup]:
        if len(self.net.encoding.targets) > 1:
            yield tag("h3", self.label(target.name))

    def figure(
        self, title: str, caption: str, make: Callable[..., Plot], *given: Any, **options: Any
    ) -> Markup:
        """A plot that these rows cannot give, such as the ROC curve of one class, is left out with its reason."""
        try:
            with narrow():
                return plot_figure(make(*given, title="", theme=self.theme, **options), title, caption)
        except NetspecError as error:
            return aside(f"{title} There is no plot: {error.problems[0].message}.")
