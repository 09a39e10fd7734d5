"""Formulas, rules, curves and the spec's own activations, rewritten as nodes with the engine's ops."""
