"""A column of sequences, read as one column for each position."""

from typing import NamedTuple

import numpy as np

from netspec.data.tables import Table
from netspec.errors import MOST_REPORTED, DataError, Problem, listed, quoted


class SequenceColumn(NamedTuple):
    name: str
    """Of the input."""
    column: str
    letters: str
    positions: tuple[int, ...]
    parts: tuple[str, ...]
    """The name of each position's column."""
    missing_codes: tuple[str, ...]

    def is_split_in(self, table: Table) -> bool:
        """Whether the table has a column for each position."""
        return all(map(table.find, self.parts))

    def split(self, table: Table) -> Table:
        """The table with a column for each position. Spaces in a sequence do not count."""
        codes, words = table.reading(self.missing_codes).words(self.column)
        known = dict.fromkeys((code.lower() for code in self.missing_codes), "")
        known |= {letter.lower(): letter for letter in self.letters}
        cells = np.full((len(words) + 1, len(self.parts)), "", object)
        problems: list[Problem] = []
        for at, word in enumerate(words):
            text = "".join(word.split())
            letters = [known.get(letter.lower()) for letter in text]
            if len(text) != len(self.parts):
                message = f"has {len(text):,} letters, not {len(self.parts):,}"
                hint = f"give one for each position from {self.positions[0]} to {self.positions[-1]}"
                hint += ", which has no 0" if self.positions[0] < 0 < self.positions[-1] else ""
            elif None in letters:
                wrong = letters.index(None)
                letter, place = quoted(text[wrong]), self.positions[wrong]
                message = f"has {letter} at position {place}, not one of {listed(list(self.letters))}"
                hint = f'if it means unknown, give the input missing_codes = [{letter}] and missing = "own"'
            else:
                cells[at] = letters
                continue
            problems.append(table.problem(int(np.argmax(codes == at)), self.column, message, hint))
            if len(problems) == MOST_REPORTED:
                break
        if problems:
            raise DataError(*problems)
        return table.with_columns(dict(zip(self.parts, cells[codes].T.tolist(), strict=True)))
