"""R's neuralnet: Rprop+ in float64, in a process for each core."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from shutil import which
from typing import NamedTuple

import numpy as np

from benchmarks.graphs import Task
from benchmarks.timing import CORES

if not (_RSCRIPT := which(os.environ.get("RSCRIPT", "Rscript"))):
    raise ImportError("no Rscript on PATH or in RSCRIPT")
if subprocess.run([_RSCRIPT, "-e", "library(neuralnet)"], capture_output=True).returncode:
    raise ImportError("R has no package neuralnet")


class Run(NamedTuple):
    seconds: float
    """Without starting R or reading the rows."""
    loss: float
    """Of the first task."""
    version: str


def run(tasks: Sequence[Task], steps: int, folder: Path) -> Run:
    """Fits that differ only in their start."""
    task, children = tasks[0], []
    np.savetxt(folder / "rows.csv", np.c_[task.x, task.t], delimiter=",")
    starts = [
        np.concatenate([np.c_[level.bias, level.block()[1]].ravel() for level in each.dag.levels()])
        for each in tasks
    ]
    for core in range(CORES):
        np.savetxt(own := folder / f"starts{core}.csv", starts[core::CORES], delimiter=",")
        words = [
            Path(__file__).with_suffix(".R"),
            folder / "rows.csv",
            own,
            steps,
            *np.diff(task.dag.bounds)[1:-1],
        ]
        alone = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        children.append(
            subprocess.Popen([_RSCRIPT, *map(str, words)], stdout=subprocess.PIPE, text=True, env=alone)
        )
    seconds, losses, versions = zip(*(child.communicate()[0].split() for child in children), strict=True)
    return Run(max(map(float, seconds)), float(losses[0]), versions[0])
