"""A scikit-learn script that trains on a table until it reaches a score: DATA.csv TEST_ROWS.npy FORM SCORE.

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

FORMS = {
    "128, fast decay": ((128,), 1024, 0.02, 0.65),
    "128": ((128,), 512, 0.01, 0.8),
    "128-64": ((128, 64), 512, 0.01, 0.8),
}
"""The hidden layers, the batch, the first rate, and the factor on the rate after each epoch."""
_MOST_EPOCHS = 50


def main(data: str, test_rows: str, form: str, wanted: str) -> None:
    table = pl.read_csv(data)
    target = table.drop_in_place("y")
    has_classes = not target.dtype.is_numeric()
    target = target == "yes" if has_classes else (target - target.mean()) / target.std()
    x = table.to_dummies(pl.selectors.string()).cast(pl.Float32).to_numpy(order="c")
    y, is_test = target.cast(pl.Float32).to_numpy(), np.isin(np.arange(len(x)), np.load(test_rows))
    scaler = StandardScaler(copy=False)
    x, x_test = scaler.fit_transform(x[~is_test]), scaler.transform(x[is_test])
    y, y_test = y[~is_test], y[is_test]

    layers, batch, rate, factor = FORMS[form]
    model = (MLPClassifier if has_classes else MLPRegressor)(batch_size=batch, shuffle=False, random_state=0)
    model.set_params(hidden_layer_sizes=layers, learning_rate_init=rate)
    scores, scoring, has_reached = [], 0.0, False
    while not has_reached and len(scores) < _MOST_EPOCHS:
        model.partial_fit(x, y, **({"classes": [0, 1]} if has_classes else {}))
        # Its Adam has no schedule, so the rate is lowered from outside.
        model._optimizer.learning_rate_init = max(model._optimizer.learning_rate_init * factor, rate / 50)
        paused = time.perf_counter()
        score = log_loss(y_test, model.predict_proba(x_test)) if has_classes else model.score(x_test, y_test)
        has_reached = bool(score <= float(wanted) if has_classes else score >= float(wanted))
        scores.append(float(score))
        scoring += time.perf_counter() - paused
    best = min(scores) if has_classes else max(scores)
    print(json.dumps({"score": best, "epochs": len(scores), "has_reached": has_reached, "scoring": scoring}))


if __name__ == "__main__":
    main(*sys.argv[1:])
