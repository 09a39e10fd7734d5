import json
import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

SPECS = Path(__file__).parents[2] / "specs"


@pytest.fixture(scope="session")
def specs():
    return SPECS


@pytest.fixture(scope="session")
def run_study(tmp_path_factory):
    """Run a study's script with --quick. Gives its tables by name, and its folder of results under "out"."""

    def run(name, *words):
        out, script = tmp_path_factory.mktemp(name), str(SPECS / name / "study.py")
        with patch.object(sys, "argv", [script, "--quick", "--out", str(out), *map(str, words)]):
            runpy.run_path(script, run_name="__main__")
        return json.loads((out / "tables.json").read_text()) | {"out": out}

    return run
