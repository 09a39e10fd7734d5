"""How many digits each number of a formula needs.

In 0.1176*year - 235.9 the terms all but cancel, so rounding each to three digits would leave none in the sum.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.codegen.program import NUMERIC, Program
from netspec.codegen.terms import Term

_EXACT = 17
_CASES = 32


@dataclass(frozen=True)
class Precision:
    program: Program
    center: Floats
    spread: Floats
    """[input]: where its values lie."""

    def digits(self, wanted: int) -> dict[float, int]:
        """For the size of each number that needs more than `wanted` digits, how many.

        A step's numbers need so many that rounding them all moves it by under 10^(1 - wanted) of its spread.
        """
        needed: dict[float, int] = {}
        for digits in range(wanted, _EXACT):
            for step, value in self._steps(digits).items():
                exact = self._exact[step]
                with np.errstate(all="ignore"):
                    size = np.std(exact) if np.ptp(exact) else np.max(np.abs(exact))
                    if np.sqrt(np.mean(np.square(value - exact))) > 10.0 ** (1 - wanted) * size:
                        needed |= dict.fromkeys(map(abs, _numbers_in(step)), digits + 1)
        return needed

    @cached_property
    def _cases(self) -> Floats:
        noise = np.random.default_rng(0).normal(size=(len(self.center), _CASES))
        return self.center[:, None] + self.spread[:, None] * noise

    @cached_property
    def _exact(self) -> dict[Term, Any]:
        return self._steps(None)

    def _steps(self, digits: int | None) -> dict[Term, Any]:
        """Each step's values from rounded numbers, but from the exact values of earlier steps."""
        found: dict[Term, Any] = {}

        def rounded(value: float) -> float:
            return value if digits is None or value.is_integer() else float(f"{value:.{digits}g}")

        def keep(step: Term, value: Any) -> Any:
            found[step] = value
            return value if digits is None else self._exact[step]

        with np.errstate(all="ignore"):
            leaves = {"number": lambda number: rounded(number.value), "constant": rounded}
            self.program.run(NUMERIC | leaves | {"input": self._cases.__getitem__}, keep)
        return found


def _numbers_in(term: Term) -> list[float]:
    if term.op in ("number", "constant"):
        return [term.leaf.value if term.op == "number" else term.leaf]
    return [value for part in term.arguments if not part.role for value in _numbers_in(part)]
