"""The rows that must stay in one split: those of one subject, and the copies of one row."""

from collections.abc import Callable, Sequence

import numpy as np

from netspec.arrays import Floats, Hashes, Ints, is_among

ALONE = np.uint64(0)
"""The cluster of a row that is tied to no other."""

_COARSE_VALUES, _FEW_PATTERNS = 20, 32


def copies(identity: Hashes, columns: Sequence[Floats], whole_rows: Callable[[], Hashes]) -> Hashes:
    """Each row's `identity` if another row shares it and that is no accident, else ALONE.

    `identity` is a hash of the `columns`. `whole_rows` gives one of all the table's columns.
    """
    ordered = np.sort(identity)
    if not (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        return np.full(len(identity), ALONE)
    if _repeat_by_chance(np.unique(ordered, return_counts=True)[1], columns, whole_rows):
        return np.full(len(identity), ALONE)
    return np.where(is_among(identity, repeated), identity, ALONE)


def _repeat_by_chance(counts: Ints, columns: Sequence[Floats], whole_rows: Callable[[], Hashes]) -> bool:
    """Whether the columns are so few and coarse that independent rows would agree about this often."""
    rows = float(counts.sum())
    expected, found = rows**2, float(np.square(counts, dtype=float).sum()) - rows
    # Columns are seldom independent, and among a few patterns, holding one out would leave a gap in what is learned.
    margin = 4.0 if len(counts) <= _FEW_PATTERNS else 1.25
    for column in columns:
        shares = np.unique(column, return_counts=True)[1] / rows
        expected *= np.square(shares).sum()
        if len(shares) > _COARSE_VALUES or found > margin * expected:
            return False
    # Independent rows with the same inputs would sometimes differ in their target, or in a column that is not read.
    return len(counts) <= _FEW_PATTERNS or len(np.unique(whole_rows())) > len(counts)


def shared_rows(whole_rows: Hashes, first: int) -> Hashes:
    """The rows that two tables have in common, unless repeats are usual in the earlier one, of `first` rows."""
    own, other = whole_rows[:first], whole_rows[first:]
    distinct = len(np.unique(own))
    is_telling = distinct > 0.9 * first or np.array_equal(np.sort(own), np.sort(other))
    common = np.intersect1d(own, other) if distinct > _FEW_PATTERNS and is_telling else own[:0]
    return np.where(np.isin(whole_rows, common), whole_rows, ALONE)


def merged(first: Hashes, second: Hashes) -> Hashes:
    """The clusters that keep together the rows of each cluster of both.

    If the second would chain most of the rows into one, its rows are alike by chance, and the first stands.
    """
    if not (first.any() and second.any()):
        return first | second
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names, ends = np.unique(np.where([first, second], [first, second], [second, first]), return_inverse=True)
    links = coo_array((np.ones(len(first)), tuple(ends.reshape(2, -1))), shape=(len(names), len(names)))
    component = connected_components(links, directed=False)[1]
    joined = names[np.unique(component, return_index=True)[1]][component][ends.reshape(2, -1)[0]]
    largest = np.unique(joined[joined != ALONE], return_counts=True)[1].max()
    return first if 2 * largest > len(first) else joined
