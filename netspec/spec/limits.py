"""The sizes past which work is refused, before any time or memory is spent on it."""

NODES = 2_000_000
EDGES = 20_000_000
SPEC_BYTES = 64 * 2**20
EXTENDS = 100
"""Specs in one chain of `extends`."""
SAMPLES = 100_000
"""Bootstrap samples, folds or rewirings in one experiment."""
SAMPLED_ROWS = 500_000_000
"""Samples times rows: each sample's row numbers and weights are held until the experiment ends."""
FORMULA_LENGTH = 10_000
"""Characters."""
FORMULA_DEPTH = 30
"""Brackets, signs and powers within each other."""
SEGMENTS = 1_000
"""Of one curve."""
GENERATED = 500_000
"""Nodes and edges that all the formulas, rules and curves of a spec come to."""
STEPS = 1_000_000
"""Of [loops]."""
HISTORY = 2_000_000
"""Steps times nodes, where every step is kept: in a trajectory, and in training with `tolerance = 0`."""
