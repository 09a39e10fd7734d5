"""How good each output is, beside simple baselines and in subgroups."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from netspec.analysis.reporting.findings import MOST_OUTPUTS, Findings, rows_of
from netspec.analysis.reporting.page import Markup, aside, cell, percent, table, tag, terms
from netspec.arrays import Floats
from netspec.data.targets import Target
from netspec.errors import NetspecError
from netspec.model import rows
from netspec.model.evaluation import MOST_SUBGROUPS
from netspec.model.metrics import METRICS, Answers, Scores, is_scored
from netspec.model.score_intervals import difference_interval, score_intervals
from renderer.text import count

_MEASURES = {
    "accuracy": ("Accuracy", "the share of rows that get the right answer"),
    "auc": (
        "AUC",
        "how often a row that has an answer gets a higher chance of it than a row that does not. 0.5 is a coin toss,"
        " and 1 is perfect",
    ),
    "log_loss": (
        "Log loss",
        "a penalty for giving the right answer a low chance. Lower is better, and 0 is perfect",
    ),
    "mae": ("Average miss", "how far an estimate is from the truth, on average (MAE). Lower is better"),
    "rmse": ("RMSE", "an average miss in which large misses count for more. Lower is better"),
    "r2": (
        "R²",
        "the share of the variation that is explained. 0 is as good as guessing the average, and 1 is perfect",
    ),
    "deviance": (
        "Deviance",
        "the penalty for misses that training lowers. Lower is better, and 0 is perfect",
    ),
}
_RANGES = (
    "Under a score is its 95% interval: the score over all rows like these very likely lies in that range."
    " Fewer rows make it wider."
)
_PAIRED = "The two are compared on the same rows, so a gap can be clear although their intervals overlap."
_CAUTIONS = {
    "test": "",
    "all": "If it learned from these rows, the scores flatter it.",
    "unverified": "These are no test rows: it may have learned from them, so the scores may flatter it.",
}


class Scorecard(NamedTuple):
    """One output on the scored split."""

    target: Target
    own: Scores
    constant: Scores
    linear: Scores
    """Empty if there is no linear model."""
    verdict: str
    """A sentence on how it compares with that."""

    @property
    def measures(self) -> list[str]:
        if "accuracy" in self.own:
            return ["accuracy", "auc", "log_loss"]
        return ["mae", "rmse", "r2", *["deviance"] * (self.target.loss == "poisson")]


def caution(split: str) -> str:
    return _CAUTIONS.get(split, "No test rows were kept aside, so the scores may flatter it.")


def scorecards(found: Findings) -> list[Scorecard]:
    """Only the first few outputs get intervals and a linear baseline."""
    if not found.scored or not found.seen:
        return []
    data, cards = found.splits[found.split], []
    predicted, is_held_out = found.net.run_outputs(data.matrix), found.split in ("test", "all")

    def answered(target: Target, y: Floats) -> tuple[Answers, Scores]:
        kept = is_scored(target, data.targets, data.weight)
        answers = Answers(target, y, data.targets, kept)
        intervals = score_intervals(answers, data.take(kept)) if is_held_out else {}
        return answers, answers.scores(data.weight[kept]) | {"intervals": intervals}

    for target in found.scored[:MOST_OUTPUTS]:
        (ours, own), linear, verdict = answered(target, predicted), dict[str, object](), ""
        if (baseline := found.seen.residuals[target.name].linear_answers.get(found.split)) is not None:
            theirs, linear = answered(target, baseline)
            linear = {key: value for key, value in linear.items() if key != "deviance"}  # It may go below 0.
            metric = "rmse" if "accuracy" not in own else "accuracy" if target.classes else "auc"
            if found.split == "test":
                kept = data.take(is_scored(target, data.targets, data.weight))
                verdict = _verdict(metric, difference_interval(ours, theirs, kept, metric))
        cards.append(
            Scorecard(
                target,
                own | found.metrics[found.split][target.name],
                _constant(found, target),
                linear,
                verdict,
            )
        )
    return cards + [
        Scorecard(t, found.metrics[found.split][t.name], _constant(found, t), {}, "")
        for t in found.scored[MOST_OUTPUTS:]
    ]


def _verdict(metric: str, gap: tuple[float, float]) -> str:
    if np.isnan(gap).any():
        return ""
    low, high = sorted(METRICS[metric] * end for end in gap)
    if high < 0:
        how = "clearly better than"
    elif low > 0:
        how = "clearly worse than"
    else:
        how = "not clearly different from"
    what = {"auc": "At ranking the rows by their chances", "rmse": "With large misses counting for more"}
    return f"{what.get(metric, 'In accuracy')}, this model is {how} the linear model."


def shown(metric: str, value: float | None) -> str:
    if value is not None and 1000 <= value < 1e15:
        return f"{value:,.0f}"
    if value is None or metric in ("mae", "rmse", "deviance") or not abs(value) < 100:
        return cell(value)
    return cell(percent(value)) if metric == "accuracy" else f"{value:.3f}".replace("-", "−")


def interval(metric: str, scores: Scores) -> str:
    return "\N{NO-BREAK SPACE}to ".join(
        shown(metric, end) for end in scores.get("intervals", {}).get(metric) or ()
    )


def _score(metric: str, scores: Scores) -> Markup | None:
    if scores.get(metric) is None:
        return None
    return tag("span", shown(metric, scores[metric]), tag("small", interval(metric, scores)))


def guess_of(card: Scorecard) -> tuple[str, str]:
    if "accuracy" in card.own:
        return "Commonest answer", "always giving that answer, whatever the inputs"
    what = "the average" + " rate" * (card.target.exposure is not None)
    return f"Guessing {what}", f"giving every row {what}, whatever its inputs"


def scores(found: Findings, cards: list[Scorecard]) -> Iterator[Markup]:
    if not cards:
        return
    unseen = "They were kept aside, so the model did not learn from them." * (found.split == "test")
    yield tag("p", f"These scores are on the {rows_of(found.split)}. {unseen}{caution(found.split)}")
    by_hand, meanings = _hand_scores(found), dict[str, str]()
    for card in cards:
        hand, (guess, guessing) = by_hand.get(card.target.name, {}), guess_of(card)
        columns = [card.own, card.linear, card.constant, hand]
        body = [[_MEASURES[m][0], *(_score(m, each) for each in columns)] for m in card.measures]
        yield from found.heading(card.target)
        yield table(
            [f"On {count(card.own['rows'], 'row')}", "This model", "Linear model", guess, "Hand weights"],
            body,
        )
        if card.verdict:
            yield tag("p", card.verdict, " ", tag("small", _PAIRED))
        meanings |= dict(_MEASURES[metric] for metric in card.measures)
        if card.linear:
            meanings["Linear model"] = (
                "a simple rival, which multiplies each input by one number and adds them up. It learned from the"
                f" {rows_of(next(iter(found.splits)))}"
            )
        meanings |= {guess: guessing} | (
            {"Hand weights": "this model as its author set it, before training"} if hand else {}
        )
    if any(interval(metric, card.own) for card in cards for metric in card.measures):
        yield aside(_RANGES)
    yield from (terms({term: meaning}) for term, meaning in meanings.items())


def _constant(found: Findings, target: Target) -> Scores:
    """The scores of the best constant answer; for a number, of the mean or the mean rate."""
    own, data = found.metrics[found.split][target.name], found.splits[found.split]
    if "accuracy" in own:
        return dict(own["baseline"])
    kept = is_scored(target, data.targets, data.weight)
    filled = found.net.fitted_encoding.filled(data.matrix)
    exposure = np.ones(len(data)) if target.exposure is None else filled[target.exposure]
    rate = data.targets[target.rows[0], kept] @ data.weight[kept] / (exposure[kept] @ data.weight[kept])
    guesses = np.broadcast_to(rate * exposure, data.targets.shape)
    constant = Answers(target, guesses, data.targets, kept).scores(data.weight[kept])
    return constant | ({"r2": 0.0} if target.exposure is None else {})


def _hand_scores(found: Findings) -> dict[str, Scores]:
    """On the network's own rows, so that the two are comparable."""
    hand, data = found.hand, found.splits[found.split]
    if hand and not np.isnan(hand.values).any() and hand.spec.data == found.net.spec.data:
        with suppress(NetspecError):
            read = rows.dataset(hand.source, hand.encoding, data.table, complete=False)
            return hand.scores(read.take(data.rows), strict=False)
    return {}


def subgroups(found: Findings, cards: list[Scorecard], by: str | None) -> Iterator[Markup]:
    if by is None or not cards:
        return
    yield tag(
        "p",
        f"The {rows_of(found.split)} are divided here by {by}, to show whether the model serves some worse than others."
        " A gap between two groups may be luck if their intervals overlap much.",
    )
    meanings = dict[str, str]()
    for card in cards:
        first, second = ("accuracy", "auc") if "accuracy" in card.own else ("rmse", "mae")
        guess = guess_of(card)[0] if first == "accuracy" else "RMSE of the average"
        body = [
            [
                tag("span", word, tag("small", count(s["rows"], "row"))),
                *(_score(*each) for each in ((first, s), (first, s.get("baseline", {})), (second, s))),
            ]
            for word, s in card.own["by"].items()
        ]
        head = [by, _MEASURES[first][0], guess, _MEASURES[second][0]]
        yield from (*found.heading(card.target), table(head, body, most=MOST_SUBGROUPS + 1))
        meanings |= dict(_MEASURES[metric] for metric in (first, second))
        meanings[guess] = "the score of a rival that gives one answer to the whole group"
    if any("intervals" in s for card in cards for s in card.own["by"].values()):
        yield aside(_RANGES)
    yield terms(meanings)
