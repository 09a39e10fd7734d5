"""The sizes past which work is refused, before any time or memory is spent on it."""

NODES = 2_000_000
EDGES = 20_000_000
SPEC_BYTES = 64 * 2**20
EXTENDS = 100
"""Specs in one chain of `extends`."""
