"""Which column of a table names the subject of each row, and which orders the rows in time."""

import re
from collections.abc import Mapping

import numpy as np

from netspec.arrays import Floats
from netspec.data.tables import Table
from netspec.errors import DataError
from netspec.scaffold.kinds import Kind, is_named_as_identifier

FEWEST_GROUPS = 10

_FEWEST_TIMES = _FEWEST_SPECIMENS = 4
# Serial labels that are few enough to be categories are subjects only if they are many, with a few rows each.
_FEWEST_SERIALS, _MOST_ROWS_EACH = 20, 20
_SUBJECT = (
    r"patient|subject|subj|participant|respondent|person|individual|animal|mouse|customer|client|user|student"
    r"|usubj|speaker|donor"
)
_OF_SUBJECT = re.compile(
    rf"({_SUBJECT})[\W_]*(id|no\.?|nr|num|number|nbr|code|name|#)?|[pse]id|mrn", re.IGNORECASE
)
_OF_SPECIMEN = re.compile(r"(sample|specimen)([\W_]*(id|name))?|orig\.ident", re.IGNORECASE)
_SERIAL = re.compile(r"(?=.*\d)[\w-]+")
_OF_DATES = re.compile(r"(.*[\W_])?(date|datetime|timestamp)", re.IGNORECASE)
_OF_PERIODS = re.compile(
    r"(year|quarter|month|week|day|period|time)([\W_]*(no\.?|nr|num|number))?", re.IGNORECASE
)
_OF_BIRTH = re.compile(r"birth|born|(^|[\W_])dob$", re.IGNORECASE)


def guess_group(
    table: Table, kinds: Mapping[str, Kind], *, specimens: bool = False
) -> tuple[str, int] | None:
    """An identifier whose values repeat, and how many it has. One named for a subject comes first.

    With `specimens`, the rows may be many cells from a few samples or subjects.
    """
    found = []
    for name, kind in kinds.items():
        is_subject = bool(_OF_SUBJECT.fullmatch(name))
        is_specimen = specimens and (is_subject or bool(_OF_SPECIMEN.fullmatch(name)))
        is_named = is_subject or is_specimen or is_named_as_identifier(name)
        if not is_named and "identifier" not in kind.reason and not _has_serial_labels(name, kind):
            continue
        codes, words = table.words(name)
        fewest = _FEWEST_SPECIMENS if is_specimen else FEWEST_GROUPS
        repeats = fewest <= len(words) < np.count_nonzero(codes >= 0)
        if not repeats or 2 * np.bincount(codes + 1).max() > len(codes):
            continue
        if is_named and not any(re.fullmatch(r"-?\d+[.,]\d+", word) for word in words[:200]):
            found.append((is_subject, True, len(words), name))
        elif 2 * len(words) <= len(codes) and all(map(_SERIAL.fullmatch, words[:200])):
            found.append((False, False, len(words), name))
    *_, count, name = max(found, key=lambda each: each[:3], default=(False, False, 0, ""))
    return (name, count) if found else None


def _has_serial_labels(name: str, kind: Kind) -> bool:
    """Many labels that differ only in their digits, such as s0, s1, ... or 01-0, 01-1, ..., with few rows each."""
    labels = kind.words
    if len(labels) < _FEWEST_SERIALS or sum(kind.counts) > _MOST_ROWS_EACH * len(labels):
        return False
    if _OF_PERIODS.fullmatch(name) or len({re.sub(r"\d+", "0", label) for label in labels}) > 1:
        return False
    # Bands such as 10-14 and 15-19 also differ only in digits, but each starts with a number of its own.
    starts = {re.split(r"\D", label)[0] for label in labels}
    return 2 * len(starts) <= len(labels)


def guess_time(table: Table, kinds: Mapping[str, Kind], *, has_group: bool) -> tuple[str | None, list[str]]:
    """The first column of dates or periods that the rows are sorted by, and why others could not be used."""
    faults = []
    for name, kind in kinds.items():
        is_numeric = kind.name in ("numbers", "counter")
        is_period = is_numeric and _OF_PERIODS.fullmatch(name) and not kind.unit and not kind.blanks
        is_dated = kind.name == "dates" or (is_numeric and _OF_DATES.fullmatch(name))
        if not (is_dated or is_period) or _OF_BIRTH.search(name):
            continue
        try:
            times = table.times(name)
        except DataError as error:
            faults.append(error.problems[0])
            continue
        empty = np.isnan(times)
        if not (_orders_rows(times[~empty], has_group) if is_dated else _is_monotonic(times[~empty])):
            continue
        if not empty.any():
            return name, []
        hint = "fill it in, or delete the row"
        faults.append(table.problem(int(empty.argmax()), name, "the cell is empty", hint))
    return None, [f"{fault.place}: {fault.message}; {fault.hint}" for fault in faults]


def _is_monotonic(times: Floats) -> bool:
    """Strictly so: a number such as a month or a duration that repeats is an ordinary input."""
    steps = np.diff(times)
    return len(times) >= _FEWEST_TIMES and bool((steps > 0).all() or (steps < 0).all())


def _orders_rows(times: Floats, has_group: bool) -> bool:
    """Rising or falling, with a few rows out of place. Without subjects, it may also be a few sorted series."""
    counts = np.unique(times, return_counts=True)[1]
    if len(counts) < _FEWEST_TIMES or 2 * counts.max() > len(times):
        return False
    steps = np.sign(np.diff(times))
    is_sorted = max(np.mean(steps[steps != 0] == way) for way in (1, -1)) >= 0.9
    ranks = np.argsort(np.argsort(times, kind="stable"))
    return bool((is_sorted and not has_group) or abs(np.corrcoef(ranks, np.arange(len(times)))[0, 1]) > 0.9)
