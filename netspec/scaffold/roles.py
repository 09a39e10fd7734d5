"""Which column of a table names the subject of each row, and which orders the rows in time."""

import re
from collections.abc import Mapping

import numpy as np

from netspec.arrays import Floats
from netspec.data.tables import Table
from netspec.errors import DataError
from netspec.scaffold.kinds import Kind, is_named_as_identifier

FEWEST_GROUPS = 10

_FEWEST_TIMES = 4
_SUBJECT = (
    r"patient|subject|subj|participant|respondent|person|individual|animal|mouse|customer|client|user|student"
)
_OF_SUBJECT = re.compile(
    rf"({_SUBJECT})[\W_]*(id|no\.?|nr|num|number|nbr|code|name|#)?|[ps]id", re.IGNORECASE
)
_SERIAL = re.compile(r"(?=.*\d)[\w-]+")
_OF_DATES = re.compile(r"(.*[\W_])?(date|datetime|timestamp)", re.IGNORECASE)
_OF_BIRTH = re.compile(r"birth|born|(^|[\W_])dob$", re.IGNORECASE)


def guess_group(table: Table, kinds: Mapping[str, Kind]) -> tuple[str, int] | None:
    """An identifier whose values repeat, and how many it has. One named for a subject comes first."""
    found = []
    for name, kind in kinds.items():
        is_subject = bool(_OF_SUBJECT.fullmatch(name))
        is_named = is_subject or is_named_as_identifier(name)
        if not is_named and "identifier" not in kind.reason:
            continue
        codes, words = table.words(name)
        repeats = FEWEST_GROUPS <= len(words) < np.count_nonzero(codes >= 0)
        if not repeats or 2 * np.bincount(codes + 1).max() > len(codes):
            continue
        if is_named and not any(re.fullmatch(r"-?\d+[.,]\d+", word) for word in words[:200]):
            found.append((is_subject, True, len(words), name))
        elif 2 * len(words) <= len(codes) and all(map(_SERIAL.fullmatch, words[:200])):
            found.append((False, False, len(words), name))
    *_, count, name = max(found, key=lambda each: each[:3], default=(False, False, 0, ""))
    return (name, count) if found else None


def guess_time(table: Table, kinds: Mapping[str, Kind], *, has_group: bool) -> tuple[str | None, list[str]]:
    """The first column of dates that the rows are sorted by, and why others could not be read."""
    faults = []
    for name, kind in kinds.items():
        is_dated = kind.name == "dates" or (kind.name in ("numbers", "counter") and _OF_DATES.fullmatch(name))
        if is_dated and not _OF_BIRTH.search(name):
            try:
                if _orders_rows(table.times(name), has_group):
                    return name, []
            except DataError as error:
                faults.append(
                    f"{error.problems[0].place}: {error.problems[0].message}; {error.problems[0].hint}"
                )
    return None, faults


def _orders_rows(times: Floats, has_group: bool) -> bool:
    """Rising or falling, with a few rows out of place. Without subjects, it may also be a few sorted series."""
    if np.isnan(times).any():
        return False
    counts = np.unique(times, return_counts=True)[1]
    if len(counts) < _FEWEST_TIMES or 2 * counts.max() > len(times):
        return False
    steps = np.sign(np.diff(times))
    is_sorted = max(np.mean(steps[steps != 0] == way) for way in (1, -1)) >= 0.9
    ranks = np.argsort(np.argsort(times, kind="stable"))
    return bool((is_sorted and not has_group) or abs(np.corrcoef(ranks, np.arange(len(times)))[0, 1]) > 0.9)
