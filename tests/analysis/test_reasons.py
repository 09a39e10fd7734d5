import csv
import itertools

import numpy as np
import pytest
from random_nets import COLOURS, SIZES, random_net

import netspec
from netspec.analysis.explaining.reasons import reasons

NAMES = [f"x{at}" for at in range(20)]


def effects(found, names):
    """[row, input]"""
    table = np.zeros((len(found["baseline"]), len(names)))
    for key in (key for key in found if key.removeprefix("reason_").isdigit()):
        table[np.arange(len(table)), [names.index(name) for name in found[key]]] = found[f"{key}_effect"]
    return table


def by_every_order(answer, case, rows):
    orders, found = list(itertools.permutations(range(len(case)))), np.zeros(len(case))
    for order in orders:
        mixed = rows.copy()
        for at in order:
            before, mixed[:, at] = answer(mixed).mean(), case[at]
            found[at] += (answer(mixed).mean() - before) / len(orders)
    return found


def columns(x):
    return dict(zip(NAMES, x.T, strict=False))


def curves(count, activation, rng):
    """A sum of curves, and a function for their heights."""
    knots, heights = np.linspace(-3, 3, 5), rng.normal(0, 0.6, (count, 5))
    edges = {n: {"curve": np.c_[knots, h].tolist()} for n, h in zip(NAMES, heights, strict=False)}
    nodes = {"y": {"from": edges, "activation": activation}}
    net = netspec.from_dict({"inputs": NAMES[:count], "nodes": nodes, "outputs": ["y"]})
    return net, lambda x: np.array([np.interp(c, knots, h) for c, h in zip(x.T, heights, strict=True)]).T


def test_in_a_sum_of_curves_an_effect_is_a_height_less_the_mean_height():
    net, heights = curves(20, "linear", rng := np.random.default_rng(0))
    rows, cases = rng.normal(size=(1500, 20)), rng.normal(size=(30, 20))
    wanted = heights(cases) - heights(rows).mean(axis=0)
    found = reasons(net, columns(cases), 20, baseline=columns(rows))
    np.testing.assert_allclose(effects(found, NAMES), wanted, atol=1e-12)
    one = netspec.explain(net, columns(cases[0]), rows=columns(rows))
    assert [one.inputs[name] for name in NAMES] == pytest.approx(wanted[0], abs=1e-10)

    found = reasons(net, columns(cases), 2, baseline=columns(rows))
    first = abs(wanted).argmax(axis=1)
    assert found["reason_1"].tolist() == [NAMES[at] for at in first]
    assert found["reason_1_value"].astype(float).tolist() == cases[np.arange(30), first].tolist()
    total = sum(found[key] for key in ("baseline", "reason_1_effect", "reason_2_effect", "other_effects"))
    np.testing.assert_allclose(total, found["y"], atol=1e-12)


def test_sampled_effects_are_near_the_exact_ones_and_depend_on_no_other_row():
    net, heights = curves(5, "sigmoid", rng := np.random.default_rng(1))
    rows, cases = rng.normal(size=(600, 5)), rng.normal(size=(3, 5))
    wanted = [by_every_order(lambda x: 1 / (1 + np.exp(-heights(x).sum(axis=1))), c, rows) for c in cases]
    found = reasons(net, columns(cases), 5, baseline=columns(rows))
    np.testing.assert_allclose(effects(found, NAMES[:5]), wanted, atol=0.002)
    np.testing.assert_allclose(effects(found, NAMES[:5]).sum(axis=1), np.sum(wanted, axis=1), atol=1e-12)
    alone = reasons(net, columns(cases[2:]), 5, baseline=columns(rows))
    np.testing.assert_allclose(effects(alone, NAMES[:5])[0], effects(found, NAMES[:5])[2], atol=1e-14)


@pytest.mark.parametrize("seed", range(25))
def test_with_every_op_they_are_those_of_explain(seed):
    net, rng = random_net(seed), np.random.default_rng(seed)
    rows = {"a": rng.normal(size=9), "b": rng.random(9), "size": SIZES * 3, "colour": sorted(COLOURS * 3)}
    rows["on"] = rng.random(9)
    case = {"a": rng.normal(), "b": rng.random(), "size": SIZES[2], "colour": COLOURS[seed % 3], "on": 0.3}
    for output in (target.name for target in net.encoding.targets):
        one = netspec.explain(net, case, rows=rows, output=output)
        found = reasons(net, [case], 5, baseline=rows, output=output)
        assert effects(found, list(case))[0] == pytest.approx([one.inputs[n] for n in case], abs=1e-9)
        assert found["baseline"][0] == pytest.approx(one.baseline)


def test_each_row_is_explained_by_its_own_class_from_the_baseline_of_explain():
    rng, classes = np.random.default_rng(2), ["c", "a", "b"]
    edges = {name: rng.normal(size=3).tolist() for name in NAMES[:8]}
    nodes = {"k": {"members": classes, "from": edges, "activation": "softmax"}}
    net = netspec.from_dict({"inputs": NAMES[:8], "nodes": nodes, "outputs": ["k"]})
    rows, cases = columns(rng.normal(size=(900, 8))), columns(rng.normal(size=(40, 8)))
    found, usual = reasons(net, cases, 8, baseline=rows), net.predict(rows)
    assert set(found["k"]) == set(classes)
    assert found["baseline"] == pytest.approx([usual[f"k[{k}]"].mean() for k in found["k"]])
    chance = np.max([found[f"k[{k}]"] for k in classes], axis=0)
    np.testing.assert_allclose(found["baseline"] + effects(found, NAMES).sum(axis=1), chance, atol=1e-12)
    one = netspec.explain(net, {name: cells[0] for name, cells in cases.items()}, rows=rows)
    assert one.baseline == pytest.approx(found["baseline"][0])
    assert one.baseline + sum(one.inputs.values()) == pytest.approx(one.value, abs=1e-12)
    of_b = reasons(net, cases, 8, baseline=rows, output="k[b]")
    np.testing.assert_allclose(of_b["baseline"] + effects(of_b, NAMES).sum(axis=1), found["k[b]"], atol=1e-12)


def test_loops_and_clamped_nodes_are_allowed_for():
    """h settles at 2a + 2b."""
    nodes = {"h": {"from": {"a": 1, "b": 1, "h": 0.5}}, "y": {"from": {"h": 3, "b": 1}}}
    spec = {"defaults": {"activation": "linear"}, "inputs": ["a", "b"], "nodes": nodes, "outputs": ["y"]}
    looped, case, zero = netspec.from_dict(spec | {"loops": {}}), [{"a": 1, "b": 2}], [{"a": 0, "b": 0}]
    assert effects(reasons(looped, case, baseline=zero), ["a", "b"])[0] == pytest.approx([6, 14], abs=1e-3)
    del nodes["h"]["from"]["h"]
    held = netspec.from_dict(spec).holding({"h": 5})
    assert effects(reasons(held, case, baseline=zero), ["a", "b"])[0] == pytest.approx([0, 2])


@pytest.mark.parametrize("threshold", [0.3, 0.6, 0.8, 1.0])
def test_they_add_up_where_rounding_decides_a_step(threshold):
    weights = dict(zip(NAMES, [0.1, 0.2, 0.3, 0.7], strict=False))
    nodes = {"y": {"from": weights, "threshold": threshold, "activation": "step"}}
    net = netspec.from_dict({"inputs": list(weights), "nodes": nodes, "outputs": ["y"]})
    rows = columns(np.array(list(itertools.product([0, 1], repeat=4))))
    found = reasons(net, rows, 4, baseline=rows)
    np.testing.assert_allclose(found["baseline"] + effects(found, NAMES).sum(axis=1), found["y"], atol=1e-12)


def test_too_many_inputs_are_refused():
    names = [f"x{at}" for at in range(301)]
    net = netspec.from_dict(
        {"inputs": names, "nodes": {"y": {"from": dict.fromkeys(names, 1)}}, "outputs": ["y"]}
    )
    with pytest.raises(netspec.NetspecError, match="the limit is 300 inputs"):
        reasons(net, [dict.fromkeys(names, 0)])


@pytest.fixture
def trained(tmp_path):
    """Moved away from its data, in which age runs from 20 to 59."""
    rows = {"age": np.arange(20, 60), "kind": ["p", "q"] * 20, "dose": np.arange(40) % 7 / 2}
    rows["y"] = rows["age"] + rows["dose"]
    inputs = {"age": {}, "kind": {"categories": ["p", "q"]}, "dose": {"range": [0, 2]}}
    nodes = {"y": {"from": list(inputs), "activation": "linear"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"], "data": {"test": 0}})
    net.train(rows, restarts=1).network.save(path := tmp_path / "n.trained.toml")
    return path


def test_rows_outside_a_stated_or_a_trained_range_are_counted_and_flagged(cli, trained, tmp_path):
    (data := tmp_path / "new.csv").write_text("age,kind,dose\n20,p,0\n59,q,2\n60,p,1\n19,p,2.5\n")
    done = cli("run", trained, "--data", data, "-o", tmp_path / "out.csv")
    assert 'in 2 of 4 rows: "age" (20 to 59) in 2, "dose" (0 to 2) in 1' in done.err
    found = netspec.load(trained).predict(data, flag_range=True)
    assert found["outside_range"].tolist() == [None, None, "age", "age, dose"]


def test_a_bad_row_is_left_blank_with_its_cause(cli, trained, tmp_path):
    lines = ["30,p,1", *(f"bad{at},p,1" for at in range(6)), "40,r,", "bad0,q,1", "50,q,2"]
    (data := tmp_path / "new.csv").write_text("\n".join(["age,kind,dose", *lines]))
    assert cli("run", trained, "--data", data).status == 2
    done = cli(
        "run", trained, "--data", data, "--keep-going", "--reasons", 1, "-o", out := tmp_path / "o.csv"
    )
    assert done.status == 0 and "new.csv:3: warning: left 8 of 10 rows blank" in done.err
    first, *bad, last = csv.DictReader(out.read_text().splitlines())
    assert [float(first["y"]), float(last["y"])] == pytest.approx([31, 52], abs=0.5)
    assert (first["reason_1"], first["reason_1_value"], first["problem"]) == ("age", "30", "")
    assert not any(cell for row in bad for key, cell in row.items() if key != "problem")
    assert bad[5]["problem"] == 'column "age": "bad5" is not a number'
    assert '"r" is not one of the words' in bad[6]["problem"] and '"dose": is empty' in bad[6]["problem"]
    assert bad[7]["problem"] == bad[0]["problem"]
    data.write_text("age,kind\n30,p\n")
    assert 'no column "dose"' in cli("run", trained, "--data", data, "--keep-going").err


def test_a_row_with_no_finite_answer_is_left_blank_and_an_output_keeps_its_name():
    nodes = {"problem": {"from": {"x": 1}, "activation": "log"}}
    net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": ["problem"]})
    found = net.predict({"x": [1, 0, "?!"]}, keep_going=True)
    np.testing.assert_array_equal(found["problem"], [0, np.nan, np.nan])
    assert found["problem (note)"].tolist() == [
        None,
        'node "problem" (log) comes to -inf',
        'column "x": "?!" is not a number',
    ]
