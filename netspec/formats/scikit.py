"""A fitted multi-layer perceptron of scikit-learn, as a network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.data.tables.spelling import spelled
from netspec.errors import quoted
from netspec.formats.draft import Draft, free_name, imported, refusal
from netspec.network import Network
from netspec.spec.text import Document

_ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid"} | {
    name: name for name in ("tanh", "relu", "softmax", "exp")
}
_ANSWERING = ("transform", "predict", "predict_proba", "_predict", "_forward_pass_fast")
"""The methods by which a pipeline, its scalers and its perceptron work out an answer."""


def from_sklearn(estimator: Any, *, inputs: Sequence[str] | None = None, output: str = "y") -> Network:
    """Make a network from a fitted scikit-learn multi-layer perceptron.

    Parameters
    ----------
    estimator : MLPClassifier, MLPRegressor or Pipeline
        A pipeline may have only scalers before the perceptron.
    inputs : sequence of str, optional
        The names of the columns. By default, those that the estimator knows, or else x0, x1, ...
    output : str, default "y"
        The name of the output.

    Returns
    -------
    Network
        A network that predicts as the estimator does.

    Examples
    --------
    >>> from sklearn.neural_network import MLPRegressor
    >>> mlp = MLPRegressor(hidden_layer_sizes=[2], solver="lbfgs", random_state=0).fit([[0], [1]], [0, 1])
    >>> net = netspec.from_sklearn(mlp, inputs=["x"])
    >>> bool(abs(net.predict({"x": [0.5]})["y"][0] - mlp.predict([[0.5]])[0]) < 1e-9)
    True
    """
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import Pipeline

    steps = [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    *scalers, mlp = [step for step in steps if step not in (None, "passthrough")]
    if not isinstance(mlp, MLPClassifier | MLPRegressor):
        raise refusal(
            f"netspec cannot represent a {type(mlp).__name__}", "give an MLPClassifier or MLPRegressor"
        )
    for step in (estimator, *scalers, mlp):
        _refuse_overrides(step)
    if not hasattr(mlp, "coefs_"):
        raise refusal(f"the {type(mlp).__name__} is not fitted", "call its fit first")
    width = len(mlp.coefs_[0])
    known = getattr([*scalers, mlp][0], "feature_names_in_", [f"x{k}" for k in range(width)])
    columns = [str(column) for column in (known if inputs is None else inputs)]
    center, spread = _scale(scalers, width)
    if len(set(columns)) != width or len(columns) != width:
        raise refusal(
            f"the estimator has {width:,} inputs, but there are {len(set(columns)):,} different names"
        )
    if output in columns:
        raise refusal(f"{quoted(output)} is the name of an input", "choose another with output=")
    entries = named_inputs(
        columns,
        [
            {"scale": {"center": c, "spread": s} if scalers else "none"}
            for c, s in zip(center, spread, strict=True)
        ],
    )
    nodes: Document = {}
    source = "inputs"
    for layer, (weights, biases) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True), 1):
        is_last = layer == len(mlp.coefs_)
        name = free_name(output, entries) if is_last else free_name(f"h{layer}", [*entries, output])
        activation = _ACTIVATIONS[mlp.out_activation_ if is_last else mlp.activation]
        nodes[name] = {"from": {source: weights.T}, "bias": biases, "activation": activation}
        if activation == "softmax":
            nodes[name]["members"] = [spelled(label) for label in mlp.classes_]
        elif len(biases) > 1:
            nodes[name]["size"] = len(biases)
        source = name
    is_binary = isinstance(mlp, MLPClassifier) and len(mlp.intercepts_[-1]) == 1
    outputs = {source: {"positive": [spelled(mlp.classes_[-1])]} if is_binary else {}}
    return Draft(imported({"inputs": entries, "nodes": nodes, "outputs": outputs})).network("the estimator")


def _refuse_overrides(step: Any) -> None:
    """Refuse a subclass that overrides prediction: the fitted weights describe only scikit-learn's own code."""
    classes = type(step).__mro__
    own = [kind for kind in classes if kind.__module__.partition(".")[0] != "sklearn"]
    for method in _ANSWERING:
        if any(method in vars(owner) for owner in (step, *own)):
            message = f"netspec cannot represent a {type(step).__name__}, which has its own {method}"
            raise refusal(message, "use scikit-learn's own class, or apply this step to the data first")


def named_inputs(columns: Sequence[str], entries: Sequence[Document]) -> Document:
    """A spec's inputs. One whose column has a reserved name gets another."""
    inputs: Document = {}
    for column, entry in zip(columns, entries, strict=True):
        name = column if free_name(column, ()) == column else free_name(column, [*columns, *inputs])
        inputs[name] = entry if name == column else {"column": column, **entry}
    return inputs


def _scale(scalers: list[Any], width: int) -> tuple[Floats, Floats]:
    """The center and spread of all the scalers combined."""
    from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

    center, spread = np.zeros(width), np.ones(width)
    for scaler in scalers:
        if getattr(scaler, "clip", False):
            raise refusal(f"netspec cannot represent a {type(scaler).__name__} that clips")
        if isinstance(scaler, StandardScaler):
            shift, size = scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
        elif isinstance(scaler, RobustScaler):
            shift, size = (
                scaler.center_ if scaler.with_centering else 0,
                scaler.scale_ if scaler.with_scaling else 1,
            )
        elif isinstance(scaler, MinMaxScaler):
            shift, size = -scaler.min_ / scaler.scale_, 1 / scaler.scale_
        elif isinstance(scaler, MaxAbsScaler):
            shift, size = 0, scaler.scale_
        else:
            hint = "it takes StandardScaler, RobustScaler, MinMaxScaler and MaxAbsScaler"
            raise refusal(f"netspec cannot represent the step {type(scaler).__name__}", hint)
        center, spread = center + spread * shift, spread * size
    return center, spread
