"""What `new` puts between a table's inputs and its target."""

import numpy as np
import pytest
import tomli

import netspec
from netspec.analysis.experiments.folds import from_hand_values
from netspec.scaffold import interactions, selection

RNG = np.random.default_rng(0)
A, B, NOISE = RNG.normal(size=(3, 400))


@pytest.fixture
def start(tmp_path):
    """The parsed spec, its notes as one text, and the network."""

    def run(columns, **options):
        lines = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / "t.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
        made = netspec.new(tmp_path / "t.toml", data=tmp_path / "t.csv", target="y", force=True, **options)
        return tomli.loads(made.path.read_text()), " ".join(made.notes), netspec.load(made.path)

    return run


def r2(net):
    return net.train().metrics["test"]["y"]["r2"]


def test_separate_effects_get_curves_and_no_hidden_nodes(start):
    spec, notes, net = start({"a": A, "b": B, "y": np.sin(2 * A) + B + 0.2 * NOISE})
    assert list(spec["nodes"]) == ["y"] and "no gain from interactions" in notes
    assert r2(net) > 0.95


def test_a_product_gets_hidden_nodes_unless_they_are_forbidden(start, tmp_path):
    gappy = np.where(np.arange(400) % 50, B, np.nan)
    columns = {
        "a": A,
        "b": gappy,
        "size": np.resize(["low", "medium", "high"], 400),
        "y": A * B + 0.2 * NOISE,
    }
    spec, _, net = start(columns)
    assert list(spec["nodes"]) == ["b rank", "hidden", "interactions", "y"]
    fit = net.train()
    assert fit.metrics["test"]["y"]["r2"] > 0.8 and not fit.problems
    fit.network.save(tmp_path / "trained.toml")
    saved = netspec.load(tmp_path / "trained.toml")
    assert saved.predict(tmp_path / "t.csv")["y"] == pytest.approx(
        fit.network.predict(tmp_path / "t.csv")["y"]
    )
    assert [
        curve.target
        for curve in from_hand_values(saved, None).graph.lowered.curves
        if curve.knots is not None
    ] == ["b rank"]
    spec, _, net = start(columns, additive=True)
    assert list(spec["nodes"]) == ["y"] and r2(net) < 0.3


def test_hidden_nodes_can_be_asked_for_where_rows_are_too_few_to_tell(start):
    columns = {"a": A[:20], "b": B[:20], "y": (A * B)[:20]}
    assert "--set nodes.hidden.size=8" in start(columns)[1]
    assert (
        start(columns, set=["nodes.hidden.size=8"])[2].train(engine="numpy").metrics["train"]["y"]["r2"] > 0.5
    )


def test_counts_and_effects_that_multiply_get_the_poisson_loss(start):
    counts, prices = (
        np.random.default_rng(1).poisson(np.exp((A + B) / 2)),
        1e5 * np.exp((A + B + NOISE / 9) / 2),
    )
    for y, said in ((counts, "holds counts"), (prices, "is skewed")):
        spec, notes, _ = start({"a": A, "b": B, "y": y}, additive=True)
        assert said in notes
        assert (spec["outputs"]["y"], spec["nodes"]["y"]["activation"]) == ({"loss": "poisson"}, "exp")
    assert start({"a": A, "b": B, "y": np.exp(A) + np.exp(B)}, additive=True)[0]["outputs"]["y"] == {}
    stated = {"outputs.y.loss": "absolute"}
    assert start({"a": A, "y": counts}, additive=True, set=stated)[0]["nodes"]["y"]["activation"] == "linear"


@pytest.mark.parametrize(
    ("y", "leak"),
    [(A + NOISE, np.exp(A + NOISE)), (1 * (A > NOISE), np.where(A > NOISE, "closed", "open"))],
)
def test_a_column_that_gives_the_target_away_is_named(start, y, leak):
    notes = start({"a": A, "b": B, "later": leak, "y": y}, additive=True)[1]
    assert notes.count("alone gives") == 1 and "--set inputs.later=false" in notes
    spec, notes, _ = start({"a": A, "b": B, "later": leak, "y": y}, additive=True, set=["inputs.later=false"])
    assert "later" not in spec["inputs"] and "alone gives" not in notes


@pytest.mark.parametrize("change", ["defaults.scale=standard", "defaults.curve=false", "train.keep=2"])
def test_stated_keys_give_a_spec_that_trains(start, change):
    gappy = np.where(np.arange(400) % 50, B, np.nan)
    spec, _, net = start({"a": A, "b": gappy, "y": A + B}, additive=True, set=[change])
    assert bool(spec["defaults"].get("curve")) == change.startswith("train")
    assert r2(net) > 0.9


def test_the_test_rows_have_no_say(start):
    side = np.resize(["train", "train", "train", "test"], 400)
    y = np.exp((A + B) / 2)
    specs = [
        start({"a": A, "b": B, "side": side, "y": each}, additive=True, set={"data.split": "side"})[:2]
        for each in (y, np.where(side == "test", NOISE, y))
    ]
    assert specs[0] == specs[1]


def test_a_large_table_is_sampled_and_said_so(start, monkeypatch):
    monkeypatch.setattr(selection, "_MOST_ROWS", 200)
    spec, notes, _ = start({"a": A, "b": B, "y": A * B})
    assert "hidden" in spec["nodes"] and "200 of the 300 training rows" in notes


def test_on_a_large_table_a_clear_gain_needs_one_fold_and_ranks_reach_the_tail(start, monkeypatch):
    monkeypatch.setattr(interactions, "_LARGE", 300)
    fits, fit = [], interactions.fit
    monkeypatch.setattr(interactions, "fit", lambda *a, **k: fits.append(a) or fit(*a, **k))
    side, long = np.resize(["train", "train", "train", "test"], 400), np.exp(A)
    columns = {"a": long, "b": B, "side": side, "y": A * B + 0.2 * NOISE}
    spec, _, net = start(columns, set={"data.split": "side"})
    assert len(fits) == 1 and spec["train"]["stages"][1]["batch"] == 256
    last_knot = spec["nodes"]["a rank"]["from"]["a"]["curve"][-1][0]
    assert last_knot == pytest.approx(long[side == "train"].max(), rel=0.01)
    assert r2(net) > 0.8
    fits.clear()
    assert "hidden" not in start({"a": A, "b": B, "y": A + B + NOISE})[0]["nodes"] and len(fits) > 1


def test_the_estimators_get_the_same_model():
    x, y = np.c_[A, B], np.where(A * B > 0, "same", "other")
    assert netspec.NetspecClassifier().fit(x[:300], y[:300]).score(x[300:], y[300:]) > 0.9
    assert list(netspec.NetspecClassifier(additive=True).fit(x, y).network_.spec.nodes) == ["y"]
    assert list(netspec.NetspecClassifier(hidden=2, epochs=2).fit(x, y).network_.spec.nodes) == ["h1", "y"]


def test_an_exposure_brings_the_poisson_loss_with_it(start):
    years = np.exp(B / 2).round(2)
    columns = {"a": A, "years": years, "y": np.random.default_rng(1).poisson(years * np.exp(A))}
    spec, _, net = start(columns, set=["outputs.y.exposure=years"])
    assert spec["outputs"]["y"]["loss"] == "poisson"
    one, two = net.train().network.predict({"a": [0, 0], "years": [1, 2]})["y"]
    assert one == pytest.approx(1, abs=0.2) and two == pytest.approx(2 * one)


def test_a_single_input_gets_no_interactions(start):
    spec, notes, _ = start({"a": A, "y": np.sin(9 * A) + NOISE / 9})
    assert list(spec["nodes"]) == ["y"] and "interactions" not in notes


def test_a_curve_follows_a_tail_of_many_rows():
    x = np.random.default_rng(0).lognormal(size=150_000)
    nodes = {"y": {"from": {"x": {"curve": True}}, "activation": "linear"}}
    net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": "y"}).train({"x": x, "y": x}).network
    far = np.sort(x)[-100]
    assert net.predict({"x": far})["y"][0] == pytest.approx(far, rel=0.02)
