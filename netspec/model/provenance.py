"""What a trained spec records of its rows, so that no row that it was trained on is ever called a test row.

The record is a digest of all the rows that training saw, and hashes of the rows that it held out. While the table
gives the same digest, the split is as it was. Once it does not, only rows known to be held out are test rows.

For which numbers were learned, see `spec/learned.py`. In short: a `[trained]` table with a `version` marks a network
as trained or imported. Without `learned`, none of its numbers is a hand value, but for those under the key `hand`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from netspec.arrays import Bools, is_among
from netspec.data.clusters import ALONE
from netspec.data.dataset import Dataset
from netspec.data.split import Splits
from netspec.spec.learned import packed, truncated, unpacked

ROW_KEYS = ("data_hash", "split_by", "held_out", "until")

_BYTES, _MOST_ROWS, _MOST_RANGES = 6, 1000, 300

Record = Mapping[str, Any]


def is_trained(record: Record) -> bool:
    return "version" in record


def is_trained_on(record: Record, rows: Dataset) -> bool:
    """Whether these are all the rows that the network has ever seen. Their targets may have changed."""
    return str(record.get("data_hash"))[:8] == rows.digest()[:8]


def is_listed(record: Record, rows: Dataset) -> Bools:
    """[row]: whether training held it out."""
    return np.isin(truncated(rows.identity, _BYTES), unpacked(record.get("held_out", ""), _BYTES))


def past(record: Record, rows: Dataset) -> Dataset | None:
    """The rows up to the end of training, if those are just the ones that the network has seen."""
    earlier = rows.take(rows.time <= record.get("until", -np.inf))
    return earlier if len(earlier) and is_trained_on(record, earlier) else None


def record_of(earlier: Record, splits: Splits) -> dict[str, Any]:
    """After training on these splits, from numbers that had the `earlier` record."""
    seen, test = splits.train.joined(splits.validation), splits.test
    record = _ranges(seen)
    if not is_trained(earlier) or is_trained_on(earlier, seen) or (len(test) and splits.is_as_trained):
        record["data_hash"] = seen.digest()
        record |= {"until": float(seen.time.max())} if seen.has_times else {}
    elif not splits.is_unseen:
        return record
    # A row that is alike by chance to a training row cannot be told from it.
    distinct = test.identity[(test.cluster != ALONE) | ~is_among(test.identity, seen.identity)]
    if len(distinct) and len(distinct) == len(test):
        record["held_out"] = packed(np.unique(distinct)[:_MOST_ROWS], _BYTES)
    return record


def _ranges(rows: Dataset) -> dict[str, Any]:
    """The ends of each number column, unless the columns are too many to read."""
    fields = [field for field in rows.encoding.fields if not field.words]
    features = {column: at for f in fields for column, at in zip(f.columns, f.features, strict=True)}
    counted = rows.encoding.usable(rows.matrix) & (rows.weight > 0)
    ranges, whole = {}, []
    for column, at in features.items() if len(features) <= _MOST_RANGES else ():
        cells = rows.matrix[at]
        is_known = counted & np.isfinite(cells)
        if len(values := cells if is_known.all() else cells[is_known]):
            ranges[column] = [float(values.min()), float(values.max())]
            whole += [column] if values[0] % 1 == 0 and (values == values.round()).all() else []
    return {key: found for key, found in (("ranges", ranges), ("whole_numbers", whole)) if found}
