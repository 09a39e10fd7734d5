import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

import netspec
from netspec.analysis import plots
from renderer import fonts


def write_font(path, height):
    """A font whose one letter is a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, height))
    pen.lineTo((1000, 0))
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "letter"])
    builder.setupCharacterMap({ord("年"): "letter"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "letter": pen.glyph()})
    builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "letter"], (1000, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.fixture
def png(monkeypatch):
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    spec = {"inputs": {"年": {"range": [0, 9]}}, "nodes": {"y": {"from": {"年": 1}}}, "outputs": ["y"]}

    def draw(*installed):
        monkeypatch.setattr(font_manager, "findSystemFonts", lambda: list(installed))
        fonts._covering.cache_clear()
        return plots.response(netspec.from_dict(spec)).render("png")

    yield draw
    fonts._covering.cache_clear()


def test_an_installed_font_draws_the_letters_that_the_usual_one_lacks(png, tmp_path, caplog):
    assert png(write_font(tmp_path / "Low.ttf", 300)) != png(write_font(tmp_path / "High.ttf", 700))
    assert not caplog.text


def test_without_such_a_font_the_fix_is_named(png, caplog):
    png()
    assert caplog.text.count("no installed font has 年") == 1
