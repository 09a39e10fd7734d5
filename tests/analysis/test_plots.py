import numpy as np
import pytest

import netspec
from netspec.analysis import plots

X = np.linspace(-1, 3, 40)


def net_of(inputs, weights, **data):
    nodes = {"h": {"from": weights, "activation": "tanh"}, "y": {"from": {"h": 2}, "activation": "linear"}}
    rows = {"columns": list(data), "rows": np.column_stack(list(data.values()))}
    return netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"], "data": rows})


def test_a_response_goes_beyond_the_training_range_and_marks_it():
    output, hidden = plots.response(
        net_of(["x"], {"x": 1}, x=X, y=np.sin(X)), over={"x": (-5, 5)}
    ).figure.axes
    x, y = output.lines[-1].get_data()
    assert (x[0], x[-1]) == (-5, 5)
    np.testing.assert_allclose(y, 2 * np.tanh(x))
    assert [(p.get_x(), p.get_x() + p.get_width()) for p in hidden.patches] == [(-5, -1), (3, 5)]


def test_a_map_has_the_first_input_across_and_holds_the_others():
    net = net_of(["a", "b", "c"], {"a": 1, "b": -0.2, "c": 1}, a=X, b=2 * X, c=X, y=X)
    mesh = plots.response(net, "a", "b", at={"c": 0.5}, nodes=["h"]).figure.axes[0].collections[0].get_array()
    a, b = np.meshgrid(np.linspace(-1, 3, mesh.shape[1]), np.linspace(-2, 6, mesh.shape[0]))
    np.testing.assert_allclose(mesh, np.tanh(a - 0.2 * b + 0.5), atol=1e-12)


def test_a_response_leaves_out_nodes_that_cannot_respond(car):
    panels = plots.response(car, "safety").figure.axes
    assert [axes.get_title("left") for axes in panels] == ["reject", "unsafe"]
    assert [tick.get_text() for tick in panels[1].get_xticklabels()] == ["low", "med", "high"]


def test_a_response_shows_a_large_group_only_on_request():
    nodes = {"h": {"from": {"x": 1}, "size": 25, "bias": 0}, "y": {"from": {"h": 1}, "bias": 0}}
    net = netspec.from_dict({"inputs": {"x": {"range": [0, 1]}}, "nodes": nodes, "outputs": "y"})
    assert [axes.get_title("left") for axes in plots.response(net).figure.axes] == ["y"]
    assert len(plots.response(net, nodes=["h"]).figure.axes) >= 25


def test_categories_are_not_joined_by_a_line():
    nodes = {"y": {"from": {"c": [1, 3, 2]}, "activation": "linear"}}
    net = netspec.from_dict({"inputs": {"c": {"categories": list("pqr")}}, "nodes": nodes, "outputs": ["y"]})
    (dots,) = plots.response(net).figure.axes[0].lines
    assert (dots.get_linestyle(), list(dots.get_ydata())) == ("None", [1, 3, 2])


def test_the_plots_of_a_fit_show_its_own_numbers(car):
    fit = car.train(restarts=1, epochs=20)
    scores = fit.metrics["test"]["reject"]
    assert f"test (AUC {scores['auc']:.3f})" in plots.roc(fit).render().decode()
    assert f"{scores['accuracy']:.1%} right on test rows" in plots.confusion(fit).render().decode()
    np.testing.assert_array_equal(
        plots.learning(fit).figure.axes[0].lines[0].get_ydata(), fit.history["objective"]
    )


def test_residuals_are_actual_less_predicted():
    net = net_of(["x"], {"x": 1}, x=X, y=2 * np.tanh(X) + 1)
    assert plots.residuals(net, "x").figure.axes[0].lines[0].get_ydata() == pytest.approx(1)
    with pytest.raises(netspec.NetspecError, match="has no classes"):
        plots.confusion(net)
