"""Files to columns, columns to numbers, and rows to splits."""
