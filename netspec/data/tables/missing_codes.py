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

    @property
    def listed(self) -> str:
        """As a TOML list."""
        return f"[{', '.join(map(spelled, self.values))}]"


def likely_codes(name: str, column: Floats) -> Codes | None:
    """Values at either end of a column that stand apart from all the rest."""
    values = np.sort(column)
    values = values[: np.searchsorted(values, np.inf)]
    if len(values) < 5 or not any(
        end % 1 == 0 or _NINES.fullmatch(str(end)) for end in values[[0, -1]].tolist()
    ):
        return None
    different = values[np.append(True, values[1:] != values[:-1])]
    # Codes come in families, such as 98 and 99, and may lie at both ends.
    for low, high in ((2, 2), (2, 1), (1, 2), (1, 1), (2, 0), (0, 2), (1, 0), (0, 1)):
        rest = different[low : len(different) - high]
        if len(different) < low + high + 2:
            continue
        ends = [*different[:low].tolist(), *different[len(different) - high :].tolist()]
        if all(_is_code(end, values, rest) for end in ends):
            rows = sum(_count(end, values) for end in ends)
            held = f"{' or '.join(map(spelled, ends))} in {rows:,} row{'s' * (rows != 1)}"
            return Codes(
                ends, f"column {quoted(name)} holds {held}, and otherwise {rest[0]:g} to {rest[-1]:g}"
            )
    return None


def _count(value: float, values: Floats) -> int:
    return int(np.searchsorted(values, value, "right") - np.searchsorted(values, value))


def _is_code(value: float, values: Floats, rest: Floats) -> bool:
    low, high = float(rest[0]), float(rest[-1])
    gap = max(low - value, value - high) / (high - low)
    is_lone_negative = value < 0 <= low and value == int(value)
    if gap < 0.25 and not is_lone_negative:
        return False
    if _NINES.fullmatch(spelled(value)) and (gap > 1 or is_lone_negative or len(rest) > 12):
        return True
    count = _count(value, values)
    if is_lone_negative and (count > 1 or gap > 10):
        return gap > 2 or (len(rest) > 12 and (low > 0 or value < -8))
    return count > 2 and gap > 10 and len(rest) > 4 and value == int(value)
