"""Test MSE of the Boston example on the ten reference splits, with its settings fixed and chosen afresh.

    python benchmarks/boston.py

The splits overlap, so settings that were chosen once have seen some test rows of every split. The "nested"
figure has no such leak: the spec's sweep is run within each split's training rows, and then the test rows are scored.
"""

import json
from pathlib import Path

import numpy as np

import netspec
from netspec.data.tables import read_table

ROOT = Path(__file__).parents[1]


def main() -> None:
    net = netspec.load(ROOT / "specs/boston/boston.toml")
    table = read_table(ROOT / "specs/boston/boston.csv")
    scores = []
    for split in json.loads((ROOT / "tests/reference/boston_splits.json").read_text())["splits"]:
        is_train = np.isin(np.arange(len(table)), split["train_rows"])
        train, test = table.take(is_train), table.take(~is_train)
        swept = netspec.sweep(net, rows=train)
        fixed, nested = (
            fit.network.evaluate(test)["all"]["medv"]["mse"] for fit in (net.train(train), swept.fit)
        )
        scores.append((fixed, nested))
        print(
            f"split {split['split']:2}: fixed {fixed:5.2f}, nested {nested:5.2f}, by {swept.best}", flush=True
        )
    print("mean:     fixed {:5.2f}, nested {:5.2f}".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
