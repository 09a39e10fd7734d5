import csv
import json
from pathlib import Path

import looped
import numpy as np
import pytest

import netspec
from netspec.analysis import plots
from netspec.analysis.checking.summary import summarise

SPEC = """
inputs.u.range = [0, 2]
outputs = ["y"]
parameters.k = 1.0
nodes.y.formula = "1 - k * u * y"
[loops]
"""
"""It settles at 1 / (1 + k·u) while k·u < 1, and else oscillates."""


@pytest.fixture
def spec(cli):
    Path("net.toml").write_text(SPEC)
    return "net.toml"


def _rows(high, k=1.0):
    u = np.linspace(0, high, 30)
    return {"u": u, "y": 1 / (1 + k * u)}


@pytest.mark.parametrize("hold", [{}, {"n2": 0.7, "mix": -1.0}, {"a": 2.0}])
@pytest.mark.parametrize("seed", range(3))
def test_steps_and_holds_match_a_plain_evaluator(seed, hold, engine):
    spec, case = looped.random_spec(seed)[0], {"a": 0.4, "b": -1.1}
    net, expected = netspec.from_dict(spec), looped.trajectory(spec, case | hold, 200, hold)
    for name, values in net.simulate(case, 8, hold=hold).items():
        assert values == pytest.approx([state[name] for state in expected[:9]], abs=1e-12), name
    found = net.predict({name: [value] for name, value in case.items()}, hold=hold, engine=engine)
    assert found["n0"][0] == pytest.approx(expected[-1]["n0"], abs=1e-11)


def test_simulate_writes_the_steps(cli, spec):
    cli("simulate", spec, "u=0.5", "--steps", 3, "-o", "steps.csv")
    rows = list(csv.DictReader(Path("steps.csv").read_text().splitlines()))
    assert [(int(row["step"]), float(row["y"])) for row in rows] == [(0, 0), (1, 1), (2, 0.5), (3, 0.75)]
    held = json.loads(cli("simulate", spec, "u=1", "--hold", "y=3", "--json").out)
    assert (held["settled"], held["values"]["y"]) == (True, [3, 3])


def test_simulate_fails_where_the_case_does_not_settle(cli, spec):
    ran = cli("simulate", spec, "u=1")
    assert ran.status == 1
    assert '"y" oscillates' in ran.out + ran.err
    assert "has settled" not in ran.out


@pytest.mark.filterwarnings("error")
def test_steps_may_pass_through_infinity():
    nodes = {"a": {"formula": "u + 1"}, "b": {"formula": "2 * a"}, "y": {"formula": "log(b)"}}
    net = netspec.from_dict({"inputs": ["u"], "nodes": nodes})
    steps = net.simulate({"u": 1})
    assert steps.is_settled
    assert steps["y"][-1] == pytest.approx(np.log(4))
    assert len(steps.leading(2)) == 2
    with pytest.raises(netspec.NetspecError, match="whole number"):
        net.simulate({"u": 1}, 2.5)


def test_growth_is_named_in_a_set_number_of_steps(spec):
    net = netspec.load(spec, set={"loops.tolerance": 0})
    with pytest.raises(netspec.DataError, match='"y" grows without bound'):
        net.predict({"u": [1e3]})


@pytest.mark.parametrize(
    "call", [netspec.overview, plots.predicted, lambda net, rows: plots.residuals(net, rows=rows)]
)
def test_rows_that_do_not_settle_are_not_passed_over(spec, call):
    with pytest.raises(netspec.DataError, match="does not settle"):
        call(netspec.load(spec), _rows(2))


def test_importance_says_how_many_cases_settle(spec):
    found = netspec.overview(netspec.load(spec), {"u": [0.1, 0.5, 0.7, 1.5]})
    assert found.judged_on == "the 3 that settle of 4 given rows"


def test_check_has_no_depth_and_warns_of_values_near_the_tolerance(cli, spec):
    assert json.loads(cli("check", spec, "--json").out)["depth"] is None
    assert "Scale" not in cli("check", spec).out
    net = netspec.load(spec, set={"nodes.y.formula": "0.99 * y + 1e-9 * u"})
    assert "tolerance" in [problem.kind for problem in summarise(net).problems]


def test_a_warm_start_goes_on_from_the_trained_loop(spec):
    rows = _rows(0.8, k=0.5)
    netspec.load(spec).train(rows, engine="numpy").network.save("warm.toml")
    again = netspec.load("warm.toml").train(rows, epochs=0, engine="numpy")
    assert again.network.parameters["k"] == pytest.approx(0.5, abs=1e-6)


def test_a_sweep_chooses_enough_steps(cli, spec):
    Path("rows.csv").write_text(
        "u,y\n" + "".join(f"{u},{y}\n" for u, y in zip(*_rows(0.8).values(), strict=True))
    )
    fixed = ["--set", "loops.tolerance=0", "--set", "train.engine=numpy"]
    cli("sweep", spec, "loops.steps=2,40", "--data", "rows.csv", *fixed)
    assert netspec.load("net.chosen.toml").spec.loops.steps == 40


def test_a_response_is_the_settled_state_with_a_gap_where_there_is_none(spec, monkeypatch):
    drawn = []
    monkeypatch.setattr("renderer.marks.line", lambda _, x, y, **style: drawn.append((x, y)))
    plots.response(netspec.load(spec), "u").render("svg")
    u, y = np.array(drawn[0])
    assert y[u < 0.9] == pytest.approx(1 / (1 + u[u < 0.9]))
    assert np.isnan(y[u >= 1]).all()
