"""Rows that are not cases: totals and averages of other rows, and a second header."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.data.tables.notation import readings
from netspec.data.tables.table import EMPTY, Table
from netspec.data.tables.units import split_unit
from netspec.errors import DataError, quoted

_TOTAL = (
    r"(sub-?)?total(s|e|es|t|en)?|totaal|sum|summe|somme|suma|soma|gesamt\w*|insgesamt"
    r"|итого|всего|[合总總小][計计]"
)
_MEAN = r"all|overall|average|avg|mean|mittelwert|durchschnitt|moyenne|media|promedio|平均"
_LABEL = rf"(?i)^\W*((.* )?({_TOTAL})([ :(].*)?|{_MEAN})\W*$"
_PLAIN_TOTAL = rf"(?i)^\W*(grand )?({_TOTAL})\W*$"
_COLUMNS = 30  # the first so many are evidence enough
_LABEL_COLUMNS = 3
_SMALL = 100_000  # rows that are quickly searched for labels, even in columns of numbers
_LAST_ROWS = 5
_MOST_LABELS = 20
_DELETE = "delete the row, or it would be learned as if it were a case"


def refuse_summaries(table: Table) -> None:
    """A summary holds the sum or the mean of the rows it follows, under a label; or unlabelled, their sums."""
    count = len(table)
    if count < 4:
        return
    ends = table.rough_numbers(np.r_[: min(count - 1, 100), count - 1], _COLUMNS)
    labels = dict(_labels(table, numeric=~np.isnan(ends[:, 0]) & (count > _SMALL)))
    ends = np.abs(ends[~np.isnan(ends[:, -1])])
    stands_out = ends[:, -1] > np.nan_to_num(ends[:, :-1]).max(axis=1)
    may_be_unlabelled = count > 5 and stands_out.sum() >= max(2, len(ends) / 2)
    if not labels and not may_be_unlabelled:
        return
    values = table.rough_numbers(slice(None), _COLUMNS)
    is_case = ~np.isin(np.arange(count), list(labels))
    rows = sorted(labels)
    summaries, has_footer = [], False
    for at, row in enumerate(rows):
        is_footer = row >= count - _LAST_ROWS and list(labels.values()).count(labels[row]) == 1
        if at >= _MOST_LABELS and not is_footer:
            continue
        since = rows[at - 1] + 1 if at else 0
        parts = [values[:, since:row], *([values[:, is_case]] if is_footer or not row else [])]
        needed = max(1, np.count_nonzero(~np.isnan(values[:, row])) / 2)
        if any(_matches(part, values[:, row], means=is_footer) >= needed for part in parts):
            summaries.append(row)
            has_footer |= is_footer
    # One of many rows with such a label may add up by chance.
    if has_footer or 2 * len(summaries) > min(len(rows), _MOST_LABELS):
        message = f"the row {quoted(labels[summaries[0]])} sums up other rows"
        raise DataError(table.problem(summaries[0], None, message, _DELETE))
    if may_be_unlabelled and _matches(values[:, :-1], values[:, -1], means=False) >= max(2, len(ends) / 2):
        raise DataError(
            table.problem(count - 1, None, "this row holds the totals of the rows above", _DELETE)
        )


def _labels(table: Table, numeric: Bools) -> Iterator[tuple[int, str]]:
    """Those in the last rows, and in any row of the first columns. A label that many rows have is a category."""
    for at in range(min(len(table.names), _COLUMNS)):
        first = 0 if at < _LABEL_COLUMNS and not numeric[at] else max(len(table) - _LAST_ROWS, 0)
        found = table.matching(at, _LABEL, first)
        if 3 * len(found) <= len(table):
            yield from found


def _matches(part: Floats, summary: Floats, *, means: bool) -> int:
    """In how many columns the summary is the sum or the mean of the part, to a spreadsheet's rounding.

    A column counts only if that is no value of the part, since small counts agree by chance.
    """
    filled = np.count_nonzero(~np.isnan(part), axis=1)
    with np.errstate(all="ignore"):
        sums = np.nansum(part, axis=1)
        is_mean = np.isclose(summary, sums / filled, rtol=5e-3, atol=0) & (summary % 1 != 0)
    agrees = np.isclose(summary, sums, rtol=1e-3, atol=0) | (is_mean & means)
    return int((agrees & (filled >= 3) & (summary != 0) & ~(part == summary[:, None]).any(axis=1)).sum())


def refuse_margins(table: Table, rows: Sequence[str], columns: Sequence[str], values: Floats) -> None:
    """In a matrix of any size. A name that has both a row and a column is a margin only if both are sums."""
    is_margin: dict[str, bool] = {}
    for names, lines in ((rows, values), (columns, values.T)):
        for name, line in zip(names, lines, strict=True):
            if re.match(_LABEL, name):
                adds_up = len(lines) > 2 and np.allclose(2 * line, lines.sum(axis=0), rtol=1e-3)
                is_margin[name] = is_margin.get(name, True) and adds_up
    for name in filter(is_margin.get, is_margin):
        hint = "delete it, or it would become a node"
        raise table.request.refusal(f"{quoted(name)} holds the totals of the other cells", hint)


def refuse_stray_rows(table: Table, names: list[str]) -> None:
    """What a spec's own types would catch, but a guess at the types would take for words."""
    if len(table) < 6:
        return
    for at in range(min(len(table.names), _COLUMNS)):
        if table.matching(at, _PLAIN_TOTAL, len(table) - _LAST_ROWS):
            (row, label), *others = table.matching(at, _PLAIN_TOTAL)
            if not others:
                raise DataError(
                    table.problem(row, None, f"the row {quoted(label)} looks like a total", _DELETE)
                )
    names, odd, usual = names[:_COLUMNS], [], 0
    head = next(table.parts(1000))
    for name in names:
        codes, words = head.words(name)
        if codes[0] == EMPTY:
            continue
        is_number = np.array([bool(readings(split_unit(word)[0])) for word in words])
        below = codes[1:][codes[1:] != EMPTY]
        if not len(below) or not (is_number[below].mean() > 0.6 or 3 * len(words) <= len(below)):
            continue
        if is_number[0] or 0 in below:
            usual += 1
        else:
            odd.append(words[0])
    if len(odd) >= max(2, 2 * usual):
        message = (
            f"this row ({quoted(odd[0][:60])}, ...) looks like a second header, of units or descriptions"
        )
        raise DataError(table.problem(0, None, message, _DELETE))
