"""Dates and times as seconds since 1970."""

import re
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from math import nan

import numpy as np

from netspec.arrays import Floats

_CLOCK = re.compile(
    r"(?:(?<=\d)T)?(?<!\d)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT))?(?: ?[+-]\d\d:?\d\d)?)",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|\d{4})")
_QUARTER = re.compile(r"(?=.*(\d{4}))(?:\d{4}[- ]?)?Q([1-4])(?:[- /]?\d{4})?", re.IGNORECASE)
_MONTH_AND_YEAR = re.compile(r"([^\W\d]{3,})[- ](\d\d)")  # Jan-24, as Excel shows a month
_EPOCH = datetime(1970, 1, 1)


def seconds(texts: Sequence[str]) -> Floats:
    """[2, text]: read with the day first, and with the month first. NaN where that gives no date.

    A time with no zone is taken as UTC.
    """
    # Rows share their days and their times of day, so each is parsed once.
    day, clock = cache(_day), cache(_clock)

    def both(text: str) -> tuple[float, float]:
        try:
            return (moment := _timestamp(datetime.fromisoformat(text))), moment
        except ValueError:
            before, *time = _CLOCK.split(text, maxsplit=1)
        if not time:
            return day(text)
        date, since_midnight = f"{before} {time[1]}".strip(" ,"), clock(time[0])
        day_first, month_first = day(date) if date else (0.0, 0.0)
        return day_first + since_midnight, month_first + since_midnight

    return np.array([both(text) for text in texts], float).reshape(-1, 2).T


def _day(text: str) -> tuple[float, float]:
    if parts := _YEAR_LAST.fullmatch(text):
        date, year = " ".join(parts.groups()), "%Y" if len(parts[3]) == 4 else "%y"
        return _formatted(date, f"%d %m {year}"), _formatted(date, f"%m %d {year}")
    if parts := _QUARTER.fullmatch(text):
        moment = _formatted(f"{parts[1]} {3 * int(parts[2]) - 2}", "%Y %m")
    elif parts := _MONTH_AND_YEAR.fullmatch(text):
        moment = _formatted(f"{parts[1][:3]} {parts[2]}", "%b %y")
    elif re.fullmatch(r"[+-]?\d{4,9}-\d\d-\d\d", text):  # Python's years end at 9999
        try:
            moment = float(np.datetime64(text, "s").astype(np.int64))
        except ValueError:
            moment = nan
    elif re.fullmatch(r"[\d.,+-]\d*[.,]?\d*", text):  # a plain number
        moment = nan
    else:
        moment = _parsed(text, _EPOCH)
        if moment != _parsed(text, datetime(1971, 2, 1)):  # it lacks a year or a month
            moment = nan
    return moment, moment


def _clock(text: str) -> float:
    return _parsed(text, _EPOCH)


def _formatted(text: str, form: str) -> float:
    try:
        return _timestamp(datetime.strptime(text, form))
    except ValueError:
        return nan


def _parsed(text: str, default: datetime) -> float:
    from dateutil import parser

    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            return _timestamp(parser.parse(text, default=default))
    except (ValueError, ArithmeticError, parser.UnknownTimezoneWarning):
        return nan


def _timestamp(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
