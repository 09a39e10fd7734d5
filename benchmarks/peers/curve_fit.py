"""SciPy's `curve_fit` on NIST's problems, with derivatives by differences, as is its default."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.optimize import curve_fit

from benchmarks.nist import Regression

FORMS = {"curve_fit": {}, "curve_fit to 1e-15": {"ftol": 1e-15, "xtol": 1e-15, "maxfev": 100_000}}
_NAMES = {name: getattr(np, name) for name in ("exp", "sin", "cos", "arctan", "pi")}


def fitter(problem: Regression, options: dict) -> Callable[[], np.ndarray]:
    unpack = (
        problem.formula
        if len(problem.inputs) == 1
        else f"(lambda {', '.join(problem.inputs)}: {problem.formula})(*x)"
    )
    model = eval(f"lambda x, {', '.join(problem.parameters)}: {unpack}", dict(_NAMES))
    x = np.squeeze([problem.rows[name] for name in problem.inputs])

    def fit() -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return curve_fit(model, x, problem.rows["y"], problem.start, **options)[0]
            except RuntimeError:
                return problem.start

    return fit
