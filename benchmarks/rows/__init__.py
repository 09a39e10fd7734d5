"""Families of rows. Each module has `ROWS`: names to functions from a `Bench` to lines of a table."""
