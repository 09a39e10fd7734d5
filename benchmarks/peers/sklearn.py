"""scikit-learn's MLP: Adam on layers of ReLUs, in float32."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from benchmarks.graphs import Task
from benchmarks.timing import Train

warnings.simplefilter("ignore", ConvergenceWarning)


def _train(task: Task, steps: int) -> float:
    x, t = task.x.astype(np.float32), task.t.astype(np.float32)
    settings = {"alpha": 0, "batch_size": len(x), "shuffle": False, "n_iter_no_change": np.inf}
    model = MLPRegressor(
        hidden_layer_sizes=np.diff(task.dag.bounds)[1:-1],
        learning_rate_init=task.rate,
        max_iter=steps,
        **settings,
    )
    levels = task.dag.levels()

    def given_start(fan_in: int, fan_out: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        level = next(levels)
        return level.block()[1].T.astype(dtype, "C"), level.bias.astype(dtype)

    model._init_coef = given_start
    return float(np.square(model.fit(x, t).predict(x) - t).sum() / (2 * len(x)))


def forms(task: Task) -> dict[str, Train]:
    return {"scikit-learn": partial(_train, task)}
