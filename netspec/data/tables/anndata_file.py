"""AnnData's .h5ad files: a row for each cell, with the columns of `obs` and then the genes of `X`."""

from typing import Any, BinaryIO

import numpy as np

from netspec.data.tables.cells import Cells
from netspec.data.tables.request import ROW_NAMES, Piece, Request
from netspec.data.tables.spelling import fold, spelled

HDF5 = b"\x89HDF"
MOST_VALUES = 1 << 30

_BLOCK = 1 << 24  # values of a dense matrix that are read at a time


def read_h5ad(file: BinaryIO, request: Request) -> Piece:
    """If some of the expected names are genes, only those are read, under the identifiers that match best."""
    try:
        import h5py
    except ModuleNotFoundError:
        hint = 'pip install "netspec-nn[h5ad]"'
        raise request.refusal("needs the package h5py, which is not installed", hint) from None
    try:
        with h5py.File(file) as store:
            return _piece(store, request)
    except (KeyError, AttributeError, TypeError, ValueError, IndexError) as error:
        hint = "it needs X, obs and var, as anndata 0.8 or later writes them"
        raise request.refusal("is an HDF5 file, but cannot be read as AnnData", hint) from error


def _piece(store: Any, request: Request) -> Piece:
    cells, wanted = _frame(store["obs"]), set(map(fold, request.expect))
    namings = [[spelled(name) for name in column] for column in _frame(store["var"]).values()]
    genes = max(namings, key=lambda names: len(wanted.intersection(map(fold, names))))
    chosen = [at for at, gene in enumerate(genes) if fold(gene) in wanted] or list(range(len(genes)))
    count = len(cells[ROW_NAMES])
    if count * len(chosen) > MOST_VALUES:
        message = f"has {count:,} cells by {len(chosen):,} genes, and the limit is {MOST_VALUES:,} values"
        raise request.refusal(message, "save fewer cells or genes")
    matrix = store["X"]
    if (kind := matrix.attrs.get("encoding-type")) in ("csr_matrix", "csc_matrix"):
        from scipy.sparse import csc_array, csr_array

        parts = tuple(matrix[part][:] for part in ("data", "indices", "indptr"))
        sparse = (csr_array if kind == "csr_matrix" else csc_array)(parts, shape=(count, len(genes)))
        sparse.check_format()
        values = sparse[:, chosen].toarray()
    else:
        step = max(1, _BLOCK // len(genes))
        values = np.concatenate([matrix[at : at + step][:, chosen] for at in range(0, count, step)])
    return Piece(
        [*cells, *(genes[at] for at in chosen)],
        [*cells.values(), *np.ascontiguousarray(values.T)],
        np.arange(1, count + 1),
        unread=np.delete(np.array(genes, object), chosen).tolist(),
        categorical=frozenset(name for name in cells if _is_categorical(store["obs"].get(name))),
    )


def _is_categorical(column: Any) -> bool:
    return column is not None and column.attrs.get("encoding-type") == "categorical"


def _frame(group: Any) -> dict[str, Cells]:
    columns = {str(name): _column(group[name]) for name in group.attrs["column-order"]}
    return {ROW_NAMES: _column(group[group.attrs["_index"]])} | columns


def _column(column: Any) -> Cells:
    if _is_categorical(column):
        words = [*_column(column["categories"]), None]
        return [words[code] for code in column["codes"][:].tolist()]
    if hasattr(column, "keys"):  # a column that may have empty cells
        pairs = zip(_column(column["values"]), column["mask"][:], strict=True)
        return [None if is_empty else value for value, is_empty in pairs]
    if "categories" in column.attrs:
        raise ValueError("the codes of anndata 0.7")
    values: Cells = column[:] if column.dtype.kind in "fiub" else column.asstr("utf-8")[:].tolist()
    return values
