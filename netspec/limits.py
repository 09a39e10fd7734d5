"""The sizes past which a network is refused, before any memory is spent on it."""

NODES = 2_000_000
EDGES = 20_000_000
SPEC_BYTES = 64 * 2**20
