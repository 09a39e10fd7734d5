"""What `netspec train car.toml` does, as a scikit-learn script: DATA.csv OUT.pickle. Prints the test accuracy."""

import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

PRICES = ["low", "med", "high", "vhigh"]
LEVELS = {
    "buying": PRICES,
    "maint": PRICES,
    "persons": ["2", "4", "more"],
    "lug_boot": ["small", "med", "big"],
    "safety": PRICES[:3],
}


def main(data: str, out: str) -> None:
    cars = pd.read_csv(data)
    x = pd.DataFrame({name: cars[name].map(words.index) for name, words in LEVELS.items()})
    y = cars["class"] == "unacc"
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.667, stratify=y, random_state=0)
    starts = (
        MLPClassifier([3], "logistic", solver="lbfgs", alpha=0.1, max_iter=1000, random_state=seed).fit(x, y)
        for seed in range(4)
    )
    best = min(starts, key=lambda model: model.loss_)
    Path(out).write_bytes(pickle.dumps(best))
    print(best.score(x_test, y_test))


if __name__ == "__main__":
    main(*sys.argv[1:])
