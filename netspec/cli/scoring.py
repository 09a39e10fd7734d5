"""Predict the rows of a table for `netspec run`, and count those that deserve a warning."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from netspec.cli import text
from netspec.cli.results import Result
from netspec.data.tables import write_table
from netspec.errors import Problem, quoted
from netspec.files import refuse_input
from netspec.model.ranges import known_ranges, outside_ranges
from netspec.network import Network
from netspec.network.predictor import Batch, Columns, batches, columns_of, joined
from netspec.training.uncertainty import Uncertainty

_MOST_NAMED = 3


@dataclass
class Scoring:
    net: Network
    keep: Sequence[str]
    sample: int | None
    reasons: int | None
    output: str | None
    flag_range: bool
    keep_going: bool
    uncertainty: Uncertainty | None = None
    _rows: Counter[str] = field(default_factory=Counter)
    _outside: Counter[int] = field(default_factory=Counter)
    """Rows, by input node."""
    _first_bad: Problem | None = None
    _lines: list[str] = field(default_factory=list)

    def as_json(self, data: Path) -> Result:
        predictions = joined(self._chunks(data))
        return Result({"predictions": predictions, **self._counts()}, problems=list(self._warnings()))

    def written(self, data: Path, out: Path | None) -> Result:
        if out is not None:
            refuse_input(out, [data, *self.net.source.named_files()])
        write_table(self._chunks(data), out or sys.stdout.buffer)
        lines = [f"Wrote {text.count(self._rows['rows'], 'row')} to {out}.", *self._lines] if out else []
        return Result({"file": out, **self._counts()}, lines, list(self._warnings()))

    def _chunks(self, data: Path) -> Iterator[Columns]:
        net, reasons = self.net, None
        rng = None if self.sample is None else np.random.default_rng(self.sample)
        if self.reasons:
            from netspec.analysis.explaining.reasons import Reasons

            reasons = Reasons(net, self.reasons, self.output)
            self._lines += reasons.sentences()
        for batch in batches(net, data, keep_going=self.keep_going):
            self._count(batch)
            notes = reasons.columns(batch) if reasons else None
            if notes:
                is_answered = np.isfinite(batch.values).all(axis=0)
                self._rows["unexplained"] += int((is_answered & np.isnan(notes["baseline"])).sum())
            notes = self._intervals(batch) | (notes or {})
            yield columns_of(net, batch, keep=self.keep, rng=rng, flag_range=self.flag_range, notes=notes)

    def _intervals(self, batch: Batch) -> Columns:
        found = self.uncertainty.at(batch.raw) if self.uncertainty else {}
        is_answered = np.isfinite(batch.values).all(axis=0)
        return {
            f"{name} {end}": np.where(is_answered, getattr(interval, end), np.nan)
            for name, interval in found.items()
            for end in ("low", "high")
        }

    def _count(self, batch: Batch) -> None:
        (inputs, beyond), causes = outside_ranges(self.net, batch.raw), batch.causes or {}
        self._rows.update(
            rows=len(batch.table), outside_range=int(beyond.any(axis=0).sum()), blank=len(causes)
        )
        if beyond.any():
            self._outside += Counter(dict(zip(inputs.tolist(), beyond.sum(axis=1).tolist(), strict=True)))
        if causes and self._first_bad is None:
            self._first_bad = batch.table.problem(min(causes), None, causes[min(causes)])

    def _counts(self) -> dict[str, Any]:
        return {key: self._rows[key] for key in ("rows", "outside_range", "blank")}

    def _warnings(self) -> Iterator[Problem]:
        def share(key: str) -> str:
            return f"{self._rows[key]:,} of {text.count(self._rows['rows'], 'row')}"

        if self._outside:
            ends, names = known_ranges(self.net), self.net.graph.names
            inputs = [
                f"{quoted(names[node])} ({ends[0, node]:.15g} to {ends[1, node]:.15g}) in {count:,}"
                for node, count in self._outside.most_common(_MOST_NAMED)
            ]
            inputs += [f"and {more:,} more"] if (more := len(self._outside) - _MOST_NAMED) > 0 else []
            message = f"an input is outside its stated or trained range in {share('outside_range')}"
            hint = "answers there are less sure" + "; --flag-range marks those rows" * (not self.flag_range)
            yield Problem.warning("outside-range", f"{message}: {', '.join(inputs)}", hint)
        if first := self._first_bad:
            message = f"left {share('blank')} blank; this is the first: {first.message}"
            yield Problem.warning("blank", message, "the last column gives each cause", place=first.place)
        if self._rows["unexplained"]:
            message = f"no reasons for {share('unexplained')}: there is no finite answer on the way from the baseline"
            yield Problem.warning("unexplained", message, "netspec explain with --baseline can explain one")
