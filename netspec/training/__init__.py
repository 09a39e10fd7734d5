"""The objective, the optimisers, stop rules, restarts, metrics and diagnosis."""
