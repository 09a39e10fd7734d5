"""Analyses share work among outputs, rules and words, and give what they would for each alone."""

import tracemalloc

import numpy as np
import pytest
from scipy.stats import ttest_ind

import netspec
from netspec import sparse
from netspec.analysis import domain, plots
from netspec.analysis.experiments.association import explained
from netspec.analysis.space import Space
from netspec.model.model import Model


def _outputs(names, rows):
    nodes = {name: {"from": {"a": 1 + int(name[1:]), "b": -1}, "activation": "linear"} for name in names}
    net = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": names})
    return net, {name: rows[name] for name in ["a", "b", *names]}


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    found = {name: rng.normal(size=60) for name in ["a", "b", *(f"y{at}" for at in range(6))]}
    found["y1"][:20] = np.nan
    return found


def test_each_output_has_the_residuals_that_it_has_alone(rows):
    together = netspec.overview(*_outputs(["y2", "y0", "y1"], rows)).residuals
    for name, found in together.items():
        alone = netspec.overview(*_outputs([name], rows)).residuals[name]
        assert found.rmse == pytest.approx(alone.rmse)
        assert found.linear_rmse == pytest.approx(alone.linear_rmse)
        assert [each[:2] for each in found.patterns] == [each[:2] for each in alone.patterns]


def test_more_outputs_take_no_more_runs_of_the_network(rows, monkeypatch):
    ran, run = [], Model.run
    monkeypatch.setattr(Model, "run", lambda self, *given: ran.append(self) or run(self, *given))
    few, many = (_outputs([f"y{at}" for at in range(count)], rows) for count in (2, 6))
    netspec.overview(*few)
    netspec.overview(*many)
    assert 0 < ran.count(few[0]) == ran.count(many[0])


def test_a_rule_is_credited_with_only_its_own_change(rows):
    texts = {"p": "a > 0 and b > 0", "q": "a > 1 or b > 1", "r": "p or q"}
    nodes = {name: {"rule": text, "soft": True} for name, text in texts.items()}
    before = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": ["r"]})
    changes = {f"nodes.{name}.conditions": {text: {"threshold": 1}} for name, text in texts.items()}
    after, rows = before.overlay(changes), {name: rows[name] for name in "ab"}
    found = {each.rule: each.effect for each in netspec.diff(before, after, rows).rules}
    for name in texts:
        undone = before.overlay({key: value for key, value in changes.items() if f".{name}." not in key})
        assert found[name] == pytest.approx(abs(after.trace(rows)[name] - undone.trace(rows)[name]).mean())


def test_a_network_whose_inputs_lead_straight_to_the_output_is_restarted_only_on_request(rows):
    nodes = {
        "h": {"from": {"a": 1, "b": 1}},
        "y0": {"from": {"a": 1, "b": 1, "h": 1}, "activation": "linear"},
    }
    net = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": ["y0"], "train": {"epochs": 5}})
    assert not netspec.overview(net, rows).meanings
    assert len(netspec.overview(net, rows, restarts=2).meanings["h"].fates) == 2


def test_a_category_takes_memory_in_proportion_to_its_words():
    words = [f"w{at}" for at in range(3000)]
    nodes = {"y": {"from": {"kind": {"value": {"linspace": [0, 1]}}}, "activation": "linear"}}
    net = netspec.from_dict({"inputs": {"kind": {"categories": words}}, "nodes": nodes, "outputs": ["y"]})
    tracemalloc.start()
    space = Space.of(net)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(words)
    raw = net.case({"kind": "w77"})[:, None]
    assert space.case((point := space.locate(raw))[:, 0]) == {"kind": "w77"}
    assert np.array_equal(space.read(point), raw)


def _wide(words, count):
    """A network with a large category, in which some cells are empty, and its rows."""
    rng, names = np.random.default_rng(0), [f"w{at}" for at in reversed(range(words))]
    kind = {"value": {"linspace": [-2, 2]}}
    spec = {
        "inputs": {"kind": {"categories": names, "missing": "w5"}, "x": {}},
        "nodes": {
            "h": {"from": {"kind": kind, "x": 1}, "bias": 0, "activation": "tanh"},
            "y": {"from": {"h": 2, "x": -0.5}, "bias": 0},
        },
        "outputs": ["y"],
        "checks": [
            {"name": "any word", "when": {"x": [0]}, "expect": {"y": {"max": 0.8}}},
            {"name": "two words", "when": {"kind": names[:2], "x": [0]}, "expect": {"y": {"max": 0.5}}},
        ],
    }
    cells = rng.choice([*names, *[""] * (words // 10)], count).tolist()
    rows = {"kind": cells, "x": rng.normal(size=count), "y": rng.integers(2, size=count)}
    return netspec.from_dict(spec), rows


def _findings(net, rows):
    reasons, seen = netspec.reasons(net, rows, 2, baseline=rows), netspec.overview(net, rows, restarts=0)
    case = netspec.explain(net, {"kind": "w3", "x": 0.1}, rows=rows, immutable="x")
    words = [*reasons["reason_1"], *reasons["reason_1_value"], *reasons["reason_2_value"]]
    words += [each.message for each in netspec.run_checks(net)]
    numbers = [*reasons["reason_1_effect"], *seen.inputs.values(), *explained(net, net.dataset(rows))]
    numbers += [each.p for each in seen.residuals["y"].patterns]
    return [*words, case.flip.changes], numbers


def test_a_sparse_category_gives_the_findings_of_a_dense_one(monkeypatch):
    net, rows = _wide(300, 200)
    assert not isinstance(net.dataset(rows).matrix, sparse.PartlySparse)
    words, numbers = _findings(net, rows)
    monkeypatch.setattr(sparse, "_FEWEST_CELLS", 1)
    assert isinstance(net.dataset(rows).matrix, sparse.PartlySparse)
    assert "(empty)" in words
    assert _findings(net, rows) == (words, pytest.approx(numbers, abs=1e-9))


def test_analyses_never_spell_out_a_large_category_for_all_rows_or_all_words(monkeypatch, tmp_path):
    monkeypatch.setattr(domain, "_WORD_CELLS", 0)
    monkeypatch.setattr(sparse, "MOST_DENSE_CELLS", 1100 * 250)
    net, rows = _wide(1100, 1500)
    _findings(net, rows)
    netspec.report(net, tmp_path / "report.html", rows=rows, train=False)
    for plot in (plots.response(net, "kind", rows=rows), plots.residuals(net, "kind", rows)):
        plots.save(plot, tmp_path / "plot.svg")
        assert "kind (1,080 words left out)" in (tmp_path / "plot.svg").read_text()


def test_the_residuals_of_each_word_are_set_against_the_rest_by_welchs_test():
    rng, words = np.random.default_rng(0), np.repeat(list("abcd"), [30, 12, 7, 1])
    y = rng.normal(size=len(words)) + (words == "b")
    nodes = {"y": {"from": {"kind": 0}, "bias": 3, "activation": "linear"}}
    net = netspec.from_dict(
        {"inputs": {"kind": {"categories": list("abcd")}}, "nodes": nodes, "outputs": ["y"]}
    )
    (found,) = netspec.overview(net, {"kind": words, "y": y}).residuals["y"].patterns
    least = min(ttest_ind(y[words == word], y[words != word], equal_var=False).pvalue for word in "abc")
    assert found.p == pytest.approx(4 * least)
