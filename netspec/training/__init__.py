"""One whole fit: stages, warm starts, ensembles and the diagnosis."""
