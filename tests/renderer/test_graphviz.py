"""Finding a Graphviz that works, and saying why when there is none."""

import io
import sys

import pytest
from PIL import Image

from renderer import RenderError, diagram, engine

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for dot is a shell script")


@pytest.fixture(autouse=True)
def empty_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))


def install_dot(folder, script):
    (folder / "dot").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "dot").chmod(0o755)


def test_dot_on_the_path_is_preferred(nets, tmp_path):
    install_dot(tmp_path, 'echo "$1"')
    assert diagram(nets.car()).render("pdf") == b"-Tpdf\n"


def test_a_failing_dot_gives_way_to_the_wheel(nets, tmp_path):
    install_dot(tmp_path, "exit 1")
    assert diagram(nets.car()).render("pdf").startswith(b"%PDF")


def test_one_process_draws_many_pictures_alike_and_is_replaced_if_it_ends(nets):
    picture = diagram(nets.car())
    first, process = picture.render("svg"), engine._idle["child"]._process
    diagram(nets.wire([("a", "y", 1)])).render("png")
    assert (picture.render("svg"), engine._idle["child"]._process) == (first, process)
    process.kill()
    process.wait()
    assert picture.render("svg") == first


def test_text_is_drawn_on_a_machine_without_fonts(nets, tmp_path, monkeypatch):
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "absent.conf"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def ink(name):
        picture = diagram(nets.wire([("a", "y", 1)], name=name)).render("png")
        return sum(Image.open(io.BytesIO(picture)).convert("L").histogram()[:100])

    # Without a font, both titles would be the same row of empty boxes.
    assert ink("MMMMMM") > 1.5 * ink("......")


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        ("libX11.so.6: cannot open shared object file", "libX11.so.6, which is missing.*apt-get install"),
        ("No module named 'pygraphviz'", "pip install"),
        ("something else", "could not draw the svg .*something else"),
    ],
)
def test_a_broken_wheel_is_explained(nets, tmp_path, monkeypatch, failure, advice):
    (tmp_path / "pygraphviz.py").write_text(f"raise ImportError({failure!r})")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    picture = diagram(nets.car())
    assert picture.render("dot").startswith(b"digraph")
    with pytest.raises(RenderError, match=advice):
        picture.render("svg")
