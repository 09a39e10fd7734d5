"""What a column holds, guessed from its cells and name: numbers, levels, categories, or nothing of use."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netspec.arrays import Floats
from netspec.data.tables.notation import readings
from netspec.data.tables.spelling import by_fold, fold
from netspec.data.tables.table import EMPTY, Table
from netspec.errors import DataError

_FEW = 12
_BLANKS = re.compile(r"null|none|nil|na|n\.a\.|n/a|nan|missing|unknown|--?|[–—.]|\\n")
_SCALES = [
    scale.split()
    for scale in (
        "none vlow verylow low mild med medium mid moderate normal high severe vhigh veryhigh extreme",
        "tiny verysmall small med medium big large verylarge huge",
        "xxs xs s m l xl xxl",
        "verybad verypoor bad poor fair average ok good vgood verygood excellent",
        "never rarely seldom occasionally sometimes often frequently usually always",
        "stronglydisagree disagree neutral agree stronglyagree",
        "cold cool mild warm hot",
        "young middleaged old",
        "short medium long",
    )
]
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z]I[dD]$"
    r"|(?i:^(row|row.?names?|no\.|#|unnamed: \d+|__index_level_\d+__)$)"
)
_NUMBERED = re.compile(r"([\W_](no|nr|num|number)\.?|#)$", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d{4}-\d\d|\d\d?:\d\d"
    rf"|\d\d?[- .]+{_MONTH}[- ,]+\d+|{_MONTH} \d\d?,? \d+)([t :].*)?"
)
_AMOUNT = re.compile(r"[-+(]?[$€£¥] ?[\d.,' -]+\)?|[-+]?\d[\d.,' ]*[^\d]{1,5}")
_RANKED = re.compile(
    r"(<)?=? ?(\d+(?:\.\d+)?)(?: ?[-–] ?\d+(?:\.\d+)?| ?(?:\+|more|or more))?|(?:>=? ?(\d+))|more"
)


@dataclass(frozen=True)
class Kind:
    """`words` are in their order for levels, else sorted. `reason` says why a column is of no use."""

    name: Literal["numbers", "binary", "counter", "levels", "categories", "useless"]
    empty: int = 0
    words: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()
    reason: str = ""


def blank_words(table: Table, name: str) -> list[str]:
    """Words such as NULL, in a column that is otherwise numbers."""
    try:
        table.numbers([name])
    except DataError:
        words = table.words(name)[1]
        blanks = [word for word in words if _BLANKS.fullmatch(fold(word))]
        if len(blanks) < len(words) - 1 and all(readings(word) or word in blanks for word in words):
            return blanks
    return []


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(name))


def kind_of(table: Table, name: str, most_words: int) -> Kind:
    """Raises for a column of numbers with a few bad cells, which is to be corrected and not read as words."""
    try:
        return _of_numbers(table.numbers([name])[0], name)
    except DataError:
        codes, words = table.words(name)
        counts = np.bincount(codes[codes != EMPTY], minlength=len(words))
        numbers = counts[[bool(readings(word)) for word in words]]
        if numbers.sum() == counts.sum() or (len(numbers) > _FEW and numbers.sum() >= 0.9 * counts.sum()):
            raise
    # Spellings that differ only in case or spaces are one word, named after the commonest of them.
    merged = {
        words[max(alike, key=lambda at: (counts[at], words[at]))]: int(counts[alike].sum())
        for alike in by_fold(words).values()
    }
    return _of_words(merged, len(table), most_words)


def _of_numbers(column: Floats, name: str) -> Kind:
    values = column[~np.isnan(column)]
    empty = len(column) - len(values)
    if not len(values):
        return Kind("useless", reason="it is empty")
    if values.min() == values.max():
        return Kind("useless", reason="it holds a single value")
    if np.isin(values, (0, 1)).all():
        return Kind("binary", empty)
    return Kind("counter" if _counts_rows(values, name) else "numbers", empty)


def _counts_rows(values: Floats, name: str) -> bool:
    if len(values) <= _FEW or (values % 1).any():
        return False
    steps = np.diff(np.sort(values))
    # "Patient no." is an identifier; "Floor no.", which repeats, and "Reynolds number", which leaps, are not.
    is_serial = _NUMBERED.search(name) and steps.all() and np.median(steps) < 10
    return bool(is_serial or (values.min() in (0, 1) and (steps == 1).all()))


def _of_words(counts: dict[str, int], rows: int, most_words: int) -> Kind:
    filled = sum(counts.values())
    sample = [fold(word) for word in list(counts)[:200]]
    reason = ""
    if len(counts) == 1:
        reason = "it holds a single value"
    elif sum(bool(_DATE.fullmatch(word)) for word in sample) >= 0.9 * len(sample):
        reason = "it holds dates or times; to use them, add columns of numbers such as the year"
    elif len(counts) > _FEW and all(map(_AMOUNT.fullmatch, sample)) and not _in_order(list(counts)):
        reason = "its numbers carry a unit or a sign; remove those to use it"
    elif len(counts) == filled > _FEW // 2:
        reason = "every row has its own text, like an identifier"
    elif len(counts) > most_words or (len(counts) > _FEW and 2 * len(counts) > filled):
        reason = f"it is free text or an identifier, with {len(counts):,} different values"
    if reason:
        return Kind("useless", reason=reason)
    levels = _in_order(list(counts))
    words = tuple(levels or sorted(counts, key=fold))
    return Kind(
        "levels" if levels else "categories", rows - filled, words, tuple(map(counts.__getitem__, words))
    )


def _in_order(words: list[str]) -> list[str] | None:
    """The words from least to most, if they plainly have an order."""
    keys = {word: re.sub(r"[\s_-]", "", fold(word)) for word in words}
    for scale in _SCALES:
        if all(key in scale for key in keys.values()):
            return sorted(words, key=lambda word: scale.index(keys[word]))
    ranks = {}
    for word in words:  # 2, 4, more; 5more; <10, 10-19, 20+
        if not (found := _RANKED.fullmatch(fold(word))):
            return None
        ranks[word] = (float(found[2] or found[3] or "inf"), bool(found[3]) - bool(found[1]), word)
    return sorted(words, key=ranks.__getitem__)
