from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import netspec
from netspec.engine.threads import Contention, cores, one_blas_thread


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_blas_is_held_until_the_last_of_overlapping_fits_ends():
    with threadpool_limits(2, "blas"):
        if (before := blas_threads()) != {2}:
            pytest.skip("this BLAS has no threads to hold")
        first = one_blas_thread()
        first.__enter__()
        with one_blas_thread():
            first.__exit__(None, None, None)
            assert 1 in blas_threads()
        assert blas_threads() == before


def test_another_thread_can_hold_blas_after_this_one_has():
    def held():
        with one_blas_thread():
            return blas_threads()

    if (before := blas_threads()) == {1}:
        pytest.skip("this BLAS has no threads to hold")
    assert 1 in held()
    with ThreadPoolExecutor(1) as pool:
        assert 1 in pool.submit(held).result()
    assert blas_threads() == before


def test_a_limit_on_the_cpus_is_respected(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert cores.__wrapped__() == 1


def test_numpy_trains_to_the_same_bits_however_many_threads_blas_has():
    inputs = [f"x{at:02}" for at in range(20)]
    nodes = {"h": {"size": 30, "from": "inputs"}, "y": {"from": "h"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": "y"})
    data = dict(zip([*inputs, "y"], np.random.default_rng(0).random((21, 30_000)), strict=True))
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            found.append(net.train(data, engine="numpy", optimizer="adam", batch="all", epochs=3))
    assert found[0].network.values.tolist() == found[1].network.values.tolist()


def test_threads_that_lack_time_twice_running_stand_down_for_ever_longer(monkeypatch):
    clock, contention = SimpleNamespace(wall=0.0, cpu=0.0), Contention()
    clock.monotonic, clock.process_time = lambda: clock.wall, lambda: clock.cpu
    monkeypatch.setattr("netspec.engine.threads.time", clock)

    def pause_after(cores_got):
        with contention.measuring(2):
            clock.wall, clock.cpu = clock.wall + 0.125, clock.cpu + 0.125 * cores_got
        began = clock.wall
        while contention.is_busy():
            clock.wall += 0.125
        return clock.wall - began

    assert [pause_after(got) for got in (2, 1.3, 2, 1.3, 1.3, 1, 1, 2, 1)] == [0, 0, 0, 0, 0.5, 1, 2, 0, 0]
