"""The same held-out parts of one spec's training rows, for several networks. Test rows take no part."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netspec.analysis.trials import Part, Trial
from netspec.arrays import Ints
from netspec.data import split
from netspec.data.dataset import Dataset
from netspec.data.split import VALIDATION, Splits, hold_out
from netspec.errors import DataError, NetspecError, Place, Problem, SpecError
from netspec.model import provenance
from netspec.model import rows as spec_rows
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.spec import limits
from netspec.training import warm_start
from netspec.training.preparing import without_placed_knots


def from_hand_values(net: Network, rows: Rows) -> Network:
    """The spec without its trained numbers, which have seen the rows that the folds hold out."""
    if not provenance.is_trained(net.source.trained):
        return net.overlay() if net.is_revalued else net
    parameters, columns = net.graph.parameters, warm_start.split_columns(net)
    # A curve's middle height is learned as 0, which makes every 0 that was written by hand look learned too.
    frozen = np.flatnonzero(~parameters.moves() & net.learned & (net.given != 0))
    if len(frozen) and rows is None and net.split().is_as_trained:
        fault = "is fixed at a value that was trained on the rows that the folds hold out"
        problems = net.graph.param_problems(frozen, fault, "free it, or use the spec that you wrote")
        raise SpecError(*net.source.locate_all(list(problems)))
    is_moved = rows is None and set(columns) != set(net.spec.data.split_by or net.encoding.input_columns)
    fresh = warm_start.untrained(net).overlay({"data.split_by": columns} if is_moved else {})
    return without_placed_knots(fresh, net.split(rows).train) if net.graph.lowered.curves else fresh


def clustered_splits(net: Network, rows: Rows) -> Splits:
    """As `net.split`, but given rows too are marked with the clusters that resampling keeps together."""
    splits = net.split(rows)
    return (
        splits if rows is None else Splits.only(*spec_rows.clustered(net.source, net.encoding, splits.train))
    )


def refuse_too_many(count: int, what: str, rows: int = 1) -> None:
    """`what` names the samples, each of which is drawn from so many `rows`."""
    if count > (most := min(limits.SAMPLES, limits.SAMPLED_ROWS // max(rows, 1))):
        scope = f" for {rows:,} rows" if most < limits.SAMPLES else ""
        message = f"{count:,} {what} are over the limit of {most:,}{scope}"
        raise NetspecError(Problem(message, "use fewer; a few hundred are enough for most purposes"))


class Folds:
    """The base spec's split decides which rows there are, also for networks that read other columns."""

    def __init__(
        self, base: Network, rows: Rows = None, folds: int | None = None, bootstrap: int | None = None
    ) -> None:
        self.base, self.splits, data = base, clustered_splits(base, rows), base.spec.data
        train, validation, _ = self.splits
        # Validation rows that were drawn are drawn again in each fold. Those that a column names stay as they are.
        self.redraws = rows is None and (data.split is None or not len(validation) or data.validation > 0)
        self._rows = np.concatenate([train.rows, validation.rows])
        self._read: dict[str, Dataset] = {}
        everything = self.dataset(base)
        pool = everything.take(np.arange(len(everything) if self.redraws else len(train)))
        self.size, self.is_bootstrap = len(pool), bootstrap is not None
        if folds is not None and bootstrap is not None:
            raise NetspecError(Problem("folds and bootstrap are two ways to validate", "choose one"))
        count = next(number for number in (bootstrap, folds, data.folds) if number is not None)
        if count < 2:
            raise NetspecError(Problem("there must be 2 or more folds or bootstrap samples"))
        if len(pool) < (2 if self.is_bootstrap else count):
            message = f"there are only {len(pool)} training rows, too few for {count} folds"
            raise DataError(Problem(message, "use more rows or fewer folds", place=Place(pool.table.origin)))
        refuse_too_many(count, "bootstrap samples" if self.is_bootstrap else "folds", len(pool))
        if self.is_bootstrap:
            self.folds = [split.bootstrap(pool, data.seed, sample) for sample in range(count)]
        else:
            self.folds = split.folds(pool, base.encoding.targets, count, data.seed)
        """For each: how often each row is trained on, and the rows that are scored."""
        if not self.is_bootstrap and not all(counts.any() and held.any() for counts, held in self.folds):
            message = f"the training rows have too few different subjects, times or inputs for {count} folds"
            raise DataError(Problem(message, "use fewer folds", place=Place(pool.table.origin)))

    def __len__(self) -> int:
        return len(self.folds)

    def __str__(self) -> str:
        kind = "bootstrap samples" if self.is_bootstrap else "folds"
        return f"{len(self):,} {kind} of {self.size:,} training rows"

    def dataset(self, net: Network) -> Dataset:
        """The training and validation rows, as `net` reads them. They keep the base spec's identities."""
        encoding = net.encoding
        key = repr((encoding.fields, encoding.targets, net.spec.data.row_weight))
        if key not in self._read:
            train, validation, _ = self.splits
            data = spec_rows.dataset(net.source, encoding, train.table, complete=True).take(self._rows)
            own = train.joined(validation)
            self._read[key] = replace(data, identity=own.identity, cluster=own.cluster, time=own.time)
        return self._read[key]

    def trials(self, nets: Sequence[Network]) -> list[list[Trial]]:
        """For each network, a trial for each fold. A row that one of them drops is scored for none."""
        datasets, base = [self.dataset(net) for net in nets], self.dataset(self.base)
        usable = [net.encoding.usable(data.matrix) for net, data in zip(nets, datasets, strict=True)]
        scored = np.logical_and.reduce(usable)[: self.size]
        held = [Part.of(base, np.flatnonzero(scored & chosen)) for _, chosen in self.folds]
        shared: dict[tuple[int, float], list[tuple[Part, Part]]] = {}
        found = []
        for net, data in zip(nets, datasets, strict=True):
            share = net.spec.data.validation if self.redraws else 0.0
            if (id(data), share) not in shared:
                shared[id(data), share] = [self._parts(data, counts, share) for counts, _ in self.folds]
            parts = zip(shared[id(data), share], held, strict=True)
            found.append([Trial(net, data, (*fitted, out)) for fitted, out in parts])
        return found

    def _parts(self, data: Dataset, counts: Ints, share: float) -> tuple[Part, Part]:
        drawn, named = np.flatnonzero(counts), np.arange(self.size, len(data))
        numbered = replace(self.dataset(self.base).take(drawn), rows=drawn)
        train, validation = hold_out(
            numbered, self.base.encoding.targets, share, self.base.spec.data.seed, VALIDATION
        )
        stopping = Part.of(data, validation.rows, counts[validation.rows]) if share else Part.of(data, named)
        return Part.of(data, train.rows, counts[train.rows]), stopping
