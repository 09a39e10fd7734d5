"""The defaults that need both the graph and the data: scales, fills and losses."""

from netspec.bind.columns import bind, with_outputs
from netspec.bind.costs import examples

__all__ = ["bind", "examples", "with_outputs"]
