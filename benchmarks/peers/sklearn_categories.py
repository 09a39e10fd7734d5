"""A linear model of one-hot words, as a scikit-learn script: DATA.csv ACTIVATION SOLVER. Prints the test error."""

import pickle
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.preprocessing import OneHotEncoder

SOLVERS = {"linear": ["sparse_cg", "lsqr"], "sigmoid": ["newton-cg", "liblinear"]}


def main(data: str, activation: str, solver: str) -> None:
    """The penalties are netspec's defaults. The logistic tolerance is the loosest that reaches their minimum."""
    table = pd.read_csv(data, engine="pyarrow" if find_spec("pyarrow") else "c")
    encoder = OneHotEncoder()
    x = sparse.hstack([encoder.fit_transform(table[["item", "region"]]), table[["x", "z"]]], format="csr")
    y, is_test = table["y"].to_numpy(), (table["side"] == "test").to_numpy()
    if activation == "linear":
        model = Ridge(0.3, solver=solver).fit(x[~is_test], y[~is_test])
        print(root_mean_squared_error(y[is_test], model.predict(x[is_test])))
    else:
        model = LogisticRegression(C=10, solver=solver, tol=1e-6 if solver == "newton-cg" else 1e-4)
        model.fit(x[~is_test], y[~is_test])
        print(log_loss(y[is_test], model.predict_proba(x[is_test])))
    Path(data).with_suffix(".pickle").write_bytes(pickle.dumps((encoder, model)))


if __name__ == "__main__":
    main(*sys.argv[1:])
