"""`netspec new` then `netspec train`, unedited, beside scikit-learn's MLP on the same five splits.

    python benchmarks/accuracy.py FILE TARGET [COLUMN,COLUMN,...]

The MLP gets the same encoded and standardised inputs, and otherwise its default settings.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import netspec

SPLITS = 5


def command(*arguments: object) -> dict:
    words = [sys.executable, "-m", "netspec", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)


def peer_score(net: netspec.Network, seed: int) -> float:
    train, _, test = net.split()
    encoding = net.fitted_encoding
    x_train, x_test = (encoding.filled(split.inputs).T for split in (train, test))
    labels = [encoding.targets[0].labels(split.targets) for split in (train, test)]
    if labels[0] is not None:
        return (
            make_pipeline(StandardScaler(), MLPClassifier(random_state=seed))
            .fit(x_train, labels[0])
            .score(x_test, labels[1])
        )
    model = make_pipeline(StandardScaler(), MLPRegressor(random_state=seed)).fit(x_train, train.targets[0])
    return float(np.sqrt(np.mean((model.predict(x_test) - test.targets[0]) ** 2)))


def main(data: str, target: str, columns: str = "") -> None:
    warnings.simplefilter("ignore")
    ours, theirs = [], []
    for seed in range(SPLITS):
        with tempfile.TemporaryDirectory() as folder:
            spec = Path(folder, "spec.toml")
            named = ["--columns", columns] if columns else []
            command("new", spec, "--data", data, "--target", target, *named, "--set", f"data.seed={seed}")
            (scores,) = command("train", spec)["test"].values()
            metric = "accuracy" if "accuracy" in scores else "rmse"
            ours.append(scores[metric])
            theirs.append(peer_score(netspec.load(spec), seed))
    print(
        f"{Path(data).name}: test {metric}, netspec {np.mean(ours):.4f}, scikit-learn {np.mean(theirs):.4f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
