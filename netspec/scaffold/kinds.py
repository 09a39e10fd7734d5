"""What a column holds, guessed from its cells and name: numbers, levels, categories, or nothing of use."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from netspec.arrays import Floats
from netspec.data.tables.missing_codes import Codes, likely_codes
from netspec.data.tables.notation import readings
from netspec.data.tables.spelling import by_fold, fold
from netspec.data.tables.table import EMPTY, Table
from netspec.data.tables.units import is_currency, split_unit, unit_key
from netspec.errors import DataError, quoted
from netspec.scaffold.levels import in_order

_FEW = 12
_BLANKS = re.compile(r"null|none|nil|na|n\.a\.|n/a|nan|missing|unknown|--?|[–—.]|\\n")
_ERROR = re.compile(r"#[A-Z][A-Z/0_]+[!?]|#{3,}|Err:\d+")
_NEARLY_NUMBER = re.compile(r"[<>≤≥~]=? ?-?[\d.,]+.{0,10}|\([\d.,]+\)|[\d.,]+[-*]")
_UNIT = re.compile(r"(?!(st|nd|rd|th|more|or .*|and .*)$)[^\d\s()]\S{0,14}( [^\d\s]{1,10})?", re.IGNORECASE)
_PADDED = re.compile(r"0\d{3,}")
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z]I[dD]$"
    r"|(?i:^(row|row.?names?|no\.|#|unnamed: \d+|__index_level_\d+__)$)"
)
_NUMBERED = re.compile(r"([\W_](no|nr|num|number)\.?|#)$", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d{4}-(0\d|1[0-2])|\d\d?:\d\d"
    rf"|\d\d?[- .]+{_MONTH}[- ,]+\d+|{_MONTH} \d\d?(st|nd|rd|th)?,? \d+|{_MONTH}[- ]\d{{4}})([t :,].*)?"
)
_AMOUNT = re.compile(r"[-+(]?[$€£¥] ?[\d.,' -]+\)?|[-+]?\d[\d.,' ]*[^\d]{1,5}")


@dataclass(frozen=True)
class Kind:
    """`words` are in their order for levels, else sorted. `reason` says why a column is of no use."""

    name: Literal["numbers", "binary", "counter", "levels", "categories", "dates", "useless"]
    empty: int = 0
    words: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()
    reason: str = ""
    unit: str | None = None
    blanks: tuple[str, ...] = ()
    """Words such as NULL, in a column that is otherwise numbers."""
    codes: Codes | None = None


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(name))


def kind_of(table: Table, name: str, most_words: int, *, as_words: bool = False) -> Kind:
    """Raises for a column of numbers with a few bad cells, which is to be corrected and not read as words."""
    if as_words or name in table.categorical:
        return _of_words(_counted(table, name), len(table), most_words)
    try:
        column = table.numbers([name])[0]
    except DataError:
        return _of_text(table, name, most_words)
    kind = _of_numbers(column, name)
    if kind.name == "numbers" and not column[0] % 1 and _has_leading_zeros(table, name):
        return _of_words(_counted(table, name), len(table), most_words, ordered=False)
    return kind


def _has_leading_zeros(table: Table, name: str) -> bool:
    """02134 is a code, not an amount."""
    head = table.head(name, 50)
    return any(map(_PADDED.fullmatch, head)) and all(text.isdigit() for text in head if text)


def _counted(table: Table, name: str) -> dict[str, int]:
    """Spellings that differ only in case or spaces are one word, named after the commonest of them."""
    codes, words = table.words(name)
    counts = np.bincount(codes[codes != EMPTY], minlength=len(words)).tolist()
    return {
        words[max(alike, key=lambda at: (counts[at], words[at]))]: sum(counts[at] for at in alike)
        for alike in by_fold(words).values()
    }


def _of_text(table: Table, name: str, most_words: int) -> Kind:
    counts = _counted(table, name)
    blanks = tuple(sorted(word for word in counts if _BLANKS.fullmatch(fold(word))))
    filled = {word: count for word, count in counts.items() if word not in blanks}
    unit, numbers = _amounts(filled)
    others = {word: count for word, count in filled.items() if word not in numbers}
    if _are_numbers(numbers, others, has_blanks=bool(blanks)):
        kind = _of_numbers(table.reading(blanks, unit).numbers([name])[0], name)
        return replace(
            kind, name="numbers" if unit and kind.name != "useless" else kind.name, unit=unit, blanks=blanks
        )
    if error := next(filter(_ERROR.fullmatch, others), None):
        codes, words = table.words(name)
        hint = "correct it; if it stands for an empty cell, add it to `missing` in [data]"
        row = int(np.argmax(codes == words.index(error)))
        raise DataError(table.problem(row, name, f"{quoted(error)} is a spreadsheet's error", hint))
    return _of_words(counts, len(table), most_words)


def _amounts(counts: dict[str, int]) -> tuple[str | None, dict[str, int]]:
    """The column's unit, if it has one, and the words that are numbers with that unit or with none."""
    by_unit: dict[str, dict[str, int]] = {}
    spellings: Counter[str] = Counter()
    for word, count in counts.items():
        digits, unit = (word, "") if readings(word) else split_unit(word)
        # Text before a number makes a code, such as P12, unless it is a currency.
        is_unit = is_currency(unit) or (word.endswith(unit) and _UNIT.fullmatch(unit))
        if (is_unit or not unit) and readings(digits):
            by_unit.setdefault(unit_key(unit), {})[word] = count
            spellings[unit] += count
    plain = by_unit.pop("", {})
    key = max(by_unit, key=lambda key: sum(by_unit[key].values()), default=None)
    if key is None or (
        plain and (len(by_unit[key]) < 2 or 10 * sum(by_unit[key].values()) <= sum(counts.values()))
    ):
        return None, plain
    return next(unit for unit, _ in spellings.most_common() if unit_key(unit) == key), plain | by_unit[key]


def _are_numbers(numbers: dict[str, int], others: dict[str, int], *, has_blanks: bool) -> bool:
    """Whether a person would call the column numbers, and the `others` bad cells in it."""
    good, bad = sum(numbers.values()), sum(others.values())
    if not others:
        return len(numbers) > has_blanks
    are_measured = len(numbers) > _FEW or any(re.search(r"[.,]\d*[1-9]", word) for word in numbers)
    if len(numbers) < 2 or (not are_measured and in_order([*numbers, *others])):
        return False
    if bad <= max(good // 9, good >= 4):
        return True
    return are_measured and (all(map(_NEARLY_NUMBER.fullmatch, others)) or (len(others) <= 3 < len(numbers)))


def _of_numbers(column: Floats, name: str) -> Kind:
    values = column[~np.isnan(column)]
    empty = len(column) - len(values)
    if not len(values):
        return Kind("useless", reason="it is empty")
    low, high = values.min(), values.max()
    if low == high:
        return Kind("useless", reason="it holds a single value")
    if (low, high) == (0, 1) and ((values == 0) | (values == 1)).all():
        return Kind("binary", empty)
    if _counts_rows(values, name):
        return Kind("counter", empty)
    return Kind("numbers", empty, codes=likely_codes(name, values))


def _counts_rows(values: Floats, name: str) -> bool:
    if len(values) <= _FEW or values[0] % 1 or (values != values.round()).any():
        return False
    steps = np.diff(np.sort(values))
    # "Patient no." is an identifier; "Floor no.", which repeats, and "Reynolds number", which leaps, are not.
    is_serial = _NUMBERED.search(name) and steps.all() and np.median(steps) < 10
    return bool(is_serial or (values.min() in (0, 1) and (steps == 1).all()))


def _of_words(counts: dict[str, int], rows: int, most_words: int, *, ordered: bool = True) -> Kind:
    filled = sum(counts.values())
    sample = [fold(word) for word in list(counts)[:200]]
    reason = ""
    if not counts:
        reason = "it is empty"
    elif len(counts) == 1:
        reason = "it holds a single value"
    elif sum(bool(_DATE.fullmatch(word)) for word in sample) >= 0.9 * len(sample):
        return Kind(
            "dates", reason="it holds dates or times; to use them, add columns of numbers such as the year"
        )
    elif (
        len(counts) > _FEW and ordered and all(map(_AMOUNT.fullmatch, sample)) and not in_order(list(counts))
    ):
        reason = "its numbers carry different units; convert them to one to use it"
    elif len(counts) == filled > _FEW // 2:
        reason = "every row has its own text, like an identifier"
    elif len(counts) > most_words or (len(counts) > _FEW and 2 * len(counts) > filled):
        reason = f"it is free text or an identifier, with {len(counts):,} different values"
    if reason:
        return Kind("useless", reason=reason)
    levels = in_order(list(counts)) if ordered else None
    words = tuple(levels or sorted(counts, key=fold))
    return Kind(
        "levels" if levels else "categories", rows - filled, words, tuple(map(counts.__getitem__, words))
    )
