"""What each section of a report says."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from netspec.analysis import domain, lineage, plots
from netspec.analysis.checking.verdict import Verdict
from netspec.analysis.diff import Change, Push, diff
from netspec.analysis.explaining.overview import Overview
from netspec.analysis.explaining.residuals import LEVEL
from netspec.analysis.reporting.page import Markup, aside, bullets, figures, table, tag
from netspec.errors import NetspecError, Problem
from netspec.graph import wiring
from netspec.model import rows
from netspec.model.metrics import Scores
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.training.fit import Fit
from netspec.training.stops import describe_stop
from netspec.version import __version__

_MOST_PLOTTED, _MOST_RESPONDING, _MOST_SOURCE = 4, 8, 50_000
_MOST_RULES, _MOST_REVISIONS = 30, 5


def split_metrics(net: Network, rows: Rows) -> dict[str, dict[str, Scores]]:
    return {
        split: net.scores(data, strict=False) for split, data in domain.labelled_splits(net, rows).items()
    }


def _owner(number: Change | Push) -> str:
    return number.target if number.source is None else f"{number.source} → {number.target}"


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


@dataclass(frozen=True)
class Sections:
    """Each method gives the parts of one section."""

    net: Network
    hand: Network | None
    rows: Rows
    plotted: Rows
    """The rows, or the spec's own as they were read once."""
    theme: str

    def _plots(self, *makers: Callable[..., Any], inputs: Sequence[str] = (), **options: Any) -> Markup:
        """A plot that these rows cannot give, such as the ROC curve of one class, is left out with its reason."""
        made, reasons = [], []
        for make in makers:
            try:
                made.append(make(self.net, *inputs, rows=self.plotted, theme=self.theme, **options))
            except NetspecError as error:
                reasons.append(aside(f"No {make.__name__} plot: {error.problems[0].message}."))
        return tag("div", figures(*made), *reasons)

    def opening(
        self, is_fresh: bool, metrics: dict[str, dict[str, Scores]], checks: list[Verdict]
    ) -> Iterator[Markup]:
        net = self.net
        state = (
            "trained for this report" if is_fresh else "trained" if lineage.is_trained(net) else "not trained"
        )
        sizes = "{nodes:,} nodes, {edges:,} edges, {parameters:,} free parameters".format(
            **wiring.sizes(net.graph)
        )
        yield aside(f"{Path(net.source.name).name}, {state} · {sizes} · netspec {__version__}")
        if net.spec.description:
            yield tag("p", net.spec.description)
        facts = []
        for split, outputs in list(metrics.items())[-1:]:
            for name, s in list(outputs.items())[:_MOST_PLOTTED]:
                where = f"{s['rows']:,} {'given' if split == 'all' else split} rows"
                if "accuracy" in s:
                    usual = f"the commonest answer gets {s['baseline']['accuracy']:.1%}"
                    facts.append(f"{name} is right on {s['accuracy']:.1%} of {where}; {usual}.")
                elif s["rows"]:
                    facts.append(
                        f"{name} has RMSE {s['rmse']:.4g} on {where}; the mean has {s['baseline']['rmse']:.4g}."
                    )
        if "unverified" in metrics:
            facts.append(
                "These are no test rows: the network may have been trained on them, so the score may flatter."
            )
        if checks:
            statuses = [verdict.status for verdict in checks]
            facts.append(f"Checks: {', '.join(f'{statuses.count(s)} {s}' for s in dict.fromkeys(statuses))}.")
        if unset := int(np.isnan(net.values).sum()):
            facts.append(f"{unset:,} weights are left to training, so there are no results yet.")
        yield bullets(facts)

    def checks(self, verdicts: list[Verdict]) -> Iterator[Markup]:
        for verdict in verdicts:
            yield tag("p", tag("b", verdict.name), ": ", tag("span", str(verdict), class_=verdict.status))
            if verdict.failed:
                body = [
                    [name, *("empty" if case[name] == "" else case[name] for case in verdict.cases)]
                    for name in verdict.cases[0]
                ]
                yield table(
                    ["input", *(["from", "to"] if verdict.compared_with else ["value"])], body, left=3
                )

    def results(self, metrics: dict[str, dict[str, Scores]]) -> Iterator[Markup]:
        by_hand = self._hand_metrics() if metrics else {}
        for at, name in enumerate(next(iter(metrics.values()), ())):
            scored = {split: outputs[name] for split, outputs in metrics.items() if outputs[name]["rows"]}
            if not scored:
                continue
            has_classes = all("accuracy" in scores for scores in scored.values())
            key, show = ("accuracy", _percent) if has_classes else ("rmse", lambda value: value)
            head = ["accuracy", "hand weights", "majority", "AUC", "RMSE"]
            head = head if has_classes else ["RMSE", "hand weights", "guessing the mean", "R²", "MSE"]
            body = []
            for split, s in scored.items():
                compared = [s, by_hand.get(split, {}).get(name, {}), s["baseline"]]
                more = [s["auc"], s["rmse"]] if has_classes else [s["r2"], s["mse"]]
                body.append([split, s["rows"], *(show(scores.get(key)) for scores in compared), *more])
            yield from (tag("h3", name), table(["split", "rows", *head], body))
            if at < _MOST_PLOTTED:
                makers = (plots.confusion, plots.roc) if has_classes else (plots.predicted, plots.residuals)
                yield self._plots(*makers, output=name)

    def _hand_metrics(self) -> dict[str, dict[str, Scores]]:
        """On the network's own rows, so that the two are comparable."""
        hand = self.hand
        if hand is None or np.isnan(hand.values).any() or hand.spec.data != self.net.spec.data:
            return {}
        try:
            splits = domain.labelled_splits(self.net, self.plotted)
            read = {
                split: rows.dataset(hand.source, hand.encoding, d.table, complete=False)
                for split, d in splits.items()
            }
            return {
                split: hand.scores(read[split].take(data.rows), strict=False)
                for split, data in splits.items()
            }
        except NetspecError:
            return {}

    def training(self, fit: Fit[Network] | None) -> Iterator[Markup]:
        if record := self.net.source.document.get("trained", {}):
            settings = ", ".join(f"{key} = {value}" for key, value in record.get("settings", {}).items())
            if "stop" in record:
                yield tag("p", f"{describe_stop(record['stop'], record.get('epochs', 0))}.")
                yield aside(settings)
        if fit and fit.epochs:
            yield figures(plots.learning(fit, theme=self.theme))

    def diagnosis(
        self, problems: Sequence[Problem], seen: Overview | None, fit: Fit[Network] | None
    ) -> Iterator[Markup]:
        if problems:
            yield bullets(
                tag("span", problem.message, " ", tag("span", problem.hint, class_="aside"))
                for problem in problems
            )
        elif fit:
            yield tag("p", "Training reported no problem.")
        for name, found in list(seen.residuals.items())[:_MOST_PLOTTED] if seen else ():
            yield tag("h3", f"The errors of {name}")
            body = [[split, rmse, found.linear_rmse.get(split)] for split, rmse in found.rmse.items()]
            yield table(["split", "RMSE", "a linear model's"], body)
            if found.patterns:
                chance = f"By chance alone, one input in 20 has p ≤ {LEVEL}."
                yield tag("p", f"Do they still depend on an input? {chance}")
                body = [[p.input, p.test, p.p, _percent(p.explained)] for p in found.patterns]
                yield table(["input", "test", "p", "variance explained"], body, left=2, most=8)
            if not any(target.classes for target in self.net.encoding.targets if target.name == name):
                plot = partial(plots.residuals, self.net, rows=self.plotted, output=name, theme=self.theme)
                yield figures(*(plot(pattern.input) for pattern in found.flagged[:2]))

    def importance(self, seen: Overview) -> Iterator[Markup]:
        yield bullets(replace(seen, residuals={}).sentences())  # The diagnosis has the residuals.
        bars = [plots.importance_bars(seen.inputs, theme=self.theme)] if seen.inputs else []
        yield figures(seen.diagram(theme=self.theme), *bars)
        if seen.knock_outs:
            yield tag("h3", "With one node held at its average")
            body = []
            for k in seen.knock_outs:
                scores = map(_percent, (k.before, k.after)) if k.metric == "accuracy" else (k.before, k.after)
                body.append([k.label, k.output, k.shift, _percent(k.flipped), *scores])
            metric = " or ".join(sorted({k.metric or "" for k in seen.knock_outs})).replace("rmse", "RMSE")
            head = ["node", "output", "moves by", "decisions changed", f"{metric} before", "after"]
            yield table(head, body, left=2, most=15)
        if seen.meanings:
            yield tag("h3", "Named nodes, over several starts of training")
            body = [[name, str(found), min(found.correlations)] for name, found in seen.meanings.items()]
            yield table(["node", "stability across restarts", "lowest correlation"], body, left=2)

    def responses(self, seen: Overview) -> Iterator[Markup]:
        if not seen.inputs:
            return
        nodes, targets = None, self.net.encoding.targets
        if max(len(seen.nodes), len(targets)) > _MOST_RESPONDING:
            nodes = [targets[0].name, *list(seen.nodes)[:_MOST_RESPONDING]]
            yield aside("The first output, and the nodes that matter most. netspec plot shows any others.")
        leading = list(seen.inputs)[:2] if len(seen.inputs) > 2 else []
        yield self._plots(plots.response, inputs=leading, nodes=nodes)

    def changes(self) -> Iterator[Markup]:
        if self.hand is None or np.isnan(self.hand.given).all():
            return
        found = diff(self.hand, self.net, self.rows)
        body = [
            [_owner(c), c.kind, c.status, c.a, c.b, c.b - c.a] for c in found.changes if c.status != "set"
        ]
        try:
            yield figures(self.net.diagram(since=self.hand, theme=self.theme))
        except NetspecError:
            yield aside("The two have no number in common.")
        head = ["number", "kind", "status", "by hand", "trained", "change"]
        if body or not (found.rules or found.curves):
            yield table(head, body, left=3) if body else tag("p", "None.")
        for rule in found.rules[:_MOST_RULES]:
            yield from (
                tag("p", f"{rule.words}."),
                bullets(each.words for each in rule.notable(_MOST_REVISIONS)),
            )
        if found.curves:
            yield bullets(f"{curve.words}." for curve in found.curves[:_MOST_RULES])
        pushes = (found.pushes or [])[:10]
        yield bullets(f"The data pushes the {p.kind} of {_owner(p)} against {p.bound}." for p in pushes)
        yield from (aside(f"{problem.message}.") for problem in found.problems)

    def source(self, net: Network) -> Iterator[Markup]:
        if 0 < len(net.source.text) <= _MOST_SOURCE:
            yield tag("details", tag("summary", Path(net.source.name).name), tag("pre", net.source.text))
