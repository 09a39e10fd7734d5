"""Plots show the numbers and the words that they are given."""

from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex

from renderer import RenderError, plots

ODD = "_a $x^$ <b>&"
X = np.linspace(-2, 2, 9)
PLOTS = {
    "xy": lambda y, **more: plots.xy([plots.Series(X, y, ODD, "both")], **more),
    "learning": lambda y, **more: plots.learning_curves({ODD: 10**y}, best=3, **more),
    "predicted": lambda y, **more: plots.predicted_against_actual({ODD: (X, y)}, **more),
    "residuals": lambda y, **more: plots.residuals(X, y, band=(X, y - 1, y + 1), band_label=ODD, **more),
    "confusion": lambda y, **more: plots.confusion(abs(y).reshape(3, 3), [ODD, "b", "c"], **more),
    "curves": lambda y, **more: plots.response_curves(X, {ODD: y}, points={ODD: (X, y)}, **more),
    "maps": lambda y, **more: plots.response_maps(X, X, {ODD: np.outer(y, y)}, **more),
    "bars": lambda y, **more: plots.bars({ODD: y[0], "b": y[8]}, **more),
    "scores": lambda y, **more: plots.scores([ODD, "b"], y[:2], y[2:4], **more),
    "grid": lambda y, **more: plots.score_grid([ODD, "b", "c"], [1, 2, 3], y.reshape(3, 3), **more),
}


def words(plot):
    return [text.text for text in ElementTree.fromstring(plot.render()).findall(".//{*}text")]


@pytest.mark.parametrize("name", PLOTS)
def test_words_stay_as_written(name):
    found = words(PLOTS[name](X, title="$1 and $2", theme="dark"))
    assert {ODD, "$1 and $2"} <= set(found)
    assert not any("mathdefault" in (text or "") for text in found)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, np.nan])
@pytest.mark.parametrize("name", PLOTS)
def test_constant_and_missing_values_are_drawn(name, value):
    assert PLOTS[name](np.full(9, value)).render().startswith(b"<svg")


def test_formats_are_repeatable():
    for format, start in (("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")):
        first, second = (PLOTS["bars"](X).render(format) for _ in range(2))
        assert first.startswith(start) and first == second


def test_roc_area_counts_ties_as_half():
    assert "test (AUC 0.875)" in words(plots.roc({"test": ([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9])}))


def test_confusion_rows_are_the_actual_classes():
    axes = plots.confusion([[3, 1], [0, 2]], ["a", "b"]).figure.axes[0]
    assert {text.get_position(): text.get_text() for text in axes.texts}[1, 0] == "1\n25%"


def test_bars_keep_the_largest_and_say_so():
    plot = plots.bars({"a": 1, "b": -3, "c": 2}, most=2)
    assert [bar.get_width() for bar in plot.figure.axes[0].patches] == [-3, 2]
    assert "(the 2 largest of 3)" in words(plot)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_map_is_deepest_far_from_zero_in_the_colour_of_its_sign(sign):
    plot = plots.response_maps(X, X, {"y": sign * (1 + np.eye(9))})
    assert to_hex(plot.figure.axes[0].collections[0].to_rgba(2.0 * sign)) == plot.theme.signed(sign)


def test_the_training_range_is_marked():
    spans = plots.response_curves(X, {"y": X}, trained=(-1, 2)).figure.axes[0].patches
    assert [(span.get_x(), span.get_width()) for span in spans] == [(-2, 1)]
    (box,) = plots.response_maps(X, X, {"y": np.eye(9)}, trained=((0, 1), (-1, 2))).figure.axes[0].patches
    assert box.get_bbox().bounds == (0, -1, 1, 3)


@pytest.mark.parametrize(
    ("settings", "scale"), [([1, 2, 3], "linear"), ([1, 0.01, 0.1], "log"), ([0, 0.01, 0.1, 1], "symlog")]
)
def test_sweeps_get_a_scale_that_separates_their_settings(settings, scale):
    axes = plots.score_grid(["a"], settings, [settings], style="lines").figure.axes[0]
    assert axes.get_xscale() == scale
    assert list(axes.lines[0].get_ydata()) == sorted(settings)


def test_a_million_points_give_small_files_that_keep_the_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 10**6))
    y[123_457] = 50
    curve, cloud = plots.learning_curves({"loss": y}), plots.residuals(x, y)
    assert curve.figure.axes[0].lines[0].get_ydata().max() == 50
    assert cloud.figure.axes[0].collections[0].get_offsets()[:, 1].max() == 50
    assert max(len(curve.render()), len(cloud.render())) < 500_000


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: plots.residuals([1, 2], [1]), "shape 2, not 1"),
        (lambda: plots.residuals(["a"], [1]), "must be numbers"),
        (lambda: plots.bars({}), "no bars"),
        (lambda: plots.roc({"test": ([1, 1], [0.2, 0.3])}), "both classes"),
        (lambda: plots.bars({"a": 1}, theme="blue"), "light, dark"),
        (lambda: plots.bars({"a": 1}).render("dot"), "svg, png, pdf"),
    ],
)
def test_bad_input_gives_the_fix(make, message):
    with pytest.raises(RenderError, match=message):
        make()
