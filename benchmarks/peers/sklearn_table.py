"""A scikit-learn script that trains on a table until it reaches a score: DATA.csv TEST_ROWS.npy FORM SCORE SECONDS.

It prints JSON, with the seconds spent on `scoring`, which are not to be counted.
"""

import json
import sys
import time

import numpy as np
import polars as pl
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

FORMS = {"128": (128,), "256": (256,), "128-64": (128, 64)}
_BATCH, _RATE, _SLOWING = 512, 0.01, 0.8


def main(data: str, test_rows: str, form: str, wanted: str, seconds: str) -> None:
    began, table = time.perf_counter(), pl.read_csv(data)
    target = table.drop_in_place("y")
    has_classes = not target.dtype.is_numeric()
    y = (
        (target == "yes" if has_classes else (target - target.mean()) / target.std())
        .cast(pl.Float32)
        .to_numpy()
    )
    x, is_test = (
        table.to_dummies(pl.selectors.string()).cast(pl.Float32).to_numpy(order="c"),
        np.isin(np.arange(len(y)), np.load(test_rows)),
    )
    scaler = StandardScaler(copy=False)
    x, x_test, y, y_test = (
        scaler.fit_transform(x[~is_test]),
        scaler.transform(x[is_test]),
        y[~is_test],
        y[is_test],
    )
    model = (MLPClassifier if has_classes else MLPRegressor)(
        hidden_layer_sizes=FORMS[form],
        batch_size=_BATCH,
        learning_rate_init=_RATE,
        shuffle=False,
        random_state=0,
    )
    scores, scoring, has_reached = [], 0.0, False
    while not (has_reached or (scores and time.perf_counter() - began - scoring > float(seconds))):
        model.partial_fit(x, y, **({"classes": [0, 1]} if has_classes else {}))
        # Its Adam has no schedule, so the rate is lowered from outside.
        model._optimizer.learning_rate_init = max(model._optimizer.learning_rate_init * _SLOWING, _RATE / 50)
        paused = time.perf_counter()
        scores.append(
            log_loss(y_test, model.predict_proba(x_test)) if has_classes else model.score(x_test, y_test)
        )
        has_reached = bool(scores[-1] <= float(wanted) if has_classes else scores[-1] >= float(wanted))
        scoring += time.perf_counter() - paused
    score = float(min(scores) if has_classes else max(scores))
    print(json.dumps({"score": score, "epochs": len(scores), "has_reached": has_reached, "scoring": scoring}))


if __name__ == "__main__":
    main(*sys.argv[1:])
