"""shap's permutation explainer, with its defaults: 100 baseline rows, and 500 masks for each row."""

from collections.abc import Callable

import numpy as np
import shap


def explainer(predict: Callable[[np.ndarray], np.ndarray], baseline: np.ndarray) -> Callable:
    permutations = shap.PermutationExplainer(predict, baseline, seed=0)
    return lambda rows: permutations(rows, silent=True).values
