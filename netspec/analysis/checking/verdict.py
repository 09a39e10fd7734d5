"""What became of one check."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from netspec.analysis.space import Case, written
from netspec.errors import listed


@dataclass(frozen=True)
class Verdict:
    name: str
    status: Literal["proved", "held", "failed", "waiting"]
    message: str
    """The verdict in words."""
    method: str | None = None
    """Of a proof: "enumeration", "intervals" or "path signs"."""
    samples: int = 0
    counterexample: Case | None = None
    compared_with: Case | None = None
    """For a trend: the same case with a lower value of the input."""
    node: str | None = None
    values: list[float] = field(default_factory=list)
    """Of `node`, in each of the `cases`."""
    within_rows: list[str] = field(default_factory=list)
    """Inputs that have no range, and were kept within what the training rows hold."""

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    @property
    def cases(self) -> list[Case]:
        return [case for case in (self.compared_with, self.counterexample) if case is not None]

    def __str__(self) -> str:
        scope = f", with {listed(self.within_rows, 4)} within the training rows' range"
        return self.message + scope * bool(self.within_rows)

    def commands(self, spec: object, options: Sequence[str] = ()) -> list[str]:
        """The commands that show the failure, for the spec at this path."""
        lines = []
        for case in self.cases:
            words = [str(spec), *(f"{name}={written(value)}" for name, value in case.items())]
            is_dashed = any(word.startswith("-") for word in words)
            words = [*options, "--", *words] if is_dashed else [*words, *options]
            lines.append(shlex.join(["netspec", "run", *words]))
        return lines

    def as_json(self) -> dict[str, Any]:
        values = [value if np.isfinite(value) else None for value in self.values]
        return {**vars(self), "message": str(self), "values": values}
