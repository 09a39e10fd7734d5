"""Numbers with a unit beside them: 13.5%, US$1,250.00, 36 months."""

import re
import unicodedata

from netspec.data.tables.spelling import fold

_NUMBER = r"[-+−]?[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]?\d+)?"
UNIT_FIRST = re.compile(rf"([-+−]?) ?([^\d\s.,+−-]\D*?) ?({_NUMBER})")
UNIT_LAST = re.compile(rf"({_NUMBER}) ?([^\d\s.,:+−–-].*)")
_CURRENCIES = re.compile(
    r"USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|INR|BRL|MXN|SEK|NOK|DKK|PLN|ZAR|HKD|SGD|KRW|(Rs|Rp|kr|Fr)\.?"
)


def split_unit(text: str) -> tuple[str, str]:
    """The number and its unit; or the text and "". With a unit, brackets mean minus, as in accounts."""
    inner, sign = " ".join(text.split()), ""
    if inner.startswith("(") and inner.endswith(")"):
        inner, sign = inner[1:-1], "-"
    if found := UNIT_FIRST.fullmatch(inner):
        return sign + found[1] + found[3], found[2]
    if (found := UNIT_LAST.fullmatch(inner)) and not re.fullmatch(_NUMBER, inner):
        return sign + found[1], found[2]
    return text, ""


def unit_key(unit: str) -> str:
    """What two spellings of a unit share. Months is month, but mW is not MW."""
    unit = unicodedata.normalize("NFKC", unit.strip())
    return fold(unit).removesuffix("s") if len(unit) > 2 else unit


def is_currency(unit: str) -> bool:
    return bool(_CURRENCIES.fullmatch(unit)) or any(unicodedata.category(sign) == "Sc" for sign in unit)
