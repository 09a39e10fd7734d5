"""The README's commands on each engine. `make floors` runs this file with the lowest versions of the libraries."""

import re
import shlex
from pathlib import Path

import pytest

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")


def test_the_readmes_commands(cli, engine):
    for name, text in re.findall(r'^```toml title="([^"]+)"\n(.*?)^```$', README, re.M | re.S):
        Path(name).write_text(text, encoding="utf-8")
    for line in re.findall(r"^\$ netspec (.*)", README, re.M):
        words = shlex.split(line, comments=True)
        ran = cli(*words, *["--set", f"train.engine={engine}"] * (words[0] in ("train", "run")))
        assert ran.status == 0, f"{line}\n{ran.err}"
    for spec in ("car.trained.toml", "mine.trained.toml"):
        assert f'engine = "{engine}"' in Path(spec).read_text(encoding="utf-8")
    assert cli("eval", "car.trained.toml", "--json").json["test"]["reject"]["accuracy"] > 0.9


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_pictures(cli, car_path, suffix, start):
    assert cli("draw", car_path, "-o", f"diagram.{suffix}").status == 0
    assert cli("plot", car_path, "response", "-o", f"plot.{suffix}").status == 0
    for name in ("diagram", "plot"):
        assert Path(f"{name}.{suffix}").read_bytes().startswith(start)
