"""A numbered list of ops. Specs use the names; the engine uses the numbers."""

from collections.abc import Iterator
from math import inf
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

Real: TypeAlias = Any
"""A number, an array of numbers, or a traced tracer for one."""


class OpParameter(NamedTuple):
    """A trainable number that each node with some op has, beside its weights and its bias.

    Its name is the node's key in a spec, and names its segment of the flat parameter vector.
    """

    name: str
    default: float
    lower: float = -inf


class Named(Protocol):
    @property
    def name(self) -> str: ...


Op = TypeVar("Op", bound=Named)


class Registry(Generic[Op]):
    def __init__(self, *ops: Op) -> None:
        self.ops = list(ops)
        self.built_in = len(ops)
        self.codes = {op.name: code for code, op in enumerate(ops)}

    def __getitem__(self, name: str) -> Op:
        """A `Composite` name brings its own op."""
        return getattr(name, "op", None) or self.ops[self.codes[name]]

    def __contains__(self, name: object) -> bool:
        return name in self.codes

    def __iter__(self) -> Iterator[str]:
        return iter(self.codes)

    def add(self, op: Op) -> None:
        """Add a user's op, or replace their earlier one of that name."""
        code = self.codes.setdefault(op.name, len(self.ops))
        if code < self.built_in:
            raise ValueError(f"{op.name!r} is built in; choose another name")
        self.ops[code : code + 1] = [op]

    def added(self) -> list[Op]:
        return self.ops[self.built_in :]
