"""Metrics against scikit-learn; their intervals by simulation; subgroups; cutoffs from costs."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import pearsonr
from scipy.stats import t as student
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import netspec
from netspec.analysis import plots


def line(activation="linear", output=(), **tables):
    nodes = {"y": {"from": {"x": 1}, "activation": activation}}
    return netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": {"y": dict(output)}, **tables})


def draw(kind, rows, rng):
    x = rng.normal(size=rows)
    y = {
        "linear": x + rng.normal(size=rows),
        "sigmoid": 1.0 * (rng.random(rows) < expit(x)),
        "exp": rng.poisson(np.exp(x)),
    }[kind]
    return {"x": x, "y": y, "w": rng.uniform(0, 2, rows)}


WEIGHTED = {"data": {"row_weight": "w"}}


def test_the_metrics_of_numbers_and_counts_match():
    rows = draw("exp", 200, np.random.default_rng(0))
    found = line("exp", {"loss": "poisson"}, **WEIGHTED).evaluate(rows)["all"]["y"]
    t, y, w = rows["y"], np.exp(rows["x"]), rows["w"]
    assert found["mae"] == pytest.approx(sk.mean_absolute_error(t, y, sample_weight=w))
    assert found["deviance"] == pytest.approx(sk.mean_poisson_deviance(t, y, sample_weight=w))
    explained = 1 - found["deviance"] / found["baseline"]["deviance"]
    assert explained == pytest.approx(sk.d2_tweedie_score(t, y, sample_weight=w, power=1))
    assert line("exp").evaluate(rows)["all"]["y"]["r"] == pytest.approx(pearsonr(t, y)[0])


def test_the_metrics_of_classes_match():
    rng = np.random.default_rng(0)
    rows = draw("sigmoid", 200, rng)
    found = line("sigmoid", **WEIGHTED).evaluate(rows)["all"]["y"]
    t, p, w = rows["y"], expit(rows["x"]), rows["w"]
    for scores, chance in ((found, p), (found["baseline"], np.full(200, np.average(t, weights=w)))):
        assert scores["log_loss"] == pytest.approx(sk.log_loss(t, chance, sample_weight=w))
        assert scores["brier"] == pytest.approx(sk.brier_score_loss(t, chance, sample_weight=w))
        assert scores["deviance"] == pytest.approx(2 * scores["log_loss"])

    node = {"from": {"x": [1, 0, -2]}, "members": ["a", "b", "c"], "activation": "softmax"}
    net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": node}, "outputs": "y", **WEIGHTED})
    rows["y"], p = rng.choice(["a", "b", "c"], 200), softmax(np.outer(rows["x"], [1, 0, -2]), axis=1)
    found = net.evaluate(rows)["all"]["y"]
    assert found["log_loss"] == pytest.approx(sk.log_loss(rows["y"], p, sample_weight=w))
    assert found["brier"] == pytest.approx(sk.brier_score_loss(rows["y"], p, sample_weight=w))


def interval_coverage(kind, trials, rows=150, copies=1):
    """The share of samples whose interval holds the score of a very large one. Copies make up a subject."""
    data = {"row_weight": "w", "group": "id"}
    net, rng = line(kind, {"loss": "poisson"} if kind == "exp" else {}, data=data), np.random.default_rng(1)
    truth, hits = net.evaluate(draw(kind, 200_000, rng))["all"]["y"], []
    for _ in range(trials):
        sample = {**draw(kind, rows, rng), "id": np.arange(rows)}
        sample = {name: np.repeat(column, copies) for name, column in sample.items()}
        sample["x"] += 1e-3 * rng.random(rows * copies)
        found = net.evaluate(sample, intervals=True)["all"]["y"]["intervals"]
        hits.append({name: low <= truth[name] <= high for name, (low, high) in found.items()})
    return {name: np.mean([hit[name] for hit in hits]) for name in hits[0]}


@pytest.mark.parametrize(("kind", "copies"), [("linear", 1), ("sigmoid", 6)])
def test_intervals_on_scores_cover_the_truth_also_with_subjects_and_weights(kind, copies):
    coverage = interval_coverage(kind, 100, 60, copies)
    assert min(coverage.values()) >= 0.87 and np.mean(list(coverage.values())) < 0.99, coverage


@pytest.mark.parametrize("rows", [3, 5, 30])
def test_the_reach_of_an_interval_is_students(rows):
    errors = np.linspace(1, 1.01, rows)
    low, high = line().evaluate({"x": 0 * errors, "y": errors}, intervals=True)["all"]["y"]["intervals"][
        "mae"
    ]
    wanted = student.ppf(0.975, rows - 1) * errors.std(ddof=1) / rows**0.5
    assert (high - low) / 2 == pytest.approx(wanted, rel=0.01)


def test_a_perfect_score_still_has_an_interval():
    x = np.linspace(-1, 1, 20)
    found = line("sigmoid").evaluate({"x": x, "y": 1.0 * (x > 0)}, intervals=True)["all"]["y"]["intervals"]
    assert 0.8 < found["accuracy"][0] < 0.85 and found["accuracy"][1] == pytest.approx(1)
    assert found["auc"][0] < 0.8
    assert not any(line().evaluate({"x": [1], "y": [2.5]}, intervals=True)["all"]["y"]["intervals"].values())


def test_subgroups_are_scored_as_their_rows_alone_are():
    rows = draw("linear", 90, np.random.default_rng(0)) | {"site": np.tile(["south", "North", ""], 30)}
    found = line().evaluate(rows, by="site")["all"]["y"]["by"]
    assert list(found) == ["North", "south", "(empty)"]
    assert found["North"]["mae"] == pytest.approx(abs(rows["x"] - rows["y"])[1::3].mean())
    quarters = line().evaluate(rows | {"age": np.arange(90)[::-1]}, by="age")["all"]["y"]["by"]
    assert list(quarters) == ["0 to 22", "23 to 44", "45 to 67", "68 to 89"]
    with pytest.raises(netspec.DataError, match="too many"):
        line().evaluate(rows | {"site": [f"s{k}" for k in range(90)]}, by="site")


def test_the_cutoff_is_the_cheapest_on_the_training_rows_alone():
    rows = draw("sigmoid", 400, np.random.default_rng(0)) | {"side": np.tile(["train", "test"], 200)}

    def chosen(y):
        table = [list(row) for row in zip(rows["x"].tolist(), y.tolist(), rows["side"].tolist(), strict=True)]
        net = line("sigmoid", data={"columns": ["x", "y", "side"], "rows": table, "split": "side"})
        return net.with_cutoff(1, 4).spec.outputs["y"].cutoff

    p, t = expit(rows["x"][::2]), rows["y"][::2]

    def cost(cutoff):
        return ((p >= cutoff) & (t == 0)).sum() + 4 * ((p < cutoff) & (t == 1)).sum()

    assert cost(chosen(rows["y"])) == min(map(cost, [*p, 2]))
    assert chosen(np.where(rows["side"] == "test", 1 - rows["y"], rows["y"])) == chosen(rows["y"])


def test_the_plots_of_calibration_and_precision_match():
    rows = draw("sigmoid", 400, np.random.default_rng(0))
    t, p = rows["y"], expit(rows["x"])
    bins = plots.calibration(line("sigmoid"), rows).figure.axes[0].lines[1].get_xydata()
    assert bins == pytest.approx(np.transpose(calibration_curve(t, p, n_bins=10, strategy="quantile")[::-1]))
    wanted = sk.average_precision_score(t, p, sample_weight=rows["w"])
    assert (
        f"precision {wanted:.3f}"
        in plots.precision_recall(line("sigmoid", **WEIGHTED), rows).render().decode()
    )


def test_the_two_classes_keep_their_words():
    rows = {"x": [0, 1, 2, 3], "y": ["good", "good", "bad", "bad"]}
    fit = line("sigmoid", {"positive": ["bad"]}).train(rows)
    assert fit.metrics["train"]["y"]["confusion"]["labels"] == ["good", "bad"]


def test_a_rare_class_that_is_learned_by_heart_is_called_overfitted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 40))
    table = np.c_[x, rng.random(800) < expit(0.7 * x[:, 0] - 3.2)].tolist()
    names = [f"x{k}" for k in range(40)]
    nodes = {"h": {"from": "inputs", "size": 6, "activation": "tanh"}, "y": {"from": "h"}}
    data = {"columns": [*names, "y"], "rows": table, "test": 0.4}
    fit = netspec.from_dict({"inputs": names, "nodes": nodes, "outputs": "y", "data": data}).train(restarts=1)
    train, test = (fit.metrics[split]["y"] for split in ("train", "test"))
    assert train["accuracy"] - test["accuracy"] < 0.1
    assert [problem.kind for problem in fit.problems] == ["overfitted"]


@pytest.mark.parametrize("metric", ["log_loss", "brier", "deviance", "mae", "r"])
def test_a_sweep_ranks_by_each_metric_in_its_direction(car, metric):
    net = car.overlay({"train.restarts": 1, "train.epochs": 20})
    assert netspec.sweep(net, {"train.decay": [1e4, 0.1]}, folds=2, metric=metric, workers=1).best == {
        "train.decay": 0.1
    }


def test_eval_shows_intervals_subgroups_and_a_cutoff(cli, car_path):
    ran = cli("eval", car_path, "--by", "doors", "--costs", "1,5")
    assert all(words in ran.out for words in ("95% from", "test rows by doors", "outputs.reject.cutoff = "))
    found = cli("eval", car_path, "--by", "doors", "--costs", "1,5", "--json").json
    test = found["test"]["reject"]
    assert sum(part["rows"] for part in test["by"].values()) == test["rows"]
    (_, false_yes), (false_no, _) = test["confusion"]["counts"]
    assert found["cutoff"]["cost"]["test"] == pytest.approx((false_yes + 5 * false_no) / test["rows"])
    assert "intervals" not in found["train"]["reject"]
    for words in (["--costs", "5"], ["--costs", "0,1"], ["--by", "dors"]):
        assert cli("eval", car_path, *words).status == 2
