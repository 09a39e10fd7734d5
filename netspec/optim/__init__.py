"""Optimisers, their starts and their stop rules, on arrays."""
