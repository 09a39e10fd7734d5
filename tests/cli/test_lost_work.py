"""No failure after training, and no second run, may cost a result."""

import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from threading import Event

import pytest

import netspec
from netspec import files
from netspec.analysis.experiments.folds import refuse_too_many
from netspec.model import saving, to_spec
from netspec.network import Network
from netspec.optim import checkpoint

SPEC = """inputs = ["x"]
outputs = ["y"]
nodes.h = { size = 2, from = ["x"] }
nodes.y = { from = ["h"], activation = "linear" }
data = { columns = ["x", "y"], rows = [[0, 1], [1, 3], [2, 5], [3, 7], [4, 9], [5, 11]] }
train = { epochs = 20, restarts = 1 }
"""


@pytest.fixture
def spec(cli):
    Path("s.toml").write_text(SPEC)
    return "s.toml"


def stop_of(path):
    return netspec.load(path).source.trained["stop"]


def interrupt_training(patch):
    train, pressed = Network.train, Event()
    pressed.set()
    patch.setattr(Network, "train", lambda net, **options: train(net, **options, interrupt=pressed))


def refuse_writes(patch, is_refused):
    write = files.write_text

    def write_text(path, text):
        if is_refused(path.resolve()):
            raise netspec.NetspecError(netspec.Problem("cannot be written: No space left on device"))
        write(path, text)

    patch.setattr(saving, "write_text", write_text)


@pytest.mark.parametrize("options", [[], ["--force"]])
def test_an_interrupted_run_is_saved_beside_a_finished_one(cli, spec, monkeypatch, options):
    cli("train", spec)
    finished = Path("s.trained.toml").read_bytes()
    interrupt_training(monkeypatch)
    ran = cli("train", spec, "--json", *options)
    assert (ran.status, ran.json["file"]) == (130, "s.trained.interrupted.toml")
    assert Path("s.trained.toml").read_bytes() == finished
    assert stop_of("s.trained.interrupted.toml") == "interrupted"


def test_an_interrupted_run_replaces_another(cli, spec, monkeypatch):
    interrupt_training(monkeypatch)
    assert [cli("train", spec, "--json").json["file"] for _ in range(2)] == ["s.trained.toml"] * 2


def test_python_keeps_a_finished_run_too(spec, monkeypatch):
    netspec.load(spec).train().network.save("t.toml")
    interrupt_training(monkeypatch)
    netspec.load(spec).train().network.save("t.toml")
    assert (stop_of("t.toml"), stop_of("t.interrupted.toml")) == ("epochs", "interrupted")


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["train"], "s.trained"),
        (["sweep", "train.decay=0,1", "--folds", 2], "s.chosen"),
        (["prune", "--samples", 3], "s.pruned.trained"),
    ],
)
def test_a_result_that_cannot_be_saved_is_saved_beside_its_place(cli, spec, monkeypatch, words, name):
    with monkeypatch.context() as patch:
        refuse_writes(patch, lambda path: path.stem == name)
        ran = cli(words[0], spec, *words[1:])
    assert ran.status == 2
    assert "No space left" in ran.err
    assert f"saved as {name}.rescued.toml" in ran.err
    assert cli(words[0], spec, *words[1:]).status == 0
    assert netspec.load(f"{name}.rescued.toml").spec.nodes == netspec.load(f"{name}.toml").spec.nodes


def test_a_result_is_saved_elsewhere_if_its_folder_takes_nothing(cli, spec, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(tempfile, "tempdir", str(elsewhere := tmp_path_factory.mktemp("elsewhere")))
    refuse_writes(monkeypatch, lambda path: path.parent == Path.cwd())
    ran = cli("train", spec)
    (rescued,) = elsewhere.glob("*/s.trained.toml")
    assert str(rescued) in ran.err
    assert stop_of(rescued) == "epochs"


def test_the_checkpoint_stays_until_the_result_is_saved(cli, spec, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Network, "save", lambda *_, **__: bytearray(2**62))
        ran = cli("train", spec, "--json")
    assert (ran.status, ran.json["problems"][0]["kind"]) == (2, "out of memory")
    assert "Went on from a checkpoint." in cli("train", spec).out
    assert not list(Path().glob("*.checkpoint"))
    assert dict(netspec.load("s.trained.toml").weights) == dict(netspec.load(spec).train().network.weights)


def test_a_checkpoint_that_cannot_be_written_does_not_end_training(spec, monkeypatch, caplog):
    monkeypatch.setattr(checkpoint, "_EVERY_SECONDS", -1)
    with caplog.at_level(logging.WARNING):
        assert netspec.load(spec).train(checkpoint="s.toml/checkpoint").stop == "epochs"
    assert caplog.text.count("no checkpoint is kept") == 1


@pytest.mark.parametrize(
    "moment", ["before the spec is written", "before the table is moved", "after it is moved"]
)
def test_two_saves_at_once_leave_a_whole_pair(spec, monkeypatch, moment):
    """One save writes again the result that the file holds, while another replaces it and clears its table away."""
    monkeypatch.setattr(to_spec, "MOST_INLINE", 0)
    first, second = (netspec.load(spec).train(seed=seed).network for seed in (1, 2))
    first.save("t.toml")
    write, move, done = files.write_text, Path.replace, []

    def meanwhile(now, net):
        if now == moment and not done:
            done.append(now)
            net.save("t.toml", force=True)

    def write_text(path, text):
        meanwhile("before the spec is written", second)
        write(path, text)

    def replace(path, target):
        if target.suffix != ".unused":
            return move(path, target)
        meanwhile("before the table is moved", first)
        move(path, target)
        return meanwhile("after it is moved", first)

    monkeypatch.setattr(saving, "write_text", write_text)
    monkeypatch.setattr(Path, "replace", replace)
    (first if "spec" in moment else second).save("t.toml")
    assert done
    assert dict(netspec.load("t.toml").weights) == dict(first.weights)
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    "words", [["sweep", "train.decay=0,1", "--bootstrap"], ["compare", "--bootstrap"], ["prune", "--samples"]]
)
def test_too_many_samples_are_refused(cli, spec, words):
    ran = cli(words[0], spec, *words[1:], 10**9)
    assert (ran.status, "100000" in ran.err) == (2, True)


def test_python_refuses_too_many_samples(spec):
    with pytest.raises(netspec.NetspecError, match="over the limit of 100,000"):
        netspec.sweep(netspec.load(spec), ["train.decay=0,1"], bootstrap=10**9)
    with pytest.raises(netspec.NetspecError, match="limit of 500 for 1,000,000 rows"):
        refuse_too_many(501, "samples", 10**6)


def python(*words, path=()):
    paths = [*map(str, path), str(Path(netspec.__file__).parents[1])]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    return subprocess.run(
        [sys.executable, *words], env=environment, capture_output=True, text=True, check=False
    )


def test_a_bare_import_reaches_the_submodules():
    assert python("-c", "import netspec; netspec.formats.load; netspec.designer").returncode == 0
    assert not any(hasattr(netspec, name) for name in ("nothing", "__main__", "a.b"))


def test_without_a_working_numba_auto_uses_numpy_and_says_so(spec):
    Path("broken").mkdir()
    Path("broken/numba.py").write_text("raise ImportError('Numba needs an older NumPy')")
    long = ["--set", "train={optimizer='sgd', batch=1, epochs=1000000, target_rmse=100}"]
    ran = python("-m", "netspec", "train", spec, *long, path=["broken"])
    assert ran.returncode == 0, ran.stderr
    assert ran.stderr.count("older NumPy). Using the slower numpy engine.") == 1
    assert netspec.load("s.trained.toml").source.trained["settings"]["engine"] == "numpy"
    ran = python("-m", "netspec", "train", spec, "--set", "train.engine=compiled", path=["broken"])
    assert (ran.returncode, "Traceback" in ran.stderr, "--upgrade numba" in ran.stderr) == (2, False, True)
