"""Which numbers in a trained spec were learned, and which a person wrote.

`[trained] learned` holds a short hash of each learned number, so one that is typed in later counts as a hand value,
and renaming or moving nodes changes nothing. A `[trained]` table with a `version` and no `learned`, as an importer
writes, says that all the numbers were learned.
"""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats, Hashes, mix
from netspec.spec.overlay import entries, parameters
from netspec.spec.text import Document
from netspec.spec.values import as_table, is_number

_BYTES = 3
_MEASURED = ("stop", "epochs", "settings", "metrics")


def packed(hashes: Hashes, size: int) -> str:
    """The lowest `size` bytes of each hash, as text."""
    cut = np.unique(truncated(hashes, size)).astype("<u8").view(np.uint8).reshape(-1, 8)[:, :size]
    return base64.b64encode(cut.tobytes()).decode()


def unpacked(text: str, size: int) -> Hashes:
    """Raises ValueError for a text that `packed` did not write."""
    cut = np.frombuffer(base64.b64decode(text, validate=True), np.uint8).reshape(-1, size)
    return np.pad(cut, ((0, 0), (0, 8 - size))).view("<u8").ravel()


def truncated(hashes: Hashes, size: int) -> Hashes:
    return hashes & np.uint64(256**size - 1)


def _hashes(values: Floats) -> Hashes:
    """Of the size alone, since a threshold is the negative of a bias."""
    return mix(np.abs(np.asarray(values, float)).view(np.uint64))


def record_of(learned: Floats) -> str:
    return packed(_hashes(learned), _BYTES)


def is_learned(values: Floats, record: str | None) -> Bools:
    if record is None:
        return np.ones(len(values), bool)
    return np.isin(truncated(_hashes(values), _BYTES), unpacked(record, _BYTES))


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, list):
        for item in value:
            yield from _numbers(item)
    elif is_number(value):
        yield value


def before_editing(document: Document) -> Document:
    """What stays true of [trained] when the spec changes: where its numbers came from, but not how they scored."""
    record = {key: value for key, value in entries(document.get("trained")).items() if key not in _MEASURED}
    if "version" in record and "learned" not in record:
        stated = [as_table(parameter).get("value") for _, parameter in parameters(document)]
        record["learned"] = record_of(np.array(list(_numbers(stated)), float))
    return record
