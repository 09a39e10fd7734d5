"""A row of weight 2 is the same as that row twice, and one of weight 0 is no row."""

import numpy as np
import pytest

import netspec
from netspec.analysis import plots
from netspec.analysis.domain import Sample, known_rows
from netspec.analysis.explaining.stability import stabilities

RNG = np.random.default_rng(0)
A, B, NOISE = RNG.normal(size=(3, 60))
TIMES = np.where(A > 0.8, 9, RNG.integers(2, size=60))
ROWS = {"a": A, "b": B, "kind": np.where(A + NOISE > 0, "p", "q"), "y": 1.0 * (A + B + NOISE > 0.5)}
CASE = {"a": 0.3, "b": -1, "kind": "p"}


def network(rows, derivative=3, **data):
    nodes = {
        "h": {"from": {"a": derivative, "b": 0.5}, "activation": "relu"},
        "y": {"from": {"h": 1, "b": 1, "kind": [0.4, 0]}, "threshold": 1.5},
    }
    inputs = {"a": {}, "b": {}, "kind": {"categories": ["p", "q"]}}
    data |= {
        "columns": list(rows),
        "rows": list(map(list, zip(*(c.tolist() for c in rows.values()), strict=True))),
    }
    return netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"], "data": data})


WEIGHTED = network({**ROWS, "times": TIMES}, row_weight="times")
REPEATED = network({name: column.repeat(TIMES) for name, column in ROWS.items()})


@pytest.mark.parametrize("rows", [None, {"a": A, "b": B, "kind": ROWS["kind"], "times": TIMES}])
def test_in_the_explanation_of_a_case(rows):
    found, wanted = netspec.explain(WEIGHTED, CASE, rows=rows), netspec.explain(REPEATED, CASE)
    assert found.baseline == pytest.approx(wanted.baseline)
    assert found.inputs | found.nodes == pytest.approx(wanted.inputs | wanted.nodes)
    assert found.flip == wanted.flip


def test_in_an_overview():
    found, wanted = (netspec.overview(net, restarts=0) for net in (WEIGHTED, REPEATED))
    assert found.inputs == pytest.approx(wanted.inputs, abs=0.03)
    assert found.knock_outs[0] == pytest.approx(wanted.knock_outs[0])
    by_kind = [next(p for p in seen.residuals["y"].patterns if p.input == "kind") for seen in (found, wanted)]
    assert by_kind[0].explained == pytest.approx(by_kind[1].explained)


def test_in_the_meaning_of_a_node():
    other = [network(ROWS, derivative=0.2)]
    found, wanted = (stabilities(net, other, known_rows(net))["h"] for net in (WEIGHTED, REPEATED))
    assert found.correlations == pytest.approx(wanted.correlations)


def test_in_plots():
    area = WEIGHTED.evaluate()["train"]["y"]["auc"]
    assert f"train (AUC {area:.3f})" in plots.roc(WEIGHTED).render().decode()
    for plot, name, line in ((plots.response, "b", -1), (plots.residuals, "kind", 0)):
        found, wanted = (
            plot(net, name).figure.axes[0].lines[line].get_xydata() for net in (WEIGHTED, REPEATED)
        )
        assert found == pytest.approx(wanted)


def test_a_sample_of_many_rows_keeps_the_weight_of_a_few_heavy_ones():
    x = np.zeros(100_000)
    x[::25_000] = 1
    few = Sample(x[None], 1 + 25_000 * x).at_most(200)
    assert few.mean(few.raw) == pytest.approx([0.5], abs=0.01)
