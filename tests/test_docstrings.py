"""Run the examples in docstrings, each in an empty folder and with `netspec` imported."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import netspec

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
