"""Spreadsheet formulas that read a typed cell as `predict` reads one. Their arguments are references.

They compare with EXACT, as MATCH and = may take * and ? in a word for wildcards.
"""


def _folded(texts: str) -> str:
    return f"LOWER(TRIM({texts}))"


def position(cell: str, number: str, words: str, numbers: str) -> str:
    """The row of the one word that the cell is: exactly, else in any letter case, else by value. Otherwise 0."""
    formula = "0"
    for test in (
        f"ISNUMBER({numbers}) * ({numbers} = {number})",
        f"EXACT({_folded(words)}, {_folded(cell)})",
        f"EXACT({words}, {cell})",
    ):
        formula = f"IF(SUMPRODUCT({test} * 1) = 1, SUMPRODUCT({test} * ROW({words})), {formula})"
    return formula


def is_empty(cell: str, number: str, markers: str, codes: tuple[str, str] | None) -> str:
    """`codes` are the ranges of the missing codes, as words and as numbers."""
    tests = [f'TRIM({cell}) = ""', f"SUMPRODUCT(EXACT({markers}, TRIM({cell})) * 1) > 0"]
    if codes:
        words, numbers = codes
        tests.append(f"SUMPRODUCT(EXACT({_folded(words)}, {_folded(cell)}) * 1) > 0")
        tests.append(f"SUMPRODUCT(ISNUMBER({numbers}) * ({numbers} = {number})) > 0")
    return f"IF(ISNA({cell}), TRUE, OR({', '.join(tests)}))"


def number(cell: str, unit: str | None) -> str:
    """The cell's number, which may be text, with the unit before or after it; otherwise ""."""
    text = f"TRIM({cell})"
    if unit:
        rest = f"MAX(LEN({text}) - LEN({unit}), 0)"
        before = f"IF(EXACT(LEFT({text}, LEN({unit})), {unit}), RIGHT({text}, {rest}), {text})"
        text = f"TRIM(IF(EXACT(RIGHT({text}, LEN({unit})), {unit}), LEFT({text}, {rest}), {before}))"
    return f'IF(OR(ISNUMBER({cell}), ISLOGICAL({cell})), {cell} * 1, IFERROR({_number_in(text)}, ""))'


def _number_in(text: str) -> str:
    """Only a sign, digits and a point count: left to itself, a spreadsheet would also convert dates and 5%."""
    rest = f'IF(OR(LEFT({text}) = "-", LEFT({text}) = "+"), MID({text}, 2, 999), {text})'
    for character in "0123456789.":
        rest = f'SUBSTITUTE({rest}, "{character}", "")'
    return f'IF(AND({text} <> "", {rest} = ""), IFERROR(_xlfn.NUMBERVALUE({text}, ".", ","), ""), "")'
