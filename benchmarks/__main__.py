"""Time netspec beside its peers, and print Markdown tables."""

import argparse
import multiprocessing
import platform
import re
import sys
import time
from importlib import metadata
from pathlib import Path

from benchmarks.bench import run_row
from benchmarks.results import Comparison, Growth, line
from benchmarks.rows import (
    categories,
    choices,
    commands,
    first_model,
    fits,
    formulas,
    loops,
    prediction,
    reasons,
    scaling,
    steps,
)
from benchmarks.timing import CORES

PEERS = steps.ROWS | fits.ROWS | formulas.ROWS | loops.ROWS | prediction.ROWS | reasons.ROWS | commands.ROWS
PEERS |= categories.ROWS | first_model.ROWS | choices.ROWS
ROWS = PEERS | scaling.ROWS
GROUPS = {"peers": list(PEERS), "sparse": steps.SPARSE, "scaling": list(scaling.ROWS)}
PACKAGES = "netspec-nn numpy numba jax torch ffnet onnxruntime neat-python pandas scikit-learn shap"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES.split():
        try:
            versions.append(f"{package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            versions.append(f"{package} absent")
    return f"{model[1] if model else platform.machine()}, {CORES} cores. {', '.join(versions)}."


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="rows, or groups of them; default: peers")
    parser.add_argument("--list", action="store_true", help="name the groups and their rows")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that all works and agrees")
    parser.add_argument("--seed", type=int, default=0, help="draw other graphs and rows")
    parser.add_argument("--ours", action="store_true", help="time only netspec")
    options = parser.parse_args()
    if options.list:
        print("\n".join(f"{group}: {' '.join(names)}" for group, names in GROUPS.items()))
        return 0
    names = [row for name in options.names or ["peers"] for row in GROUPS.get(name, [name])]
    if unknown := [name for name in names if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; see --list")

    print(machine(), f"Seed {options.seed}.", "Quick sizes: the times mean nothing." * options.quick)
    failed, began = [], time.perf_counter()
    for rows, header in ((PEERS, Comparison.HEADER), (scaling.ROWS, Growth.HEADER)):
        if chosen := [name for name in rows if name in names]:
            print("", line(header), line(["---"] * len(header)), sep="\n", flush=True)
        for name in chosen:
            job = (rows[name], options.seed, options.quick, options.ours)
            child = multiprocessing.get_context("spawn").Process(target=run_row, args=job)
            child.start()
            child.join()
            if child.exitcode:
                failed.append(name)
                print(line([name, "**failed**", *[""] * (len(header) - 2)]), flush=True)
    print(f"\nTook {time.perf_counter() - began:.0f} s.", f"Failed: {', '.join(failed)}." if failed else "")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
