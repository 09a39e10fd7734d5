import os
import signal
import socket
import subprocess
import sys

import numpy as np
import planted
import pytest

import netspec
from netspec.analysis import trials, workers
from netspec.analysis.experiments.folds import Folds
from netspec.analysis.tasks import jobs_of
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.losses import LOSSES
from netspec.optim.checkpoint import Checkpoint

GRID = {
    "train.decay": [0.01, 1],
    "nodes.p.activation": ["tanh", "softsign"],
    "train.optimizer": ["lbfgs", "adam"],
}


@pytest.fixture
def net(monkeypatch):
    """Its sweep uses an activation that only this process has registered."""
    monkeypatch.setattr(ACTIVATIONS, "ops", ACTIVATIONS.ops[:])
    monkeypatch.setattr(ACTIVATIONS, "codes", dict(ACTIVATIONS.codes))
    netspec.register_activation("softsign", lambda z: z / (1 + abs(z)), lambda z, y: (1 - abs(y)) ** 2)
    return planted.network(data=planted.rows(count=100), train={"restarts": 1, "epochs": 25})


def table(net, **running):
    columns = netspec.sweep(net, GRID, folds=3, **running).table()
    assert np.isfinite(columns["rmse"]).all()
    return {name: column for name, column in columns.items() if name != "seconds"}


def test_two_workers_give_the_table_of_one(net):
    assert table(net, workers=2) == table(net, workers=1)


def test_a_dask_cluster_gives_the_same_table_also_when_a_worker_is_killed(net):
    distributed = pytest.importorskip("distributed")
    expected = table(net, workers=1)
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        assert table(net, scheduler=cluster.scheduler_address) == expected
        first = set(cluster.scheduler.workers)

        def kill(done, total):
            if done == 5:
                os.kill(cluster.workers[0].pid, getattr(signal, "SIGKILL", signal.SIGTERM))

        assert table(net, scheduler=cluster.scheduler_address, progress=kill) == expected
        assert len(first & set(cluster.scheduler.workers)) == 1


def test_a_missing_dask_gets_a_hint(net, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(netspec.NetspecError, match=r"pip install .dask\[distributed"):
        table(net, scheduler="unused")


def test_a_scheduler_that_does_not_answer_is_named(net, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(netspec.NetspecError, match="no Dask scheduler answers"):
            table(net, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_small_job_starts_no_process(net, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 8)
    monkeypatch.setattr(workers, "_on_cores", lambda *_: pytest.fail("started processes"))
    assert len(table(net)["rmse"]) == 8


def test_the_engine_follows_the_size_of_the_whole_job(net):
    one = Folds(net).trials([net])[0][0]
    assert jobs_of([one])[0].trial.settings["engine"] == "numpy"
    assert jobs_of([one] * 1000)[0].trial.settings["engine"] == "compiled"
    assert jobs_of([one] * 50_000)[0].trial.settings["engine"] == "unrolled"
    for change in ({"train.engine": "numpy"}, {"nodes.p.activation": "softsign"}):
        plain = Folds(net).trials([net.overlay(change)])[0][0]
        assert jobs_of([plain, *[one] * 5000])[0].trial.settings["engine"] == "numpy"


def test_a_registered_loss_in_one_stage_keeps_a_large_job_on_numpy(net, monkeypatch):
    monkeypatch.setattr(LOSSES, "ops", LOSSES.ops[:])
    monkeypatch.setattr(LOSSES, "codes", dict(LOSSES.codes))
    netspec.register_loss("log cosh", lambda y, t: np.log(np.cosh(y - t)), lambda y, t: np.tanh(y - t))
    staged = net.overlay({"train.stages": [{"outputs": {"y": {"loss": "log cosh"}}}, {}]})
    job = jobs_of([Folds(staged).trials([staged])[0][0]] * 5000)[0]
    assert job.trial.run().refusal == ""


def test_an_interrupted_fit_is_no_result(net, monkeypatch, tmp_path):
    monkeypatch.setattr(trials.Trial, "run", lambda self: trials.TrialResult("interrupted"))
    with pytest.raises(KeyboardInterrupt):
        table(net, workers=1, checkpoint=tmp_path / "fits")
    assert not Checkpoint(tmp_path / "fits", "experiment").records


def test_blas_is_held_on_worker_threads_after_an_earlier_fit():
    script = """
import netspec, threadpoolctl
from netspec.analysis import workers

class Probe:
    def run(self, interrupt):
        with netspec.engine.one_blas_thread():
            return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}

net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": {"from": "x"}}, "outputs": "y"})
net.train({"x": [0, 1], "y": [0, 1]})
assert list(workers._on_threads([Probe(), Probe()], 2)) == [{1}, {1}]
"""
    threads = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | threads)
