"""NIST's 27 nonlinear regression problems, each as one formula. Run it as a script to count the correct digits."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import netspec

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "outside" / "nist"


class Regression(NamedTuple):
    name: str
    formula: str
    rows: dict[str, np.ndarray]
    start: np.ndarray
    values: np.ndarray
    errors: np.ndarray

    @property
    def inputs(self) -> list[str]:
        return [column for column in self.rows if column != "y"]

    @property
    def parameters(self) -> list[str]:
        return [f"b{at + 1}" for at in range(len(self.start))]

    def network(self) -> netspec.Network:
        starts = dict(zip(self.parameters, self.start.tolist(), strict=True))
        nodes = {"y": {"formula": self.formula}}
        return netspec.from_dict(
            {"inputs": self.inputs, "parameters": starts, "nodes": nodes, "outputs": "y"}
        )

    def digits(self, fit: netspec.Fit) -> tuple[float, float]:
        """The fewest that are correct among the values, and among the standard errors."""
        values = [fit.network.parameters[name] for name in self.parameters]
        errors = [fit.standard_errors[name] for name in self.parameters]
        return correct_digits(values, self.values), correct_digits(errors, self.errors)


def correct_digits(found: object, certified: np.ndarray) -> float:
    error = np.nan_to_num(np.abs(np.array(found, float) / certified - 1), nan=1).max()
    return float(-np.log10(np.clip(error, 1e-11, 1))) + 0


def regressions(folder: Path = FOLDER) -> list[Regression]:
    """Each problem, from each of its two starts."""
    found = []
    for path in sorted(folder.glob("*.dat")):
        head, _, body = path.read_text().rpartition("Data:")
        left, formula = re.findall(r"(?ms)^ *(y|log\[y\]) += (.*?)\+ +e\s*$", head)[0]
        formula = " ".join(formula.replace("[", "(").replace("]", ")").split())
        numbers = np.array([line.split() for line in re.findall(r"(?m)^ *b\d+ = (.*)", head)], float).T
        names, *lines = body.strip().splitlines()
        rows = dict(zip(names.split(), np.loadtxt(lines).T, strict=True))
        rows["y"] = rows["y"] if left == "y" else np.log(rows["y"])
        found += [
            Regression(f"{path.stem} {at + 1}", formula, rows, numbers[at], *numbers[2:]) for at in (0, 1)
        ]
    return found


if __name__ == "__main__":
    print("| problem and start | epochs | digits of the values | of the standard errors |\n|---|---|---|---|")
    for each in regressions(*map(Path, sys.argv[1:])):
        fit = each.network().train(each.rows)
        print("| {} | {} | {:.1f} | {:.1f} |".format(each.name, fit.epochs, *each.digits(fit)))
