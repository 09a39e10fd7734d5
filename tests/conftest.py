import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

import netspec
from netspec.cli import app
from netspec.training import repeated_fits

ROOT = Path(__file__).parents[1]


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def no_earlier_fits():
    """Each test gets the engines that a new process would."""
    repeated_fits.FITS_BY_WIRING.clear()
    repeated_fits.ENGINES.clear()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a netspec command in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        return Ran(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def car_path(tmp_path):
    for name in ("car.toml", "car.csv"):
        shutil.copy(ROOT / "specs" / "car" / name, tmp_path)
    return tmp_path / "car.toml"


@pytest.fixture
def car(car_path):
    return netspec.load(car_path)


@pytest.fixture(params=["numpy", "compiled", "unrolled"])
def engine(request):
    return request.param


@pytest.fixture
def outside():
    """Other people's files, which are not part of the project."""
    folder = ROOT.parent / "shared" / "outside"
    if not folder.is_dir():
        pytest.skip("the folder of outside files is absent")
    return folder
