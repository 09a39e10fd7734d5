"""The top of a report: all that a reader in a hurry needs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from netspec.analysis import lineage, wording
from netspec.analysis.checking.verdict import Verdict
from netspec.analysis.reporting.findings import MOST_OUTPUTS, Findings, rows_of
from netspec.analysis.reporting.page import Markup, aside, tag
from netspec.analysis.reporting.scores import Scorecard, caution, guess_of, interval, shown
from netspec.errors import Problem
from netspec.version import __version__
from renderer.text import count


def opening(
    found: Findings,
    cards: list[Scorecard],
    checks: list[Verdict],
    problems: Sequence[Problem],
    *,
    is_fresh: bool,
) -> Iterator[Markup]:
    net = found.net
    state = "trained for this report" if is_fresh else "trained" if lineage.is_trained(net) else "not trained"
    yield aside(f"{Path(net.source.name).name}, {state} · netspec {__version__}")
    if net.spec.description:
        yield tag("p", net.spec.description)
    inputs = list(dict.fromkeys(found.label(field.input) for field in net.encoding.fields))
    if net.encoding.targets and inputs:
        named = wording.series(inputs, "and") if len(inputs) <= 6 else f"{len(inputs):,} inputs"
        yield tag("p", wording.purpose(net, named))
    facts: list[str] = []
    for card in cards[:MOST_OUTPUTS]:
        facts += [_how_good(found, card), _baselines(card)]
    facts += [caution(found.split)] if cards else []
    if found.seen and (leaders := [name for name, part in found.seen.inputs.items() if part][:3]):
        facts.append(f"What matters most is {', then '.join(map(found.label, leaders))}.")
    if checks:
        statuses = [verdict.status for verdict in checks]
        counts = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        facts.append(f"Checks of rules that it must obey: {counts}.")
    if problems:
        more = f" There are {len(problems)} warnings in all, below." * (len(problems) > 1)
        facts.append(f"A warning: {problems[0].message}.{more}")
    if unset := int(np.isnan(net.values).sum()):
        facts.append(f"{unset:,} weights are left to training, so there are no results yet.")
    if any(facts):
        yield tag("ul", *(tag("li", fact) for fact in facts if fact), class_="summary")


def _how_good(found: Findings, card: Scorecard) -> str:
    own, name = card.own, found.label(card.target.name)
    metric = card.measures[0]
    rows = count(own["rows"], rows_of(found.split).removesuffix("s")) + " that it did not learn from" * (
        found.split == "test"
    )
    likely = f" (very likely {ends} on others like them)" if (ends := interval(metric, own)) else ""
    if metric == "accuracy":
        return f"On {rows}, it gets {name} right in {shown(metric, own[metric])}{likely}."
    unit = f" {card.target.unit}" if card.target.unit else ""
    return f"On {rows}, it misses {name} by {shown(metric, own[metric])}{unit} on average{likely}."


def _baselines(card: Scorecard) -> str:
    metric = card.measures[0]
    guess, verb = (
        ("Always giving the commonest answer", "gets")
        if metric == "accuracy"
        else (guess_of(card)[0], "misses by")
    )
    said = f"{guess} {verb} {shown(metric, card.constant[metric])}."
    if card.linear:
        linear = "A linear model, a simple rival that only adds up its inputs,"
        said += f" {linear} {verb} {shown(metric, card.linear[metric])}."
    return f"{said} {card.verdict}".strip()
