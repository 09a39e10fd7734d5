import itertools
import signal
import threading
import time

import numpy as np
import oracle
import pytest

import netspec
from netspec.engine import compiled, fit_batches
from netspec.optim.monitor import StopMonitor

PER_ROW = {"batch": 1, "epochs": 6, "rate": 0.02}


def small():
    """Ties, bounds, a fixed weight and a pull."""
    rng = np.random.default_rng(0)
    nodes = {
        "h": {"size": 3, "from": "inputs", "bias": {"tie": "t"}, "activation": "tanh"},
        "p": {
            "from": {"a": {"value": 0.01, "sign": "+"}, "b": {"value": 1, "fixed": True}},
            "combine": "max",
        },
        "y": {"from": {"h": {}, "p": {"value": 0.3, "pull": 2}, "c": {"tie": "t"}}},
    }
    data = dict(zip("abc", rng.normal(size=(3, 151)), strict=True))
    data["y"] = 1.0 * (data["b"] > data["a"])
    return netspec.from_dict({"inputs": ["a", "b", "c"], "nodes": nodes, "outputs": "y"}), data


@pytest.fixture
def widest(monkeypatch):
    """The numbers of fits that ran in one batch."""
    seen, run_step_ranges = [], compiled.run_step_ranges
    monkeypatch.setattr(
        compiled,
        "run_step_ranges",
        lambda *step_range: (seen.append(len(step_range[1])), run_step_ranges(*step_range)),
    )
    return seen


@pytest.mark.parametrize(
    "settings",
    [{}, {"momentum": 0.8, "decay": 0}, {"optimizer": "adam"}, {"tolerance": 1e-9, "shuffle": False}],
)
def test_unrolled_updates_agree_with_numpy(settings):
    net, data = small()
    plain, unrolled = (net.train(data, engine=e, **PER_ROW, **settings) for e in ("numpy", "unrolled"))
    np.testing.assert_allclose(unrolled.network.values, plain.network.values, rtol=1e-8, atol=1e-12)
    np.testing.assert_allclose(unrolled.history["objective"], plain.history["objective"], rtol=1e-10)
    assert unrolled.network.weights["b", "p"] == 1


def test_unrolled_updates_agree_with_numpy_on_every_op():
    spec, data = oracle.random_spec(3)
    net, settings = netspec.from_dict(spec), {"batch": 1, "epochs": 2, "rate": 1e-3, "weights": "last"}
    plain, unrolled = (net.train(data, engine=e, **settings).network.values for e in ("numpy", "unrolled"))
    np.testing.assert_allclose(unrolled, plain, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_fit_is_the_same_to_the_bit_whatever_runs_beside_it(dtype, widest):
    net, data = small()

    def fit(rows, **settings):
        given = {name: column[:rows] for name, column in data.items()}
        return net.train(given, **PER_ROW | settings, engine="unrolled", dtype=dtype)

    tasks = [
        lambda: fit(151, epochs=40),
        lambda: fit(64, rate=0.5, seed=1),
        lambda: fit(7, epochs=900),
        lambda: fit(150, rate=1e30),
        lambda: fit(90, momentum=0.5),
        lambda: fit(128, decay=3),
        lambda: fit(100, batch=10),
    ]
    alone = [task() for task in tasks]
    assert max(widest) == 1 and alone[3].stop == "diverged"
    for one, other in zip(alone, fit_batches.run_together(tasks), strict=True):
        assert one.network.values.tolist() == other.network.values.tolist()
        np.testing.assert_array_equal(one.history["objective"], other.history["objective"])
    assert max(widest) == 5


def test_restarts_and_the_fits_of_a_sweep_run_in_one_batch(widest):
    net, data = small()
    net = net.overlay({"train": PER_ROW | {"engine": "unrolled"}})
    best = net.train(data, restarts=3).starts
    assert max(widest) == 3 and len({start.score for start in best}) == 3
    one, two = (netspec.sweep(net, {"train.rate": [0.01, 0.1]}, data, folds=4, workers=n) for n in (1, 2))
    assert max(widest) == 8 and one.table()["rmse"] == two.table()["rmse"]


def test_a_batch_of_fits_runs_one_member_at_a_time():
    running, most = set(), []

    def member():
        running.add(threading.get_ident())
        time.sleep(0.005)
        most.append(len(running))
        running.remove(threading.get_ident())

    fit_batches.run_together([member] * 4)
    assert most == [1] * 4


def test_a_failure_in_one_fit_ends_the_others_and_is_the_one_raised():
    net, data = small()
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        fit_batches.run_together(
            [lambda: net.train(data, batch=1, epochs=10**9, engine="unrolled"), lambda: 1 / 0]
        )
    assert threading.active_count() <= before


def test_a_network_too_large_to_unroll_is_told_so():
    nodes = {"h": {"from": "inputs", "size": 200}, "y": {"from": "h"}}
    net = netspec.from_dict({"inputs": ["a"], "nodes": nodes, "outputs": "y"})
    with pytest.raises(netspec.SpecError, match="too large to unroll"):
        net.train({"a": [0, 1], "y": [0, 1]}, engine="unrolled")


def test_an_average_too_large_to_unroll_still_predicts():
    nodes = {"h": {"from": "inputs", "size": 40}, "y": {"from": "h"}}
    net = netspec.from_dict({"inputs": ["a"], "nodes": nodes, "outputs": "y"})
    rows = {"a": [0, 1], "y": [0, 1]}
    plain, unrolled = (net.train(rows, engine=e, keep=6, epochs=2).network for e in ("numpy", "unrolled"))
    np.testing.assert_allclose(unrolled.predict(rows)["y"], plain.predict(rows)["y"])


@pytest.mark.parametrize("edge", [{}, {"tie": "t"}])
def test_a_dense_block_and_a_tie_of_a_thousand_edges_unroll(edge):
    inputs = [f"x{at:02}" for at in range(64)]
    nodes = {"h": {"size": 16, "from": {"inputs": edge}}, "y": {"from": "h"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": "y"})
    data = dict(zip([*inputs, "y"], np.random.default_rng(0).random((65, 9)), strict=True))
    plain, unrolled = (net.train(data, engine=e, **PER_ROW).network.values for e in ("numpy", "unrolled"))
    np.testing.assert_allclose(unrolled, plain, rtol=1e-8, atol=1e-12)


def test_starts_in_one_batch_share_one_copy_of_the_rows(monkeypatch):
    tables = set()
    run_step_ranges = compiled.run_step_ranges

    def noting(kind, step_ranges, width):
        tables.update(step_range.rows.table.ctypes.data for step_range in step_ranges)
        run_step_ranges(kind, step_ranges, width)

    monkeypatch.setattr(compiled, "run_step_ranges", noting)
    net, data = small()
    net.train(data, **PER_ROW, engine="unrolled", dtype="float32", restarts=3)
    assert len(tables) == 1


def test_fewer_fits_run_in_one_batch_where_each_holds_many_rows(widest, monkeypatch):
    net, data = small()
    monkeypatch.setattr(fit_batches, "_MOST_CELLS", 2 * 5 * 151)
    net = net.overlay({"train": PER_ROW | {"engine": "unrolled"}})
    netspec.sweep(net, {"train.rate": [0.01, 0.1]}, data, folds=4, workers=1)
    assert max(widest) == 2


def test_a_failure_in_a_later_start_ends_the_earlier_ones():
    net, data = small()
    with pytest.raises(ZeroDivisionError):
        net.train(
            data,
            engine="compiled",
            batch=1,
            epochs=10**9,
            restarts=2,
            threads=2,
            progress=lambda at: 1 / (1 - at.start),
        )


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs a signal to one thread")
def test_ctrl_c_reaches_a_batch_of_fits_in_a_stage_that_it_does_not_share(monkeypatch):
    net, data = small()
    stages = [{"optimizer": "adam", "tolerance": 0, "epochs": 10**9}, PER_ROW | {"epochs": 10**9}]
    net = net.overlay({"train": {"engine": "unrolled", "stages": stages}})
    calls, halted = itertools.count(), StopMonitor.halted

    def pressing(monitor):
        if next(calls) == 4:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return halted(monitor)

    monkeypatch.setattr(StopMonitor, "halted", pressing)
    with pytest.raises(KeyboardInterrupt):
        netspec.sweep(net, {"train.decay": [0.1]}, data, folds=2, workers=1)
