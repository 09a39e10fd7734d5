"""One module for each peer. Importing it raises ImportError if the peer is not installed."""

import numpy as np

from benchmarks.graphs import Dag

_MOST_DENSE_CELLS = 1 << 24


def too_sparse(dag: Dag) -> str:
    """Why masked dense blocks are not worth running, if they are not."""
    cells = sum(level.size * len(np.unique(level.source)) for level in dag.levels())
    return f"not run ({cells // len(dag.source)} cells for each edge)" if cells > _MOST_DENSE_CELLS else ""


def compressed(row: np.ndarray, column: np.ndarray, first: int, stop: int) -> tuple[np.ndarray, ...]:
    """Rows `first` to `stop` of a sparse matrix as CSR: the entries that they take, their columns, and pointers."""
    taken = np.flatnonzero((first <= row) & (row < stop))
    taken = taken[np.argsort(row[taken], kind="stable")]
    pointers = np.searchsorted(row[taken], np.arange(first, stop + 1))
    return tuple(part.astype(np.int32) for part in (taken, column[taken], pointers))
