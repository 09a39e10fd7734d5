import numpy as np
import pandas as pd
import pytest

import netspec

pytest.importorskip("sklearn")
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from netspec import NetspecClassifier, NetspecRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(5, 3, (60, 3)), columns=["inputs", "size[cm]", "h1"])
Y = X.to_numpy() @ RNG.normal(size=(3, 2))


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize(("hidden", "y"), [((4, 1, 3), Y), ((), Y[:, 0]), ((1,), Y[:, 0])])
def test_an_imported_regressor_gives_its_own_predictions(activation, hidden, y):
    mlp = MLPRegressor(hidden_layer_sizes=hidden, activation=activation, max_iter=3, random_state=0).fit(X, y)
    found = np.column_stack(list(netspec.from_sklearn(mlp).predict(X).values()))
    np.testing.assert_allclose(found.squeeze(), mlp.predict(X), atol=1e-12)


@pytest.mark.parametrize("scaler", ["StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler"])
def test_an_imported_pipeline_gives_its_own_classes_and_probabilities(scaler, tmp_path):
    labels = np.array(["b", "c", "a"])[X.to_numpy().argmax(axis=1)]
    steps = [preprocessing.MinMaxScaler((-3, 2)), getattr(preprocessing, scaler)()]
    pipeline = make_pipeline(*steps, MLPClassifier((5,), max_iter=5, random_state=0)).fit(X, labels)
    netspec.from_sklearn(pipeline, output="kind").save(tmp_path / "net.toml")
    found = netspec.load(tmp_path / "net.toml").predict(X)
    assert list(found["kind"]) == list(pipeline.predict(X))
    np.testing.assert_allclose(
        np.column_stack([found[f"kind[{c}]"] for c in "abc"]), pipeline.predict_proba(X)
    )


@pytest.mark.parametrize("y", [Y[:, 0] > Y[:, 0].mean(), Y.mean(axis=0) < Y], ids=["binary", "multilabel"])
def test_imported_yes_or_no_outputs_are_probabilities(y):
    mlp = MLPClassifier((3,), max_iter=5, random_state=0).fit(X.to_numpy(), y)
    found = np.column_stack(list(netspec.from_sklearn(mlp, inputs=list(X)).predict(X).values()))
    np.testing.assert_allclose(found, mlp.predict_proba(X.to_numpy())[:, -found.shape[1] :])


def test_other_steps_and_unfitted_models_are_refused_by_name():
    for estimator, message in [
        (make_pipeline(PCA(2), MLPRegressor(max_iter=1)).fit(X, Y), "PCA"),
        (make_pipeline(preprocessing.MinMaxScaler(clip=True), MLPRegressor(max_iter=1)).fit(X, Y), "clips"),
        (MLPRegressor(), "not fitted"),
    ]:
        with pytest.raises(netspec.SpecError, match=message):
            netspec.from_sklearn(estimator)


# Over hundreds of epochs, rounding grows past the 1e-7 within which weighted and repeated rows must agree.
@parametrize_with_checks([NetspecClassifier(epochs=30, restarts=1), NetspecRegressor(epochs=30, restarts=1)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_spec_is_searched_over_in_a_pipeline(car_path):
    cars = pd.read_csv(car_path.with_suffix(".csv")).sample(300, random_state=0)
    X, y = cars.drop(columns="class"), cars["class"] == "unacc"
    pipeline = make_pipeline("passthrough", NetspecClassifier(car_path, restarts=1, epochs=60))
    search = GridSearchCV(pipeline, {"netspecclassifier__decay": [1e6, 0.01]}, cv=2, error_score="raise").fit(
        X, y
    )
    assert search.best_params_ == {"netspecclassifier__decay": 0.01}
    best = search.best_estimator_[-1]
    assert set(best.network_.weights) == set(netspec.load(car_path).weights)
    np.testing.assert_array_equal(best.predict_proba(X)[:, 1], best.network_.predict(X)["reject"])
    with pytest.raises(ValueError, match="says yes or no"):
        best.fit(X, cars["class"])
    words = best.fit(X, np.where(y, "unacc", "wanted")).predict(X)
    assert ((words == "unacc") == y).mean() > 0.85


def test_a_specs_softmax_is_matched_by_name():
    nodes = {"kind": {"members": ["high", "never", "low"], "from": ["x"], "activation": "softmax"}}
    model = NetspecClassifier({"inputs": ["x"], "nodes": nodes, "outputs": ["kind"]}, restarts=1)
    model.fit(np.arange(20.0)[:, None], ["low"] * 10 + ["high"] * 10)
    assert list(model.predict([[0], [19]])) == ["low", "high"]
    assert model.predict_proba([[9]]).sum() == pytest.approx(1)


def test_a_frame_may_have_words_and_gaps():
    frame = pd.DataFrame(
        {"colour": ["red", "blue", None, "blue"] * 15, "x": [*np.linspace(0, 1, 59), np.nan]}
    )
    y = 10 * (frame["colour"] == "red") + frame["x"].fillna(0.5)
    model = NetspecRegressor(hidden=(), restarts=1)
    assert cross_val_score(model, frame, y, cv=3, error_score="raise").min() > 0.95
    with pytest.warns(UserWarning, match='"pink"'):
        found = model.fit(frame, y).predict(pd.DataFrame({"colour": ["pink", None], "x": 0.5}))
    assert found[0] == found[1]


def test_a_step_with_its_own_way_of_answering_is_refused():
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    def own(base, method):
        return type("Mine", (base,), {method: lambda self, x: 2 * getattr(base, method)(self, x)})

    def fitted(pipeline=Pipeline, scaler=StandardScaler, mlp=MLPRegressor):
        x = np.arange(8.0)[:, None]
        steps = [("scale", scaler()), ("mlp", mlp(hidden_layer_sizes=2, solver="lbfgs", random_state=0))]
        return pipeline(steps).fit(x, x[:, 0])

    for estimator in (
        fitted(scaler=own(StandardScaler, "transform")),
        fitted(mlp=own(MLPRegressor, "predict")),
        fitted(pipeline=own(Pipeline, "predict")),
    ):
        with pytest.raises(netspec.SpecError, match="Mine, which has its own"):
            netspec.from_sklearn(estimator)
    renamed = fitted(scaler=type("Renamed", (StandardScaler,), {}))
    assert np.isnan(netspec.from_sklearn(renamed).hand).all()
    assert netspec.from_sklearn(renamed).predict({"x0": [3]})["y"] == pytest.approx(renamed.predict([[3]]))
