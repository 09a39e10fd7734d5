"""A model as a program, for exports and single rows."""
