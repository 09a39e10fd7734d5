"""Numbers in sentences and tables, whatever their size."""

from math import floor, isfinite, log10

import numpy as np


def legible(value: float, change: float = 0.0, *, digits: int = 4, sign: str = "") -> str:
    """So many digits, or as many more as show a `change` of it to two. Only extreme sizes get an exponent."""
    if value and change and isfinite(value) and isfinite(change):
        digits = min(max(digits, floor(log10(abs(value))) - floor(log10(abs(change))) + 2), 12)
    if min(10**digits, 1e4) <= abs(value) < 1e15:
        decimals = max(digits - 1 - floor(log10(abs(value))), 0)
        text = f"{value:{sign},.{decimals}f}"
        return text.rstrip("0").rstrip(".") if decimals else text
    if 1e-7 <= abs(value) < 1e-4:
        return np.format_float_positional(value, digits, fractional=False, trim="-", sign=bool(sign))
    return f"{value:{sign}.{digits}g}"
