import pickle

import numpy as np
import oracle
import pytest

import netspec


@pytest.mark.parametrize("seed", range(8))
def test_one_row_gives_what_a_table_gives(seed):
    spec, data = oracle.random_spec(seed, oracle.ACTIVATIONS)
    net = netspec.from_dict(spec)
    table = net.predict(data)
    for at, row in enumerate(oracle.each_row(data)):
        assert net._one_row(row) is not None
        found = net.predict(row)
        assert (list(found), found.pop("soft")[0]) == (list(table), table["soft"][at])
        assert np.ravel(list(found.values())) == pytest.approx([table[name][at] for name in found], rel=1e-11)


def test_words_and_scales_are_applied_and_anything_odd_takes_the_usual_path(car):
    net = car.overlay({"inputs.maint.scale": "standard"}).train(epochs=3).network
    row = {"buying": "low", "maint": "high", "persons": 4, "lug_boot": "big", "safety": "med"}
    wanted = net.predict({name: [cell] for name, cell in row.items()})["reject"]
    for cells in (row, {**row, "safety": " MED "}, {**row, "persons": "4"}):
        assert net.predict(cells)["reject"] == pytest.approx(wanted, rel=1e-12)
    assert pickle.loads(pickle.dumps(net)).predict(row)["reject"] == pytest.approx(wanted)
    assert net.with_values(biases={"reject": -900}).predict(row)["reject"] == [0]
    with pytest.raises(netspec.DataError, match="did you mean"):
        net.predict({**row, "safety": "mde"})


@pytest.mark.parametrize(
    ("x", "said"), [(np.nan, "is empty"), (np.inf, "finite"), (-1, "log"), ("one", "not a number")]
)
def test_a_bad_number_is_refused_though_a_step_would_hide_it(x, said):
    nodes = {"y": {"from": {"x": 1}, "activation": "log" if x == -1 else "step"}}
    with pytest.raises(netspec.DataError, match=said):
        netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": "y"}).predict({"x": x})
