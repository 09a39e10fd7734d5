"""What a row is given, and the two rules of every row: absent peers are named, and both sides agree."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import numpy as np
from joblib.externals.loky import get_reusable_executor
from numpy.typing import ArrayLike

from benchmarks.results import Comparison, Growth, Time, line
from benchmarks.timing import Clock

T = TypeVar("T")


@dataclass(frozen=True)
class Bench:
    folder: Path
    rng: np.random.Generator
    quick: bool
    only_ours: bool

    @property
    def clock(self) -> Clock:
        return Clock(span=0.03, repeats=2) if self.quick else Clock()

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def peer(self, module: str, measure: Callable[[ModuleType], Iterable[Time]]) -> list[Time]:
        """Peers are imported only now, after netspec was timed, so that their threads cannot slow it."""
        if self.only_ours:
            return []
        try:
            peer = import_module(f"benchmarks.peers.{module}")
        except ImportError as error:
            return [Time(module, None, note=f"absent ({error})")]
        return list(measure(peer))


def run_row(
    row: Callable[[Bench], Iterable[Comparison | Growth]], seed: int, quick: bool, ours: bool
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for result in row(Bench(Path(folder), np.random.default_rng(seed), quick, ours)):
            print(line(result.cells()), flush=True)
    # A child process waits at its end for a sweep's idle workers, which would stay for five minutes.
    get_reusable_executor().shutdown()


def agree(name: str, theirs: ArrayLike, ours: ArrayLike, within: float) -> None:
    np.testing.assert_allclose(
        theirs, ours, 0, within, equal_nan=False, err_msg=f"{name} and netspec disagree"
    )
