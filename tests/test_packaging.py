"""The built wheel works outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import netspec

ROOT = Path(__file__).parents[1]
SHIPPED = {"netspec": "netspec", "renderer": "renderer", "specs": "netspec/examples"}
LEFT_OUT = shutil.ignore_patterns("__pycache__", "*.trained.*", "results")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A copy of the source, and its wheel unpacked."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, source / folder, ignore=LEFT_OUT)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    program = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", program], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return source, site


def test_names_are_imported_on_first_use():
    program = """
import pkgutil, sys, netspec
assert "numpy" not in sys.modules
modules = {module.name for module in pkgutil.iter_modules(netspec.__path__)} - {"__main__"}
assert {"load", "NetspecRegressor", "__version__", *modules} <= set(dir(netspec))
assert netspec.formats.load and not hasattr(netspec, "nothing")
sys.modules.update(dict.fromkeys(["sklearn", "sympy", "onnx", "xlsxwriter", "dask"]))
from netspec import *
assert load and SpecError and not modules & set(globals())
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_the_wheel_holds_every_file_and_works_on_its_own(built, tmp_path):
    source, site = built
    for folder, installed in SHIPPED.items():
        for path in (source / folder).rglob("*.*"):
            assert (site / installed / path.relative_to(source / folder)).exists(), path

    def run(*words):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=environment, check=True, capture_output=True
        )

    assert run("-c", "import netspec.examples as e; print(e.__file__)").stdout.startswith(bytes(site))
    run("-m", "netspec", "new", "car.toml", "--example", "car")
    assert b"Wrote car.trained.toml" in run("-m", "netspec", "train", "car.toml").stdout


@pytest.mark.parametrize("has_home", [True, False])
def test_a_first_run_compiles_where_nothing_can_be_written(built, tmp_path, has_home):
    """Permissions do not bind root, so a file stands where each cache folder would go."""
    site, home = shutil.copytree(built[1], tmp_path / "site", ignore=LEFT_OUT), tmp_path / "home"
    for package in list(site.rglob("__init__.py")):
        (package.parent / "__pycache__").touch()
    home.mkdir() if has_home else home.touch()
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("NUMBA", "XDG"))}
    spec = {"inputs": ["x"], "nodes": {"y": {"from": {"x": 2}}}, "outputs": "y"}
    program = (
        f"import netspec; print(*netspec.from_dict({spec}).predict({{'x': [1]}}, engine='compiled')['y'])"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=kept | {"PYTHONPATH": str(site), "HOME": str(home)},
        capture_output=True,
    )
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert float(ran.stdout) == pytest.approx(netspec.from_dict(spec).predict({"x": [1]})["y"][0])
    assert any(tmp_path.rglob("*.nbc")) == has_home
