"""Files and in-memory rows to named columns, and columns back to files."""

from netspec.data.tables.reading import read_chunks, read_table
from netspec.data.tables.spelling import fold
from netspec.data.tables.table import Table
from netspec.data.tables.writing import write_table

__all__ = ["Table", "fold", "read_chunks", "read_table", "write_table"]
