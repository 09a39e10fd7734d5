"""Formulas, named parameters and a spec's own activations."""

import math

import numpy as np
import pytest

import netspec
from netspec.spec import formula

INPUTS = {
    "x": {},
    "n": {},
    "smoker": {"levels": ["yes", "no"]},
    "stars": {"levels": [1, 2, 3]},
    "job": {"categories": ["none", "temp"]},
    "cost": {"columns": ["bus", "car"]},
}
ROW = {"x": 3, "n": 98, "smoker": "yes", "stars": 3, "job": "temp", "bus": 2, "car": 5}


def network(text, key="formula", **tables):
    nodes = tables.pop("nodes", {}) | {"y": {key: text}}
    return netspec.from_dict({"inputs": INPUTS, "nodes": nodes, "outputs": ["y"], **tables})


def value(net, node="y", **cells):
    rows = {name: [cell] for name, cell in (ROW | cells).items()}
    return net.run(net.encoding.read(net.dataset(rows | {"y": [0]}).table), [net.graph.index[node]])[0, 0]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("-x^2", -9),
        ("2^-x", 0.125),
        ("2^x^2", 512),
        ("x**0.5", math.sqrt(3)),
        ("12 / x / 2", 2),
        ("10 - x - 2", 5),
        ("x * x * x^2", 81),
        ("(x - 3) ^ (n / 49)", 0),
        ("(x - 3) ^ (n - 98)", 1),
        ("LN(x) + pi", math.log(3) + math.pi),
        ("1 < x <= 3", 1),
        ("x \u2265 3 AND NOT x \u2260 3", 1),
        ("49 / n >= 0.5", 1),
        ("x / 10 <= 0.3", 1),
        ("0.1 * x == 0.3", 1),
        ("x not in (1, 2)", 1),
        ("smoker and job != 'NONE'", 1),
        ("3 * smoker", 3),
        ("at_least(1, cost in (5, 7)) and true", 1),
        ("stars >= 3", 1),
        ("stars == 2", 0),
        ("sum(cost^2) + max(cost) + cost[bus]", 36),
        ("at_least(2, cost > 1)", 1),
        ("where(x > 5, log(x - 5), 7)", 7),
        ("where(1 > 2, log(-1), 7)", 7),
        ("x > 5 and sqrt(x - 5) < 2", 0),
    ],
)
def test_a_formula_means_what_it_says(text, wanted):
    assert value(network(text)) == pytest.approx(wanted, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "part", "cause"),
    [
        ("x + nn", "nn", 'did you mean "n"'),
        ("2 x", "x", "write * to multiply"),
        ("x(2)", "x(2)", "write * to multiply"),
        ("x = 2", "=", "write =="),
        ("x + (2", "2", "close each bracket"),
        ("job == 'tmp'", "'tmp'", 'did you mean "temp"'),
        ("job > 'none'", "job", "make them `levels`"),
        ("job + 1", "job", "compare it with a word"),
        ("cost + 1", "cost", "sum(cost)"),
        ("x + 1 and n > 2", "x + 1", "needs a condition"),
        ("x + 1 / 0", "/ 0", "not a finite number"),
        ("1 + 0^x", "0^x", "use a base above 0"),
        ("x == 1 or 2", "2", "x in (1, 2)"),
        ("log10(x)", "log10(x)", "log(x) / log(10)"),
        ("1 if x > 1 else 0", "if", "where(condition"),
        ("x between 1 and 3", "between", "1 <= x <= 3"),
        ("x <> 1", ">", "write !="),
        ("x\u00b2", "x\u00b2", "x^2"),
        ("cost[job]", "cost[job]", "sum(cost * job)"),
        ("exp(x, 2)", "exp(x, 2)", "write exp(x)"),
        ("is_empty(x)", "x", 'missing = "own"'),
    ],
)
def test_an_error_points_into_the_text(text, part, cause, tmp_path):
    inputs = 'x = {}\nn = {}\njob.categories = ["none", "temp"]\ncost.columns = ["bus", "car"]'
    (tmp_path / "a.toml").write_text(f'[inputs]\n{inputs}\n[nodes.y]\nformula = "{text}"\n', "utf-8")
    with pytest.raises(netspec.SpecError) as error:
        netspec.load(tmp_path / "a.toml")
    (problem,) = error.value.problems
    place = problem.place
    assert (place.line, place.text[place.column - 1 :][: place.width]) == (7, part)
    assert cause in str(problem)


@pytest.mark.parametrize("text", ["(" * 31 + "x" + ")" * 31, "-" * 5000 + "x", "x+" * 5000 + "x"])
def test_text_past_a_limit_is_refused(text):
    with pytest.raises(netspec.SpecError, match=r"nested more than 30|limit of 10,000"):
        network(text)


def test_text_at_the_limits_is_read():
    assert value(network("abs(1 + 1 * " * 29 + "x" + ")" * 29)) == 32
    assert value(network("x+" * 4999 + "x")) == 15000


def test_a_ratio_meets_its_cut_also_under_a_name():
    nodes = {
        "ratio": {"formula": "x / n"},
        "points": {"from": {"ratio": {"bands": [[1, 3]]}}, "activation": "linear"},
    }
    net = network("points + (ratio >= 1) + 10 * (ratio > 0.35)", nodes=nodes)
    assert [value(net, x=k, n=k) for k in range(1, 201)] == [14] * 200
    assert value(net, x=700, n=2000) == 0


def test_levels_that_look_like_numbers_are_refused_in_arithmetic():
    with pytest.raises(netspec.SpecError, match="look like numbers"):
        network("100 * stars")
    inputs = INPUTS | {"stars": {"levels": {"1": 1, "2": 2, "3": 3}}}
    assert value(network("100 * stars", inputs=inputs)) == 300


@pytest.mark.parametrize(
    "text", ["x != 1", "x not in (1, 2)", "min(x, n) < 5", "x / 2 < 5", "sum(cost) < 9", "x"]
)
@pytest.mark.parametrize("soft", [False, True])
def test_a_comparison_with_an_empty_cell_is_false(text, soft):
    inputs = {"x": {"missing": "own"}, "n": {}, "cost": {"columns": ["bus", "car"], "missing": "own"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": {"y": {"rule": text, "soft": soft}}, "outputs": "y"})
    assert (round(value(net)), round(value(net, x=np.nan, bus=np.nan))) == (1, 0)


def test_arithmetic_must_say_what_an_empty_cell_gives():
    document = {
        "inputs": {"x": {"missing": "own"}},
        "nodes": {"y": {"formula": "where(is_empty(x), 9, x / 2)"}},
    }
    net = netspec.from_dict(document | {"outputs": "y"})
    assert (value(net), value(net, x=np.nan)) == (1.5, 9)
    with pytest.raises(netspec.SpecError, match="may be empty"):
        net.overlay({"nodes.y.formula": "x / 2"})


def test_a_cycle_names_only_the_users_nodes():
    with pytest.raises(netspec.SpecError, match=r'cycle: "(h|y)" -> "(h|y)" -> "(h|y)"'):
        network("exp(h) * x", nodes={"h": {"formula": "log(y)^2"}})


def test_a_group_applies_member_by_member():
    nodes = {"p": {"members": ["car", "bus"], "formula": "base + b * cost", "activation": "softmax"}}
    parameters = {"b": -0.5, "base": {"members": ["bus", "car"], "value": [0, 1]}}
    net = network("p[car]", nodes=nodes, parameters=parameters)
    assert value(net) == pytest.approx(1 / (1 + math.exp(0.5)))
    assert dict(net.parameters) == {"b": -0.5, "base[bus]": 0, "base[car]": 1}


def test_a_tie_names_a_parameter_and_an_overlay_changes_all_its_uses():
    nodes = {"h": {"from": {"x": {"tie": "k"}}, "threshold": {"tie": "k"}, "activation": "linear"}}
    net = network("h + k", nodes=nodes, parameters={"k": {"value": 2, "sign": "+"}})
    assert value(net) == 6
    assert value(net.overlay({"parameters.k": 5})) == value(net.with_values(parameters={"k": 5})) == 15
    assert value(net.overlay({"nodes.h.from.x": 5})) == 15
    with pytest.raises(netspec.SpecError, match="outside its bounds"):
        net.overlay({"parameters.k": -1})


def test_a_formula_and_edges_take_each_others_place_in_an_overlay():
    net = network("h", nodes={"h": {"from": {"x": 2}, "bias": 1, "activation": "tanh"}})
    as_formula = net.overlay({"nodes.h.formula": "x * x"})
    assert value(as_formula) == 9
    assert value(as_formula.overlay({"nodes.h": {"from": {"x": 2}, "activation": "linear"}})) == 6


def test_one_member_of_a_group_can_be_a_formula():
    group = {"size": 2, "from": {"x": 2}, "bias": 1, "activation": "linear"}
    assert value(network("100 * h[0] + h[1]", nodes={"h": group, "h[1]": {"formula": "x^2"}})) == 709


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_parameters_are_fitted_in_any_units_and_literals_never_are(size):
    x = np.linspace(0.02, 1.1, 30)
    document = {
        "inputs": ["x"],
        "parameters": {"vmax": 150 * size, "km": {"value": 0.2, "sign": "+"}},
        "nodes": {"y": {"formula": "vmax * x / (km + 2 * x)"}},
        "outputs": ["y"],
    }
    fit = netspec.from_dict(document).train({"x": x, "y": 400 * size * x / (0.12 + 2 * x)}, optimizer="lbfgs")
    assert dict(fit.network.parameters) == pytest.approx({"vmax": 400 * size, "km": 0.12}, rel=1e-3)


def test_the_branch_not_taken_leaves_the_gradient_finite(engine):
    document = {"inputs": ["x"], "parameters": {"k": 1}, "outputs": ["y"]}
    document["nodes"] = {"y": {"formula": "where(x > k, log(x - k) + 1 / (x - k), exp(-k))"}}
    rows = {"x": [0, 1, 3], "y": [0, 0, 0]}
    net = netspec.from_dict(document)
    wanted = (-2 * math.exp(-2) + (math.log(2) + 0.5) * (-0.5 + 0.25)) / 3
    assert net.gradient(rows, engine=engine)[1].parameters["k"] == pytest.approx(wanted)


def test_an_own_activation_trains_as_the_built_in_one_does():
    rng = np.random.default_rng(0)
    rows = {"x": rng.normal(size=50), "y": rng.normal(size=50)}

    def gradient(activation):
        hidden = {"from": {"x": [1, -2]}, "bias": 0.3, "size": 2, "activation": activation}
        nodes = {"h": hidden, "y": {"from": {"h": [0.5, 1]}, "activation": "linear"}}
        document = {"inputs": ["x"], "activations": {"mine": "2 * sigmoid(2 * z) - 1"}, "nodes": nodes}
        found = netspec.from_dict(document | {"outputs": ["y"]}).gradient(rows, decay=0)[1]
        return {**found.weights, **found.biases}

    assert gradient("mine") == pytest.approx(gradient("tanh"))


def test_an_average_of_starts_renames_inside_formulas():
    rows = {"x": np.linspace(0, 1, 20), "y": np.linspace(1, 3, 20)}
    nodes = {"odd one": {"formula": "k * x"}, "y": {"formula": "`odd one` + c"}}
    net = netspec.from_dict(
        {"inputs": ["x"], "parameters": {"k": 1, "c": 0}, "nodes": nodes, "outputs": ["y"]}
    )
    assert net.train(rows, restarts=2, keep=2, optimizer="lbfgs").metrics["train"]["y"]["rmse"] < 1e-3
    assert formula.renamed("a + ab * a(a)", {"a": "x y", "ab": "ab"}.get) == "`x y` + ab * a(`x y`)"


def test_a_scale_is_refused_since_it_would_change_the_formula():
    with pytest.raises(netspec.SpecError, match="in the data's own units"):
        network("x", defaults={"scale": "standard"})
