"""Every public call is documented. The examples are run, each in an empty folder and with `netspec` imported."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import netspec
import renderer.plots
from netspec import formats
from netspec.analysis import plots
from netspec.designer.server import serving
from netspec.formats.formulas import formulas
from netspec.network.predictor import Predictor

ROOT = Path(__file__).parents[1]


def examples():
    for path in sorted([*ROOT.glob("netspec/**/*.py"), *ROOT.glob("renderer/**/*.py")]):
        if ">>> " in path.read_text(encoding="utf-8"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            found = doctest.DocTestFinder().find(import_module(name), globs={"netspec": netspec})
            yield from (test for test in found if test.examples)


@pytest.mark.parametrize("example", list(examples()), ids=lambda example: example.name)
def test_example_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example).failed


def public_calls():
    yield from (
        getattr(netspec, name) for name in [*netspec.__all__, "NetspecClassifier", "NetspecRegressor"]
    )
    for owner in (netspec.Network, Predictor):
        members = (member for name, member in vars(owner).items() if not name.startswith("_"))
        yield from (member.fget if isinstance(member, property) else member for member in members)
    yield from (call for call in vars(plots).values() if getattr(call, "__module__", "") == plots.__name__)
    yield from (getattr(renderer.plots, name) for name in renderer.plots.__all__ if name.islower())
    yield from (plots.response, renderer.diagram, formats.load, formulas, serving)


def needs_example(call):
    is_error = call is netspec.Problem or (inspect.isclass(call) and issubclass(call, Exception))
    return callable(call) and not call.__name__.startswith("_") and not is_error


@pytest.mark.parametrize(
    "call", list(filter(needs_example, public_calls())), ids=lambda call: f"{call.__module__}.{call.__name__}"
)
def test_public_call_names_its_arguments_and_has_an_example(call):
    text = inspect.getdoc(call) or ""
    assert "Examples\n--------\n" in text and ">>> " in text
    if call not in (netspec.Network, netspec.Fit):  # users get these from other calls
        headings = re.findall(r"^(\*{0,2}\w+(?:, \w+)*)(?: :.*)?\n    \S", text, re.M)
        named = set(re.findall(r"\w+", " ".join(headings)))
        assert set(inspect.signature(call).parameters) - {"self"} <= named
