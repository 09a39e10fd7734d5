"""Clocks: for one step, for a whole call, and for a whole process."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from benchmarks.graphs import ROOT

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Train = Callable[[int], float]
"""Take this many steps from the start, and give the loss after them."""

# A process inherits its parent's peak memory, so a small one starts the command and measures it.
_LAUNCHER = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
done = subprocess.run(sys.argv[2:], stdout=subprocess.PIPE, text=True, timeout=float(sys.argv[1]), check=True)
seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([seconds, peak * (1 if sys.platform == "darwin" else 1024), done.stdout]))
"""


class Process(NamedTuple):
    seconds: float
    memory: int
    output: str


def python(*arguments: object, limit: float = 120, **environment: str) -> Process:
    words = [sys.executable, "-c", _LAUNCHER, str(limit), sys.executable, *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True, cwd=ROOT, env=os.environ | environment)
    if "TimeoutExpired" in done.stderr:
        raise TimeoutError(f"over {limit:g} s")
    if done.returncode:
        raise ChildProcessError(done.stderr)
    return Process(*json.loads(done.stdout))


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


@dataclass(frozen=True)
class Clock:
    span: float = 0.25
    """The least time by which a long run exceeds a short one."""
    repeats: int = 5
    patience: float = 2.5
    """After this many seconds, two repeats are enough."""

    def _rounds(self, *measures: Callable[[], float]) -> list[float]:
        """The least of each measure, taken in turn so that a slow spell falls on all alike."""
        began, rounds = time.perf_counter(), []
        while len(rounds) < self.repeats and (len(rounds) < 2 or time.perf_counter() - began < self.patience):
            rounds.append([measure() for measure in measures])
        return list(map(min, zip(*rounds, strict=True)))

    def call(self, call: Callable[[], object]) -> float:
        return self.calls(call)[0]

    def calls(self, *calls: Callable[[], object]) -> list[float]:
        return self._rounds(*(partial(seconds, call) for call in calls))

    def process(self, *arguments: object) -> Process:
        runs: list[Process] = []
        self._rounds(lambda: runs.append(python(*arguments)) or 0)
        return min(runs)

    def step(self, run: Callable[[int], object]) -> tuple[float, float]:
        """The time of one step, from runs of n and 5n steps; and the fixed cost of a call."""

        def taking(steps: int) -> float:
            return seconds(partial(run, steps))

        once, steps = min(taking(1), taking(1)), 1
        wanted = max(self.span, once)
        while (extra := taking(5 * steps) - once) < wanted:
            steps = int(steps * min(1.25 * wanted / max(extra, 1e-9), 10)) + 1
        short, long = self._rounds(partial(taking, steps), partial(taking, 5 * steps))
        if long <= short:
            raise TimeoutError("the machine is too busy to time a step")
        step = (long - short) / (4 * steps)
        return step, max(once - step, 0)
