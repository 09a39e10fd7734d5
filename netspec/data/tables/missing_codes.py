"""Numbers such as -200 or 999 that may stand for an empty cell."""

import re
from typing import NamedTuple

import numpy as np

from netspec.arrays import Floats
from netspec.data.tables.spelling import spelled
from netspec.errors import quoted

_NINES = re.compile(r"-?9+[789](\.9+|\.25)?|-9|-?9+\.9+|-?(777+|888+)")


class Codes(NamedTuple):
    values: list[float]
    evidence: str
    """Such as `column "co" holds -200 in 10 rows, and otherwise 0.5 to 6`."""


class _Rest(NamedTuple):
    low: float
    high: float
    different: int


def likely_codes(name: str, column: Floats) -> Codes | None:
    """Values at either end of a column that stand apart from all the rest."""
    values = column[np.isfinite(column)]
    if len(values) < 5 or not any(
        end % 1 == 0 or _NINES.fullmatch(str(end)) for end in (float(values.min()), float(values.max()))
    ):
        return None
    values.sort()
    different = values[np.append(True, values[1:] != values[:-1])]
    size = len(different)
    ends = different[:3].tolist() + different[3:][-3:].tolist()
    # Codes come in families, such as 98 and 99, and may lie at both ends.
    for low, high in ((2, 2), (2, 1), (1, 2), (1, 1), (2, 0), (0, 2), (1, 0), (0, 1)):
        if size < low + high + 2:
            continue
        rest = _Rest(ends[low], ends[-1 - high], size - low - high)
        codes = ends[:low] + ends[len(ends) - high :]
        if all(_is_code(code, values, rest) for code in codes):
            rows = sum(_count(code, values) for code in codes)
            held = f"{' or '.join(map(spelled, codes))} in {rows:,} row{'s' * (rows != 1)}"
            return Codes(
                codes, f"column {quoted(name)} holds {held}, and otherwise {rest.low:g} to {rest.high:g}"
            )
    return None


def _count(value: float, values: Floats) -> int:
    return int(np.searchsorted(values, value, "right") - np.searchsorted(values, value))


def _is_code(value: float, values: Floats, rest: _Rest) -> bool:
    low, high, different = rest
    gap = max(low - value, value - high) / (high - low)
    is_lone_negative = value < 0 <= low and value == int(value)
    if gap < 0.25 and not is_lone_negative:
        return False
    if _NINES.fullmatch(spelled(value)) and (gap > 1 or is_lone_negative or different > 12):
        return True
    count = _count(value, values)
    if is_lone_negative and (count > 1 or gap > 10):
        return gap > 2 or (different > 12 and (low > 0 or value < -8))
    return count > 2 and gap > 10 and different > 4 and value == int(value)
