"""How the network is built and was trained: its diagram, hidden nodes, checks, warnings and changes."""

from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

import numpy as np

from netspec.analysis import plots, wording
from netspec.analysis.changes import Change, Push
from netspec.analysis.checking.verdict import Verdict
from netspec.analysis.diff import diff
from netspec.analysis.explaining.overview import Overview
from netspec.analysis.labels import label_of
from netspec.analysis.outcomes import is_mostly_direct
from netspec.analysis.reporting.findings import Findings
from netspec.analysis.reporting.page import (
    Markup,
    aside,
    bullets,
    cell,
    diagram_figure,
    percent,
    side_by_side,
    table,
    tag,
    terms,
)
from netspec.errors import NetspecError, Problem
from netspec.graph import wiring
from netspec.model.grouping import grouping
from netspec.network import Network
from netspec.training.stops import describe_stop

_MOST_MAPS, _MOST_WORDS, _MOST_OUTLINED, _MOST_SOURCE = 6, 6, 12, 50_000
_MOST_RULES, _MOST_REVISIONS = 30, 5
_STATUSES = {
    "proved": "it is true for every case that the rule covers",
    "held": "it was true in every case that was tried, which is no proof",
    "failed": "the case that is shown breaks it",
    "waiting": "it cannot be tried before training",
}
_FATES = {
    "kept": "it came to mean the same",
    "flipped": "it came to mean the opposite",
    "swapped": "it traded meanings with another node",
    "died": "it came to have next to no effect",
    "changed": "it came to mean something else",
}


def warnings(problems: Sequence[Problem]) -> Iterator[Markup]:
    if problems:
        yield tag("p", "Each comes with advice for the model's author.")
        yield bullets(tag("span", f"{problem.message}. ", tag("small", problem.hint)) for problem in problems)


def checks(verdicts: list[Verdict]) -> Iterator[Markup]:
    if not verdicts:
        return
    yield tag("p", "The author wrote down rules that the model must obey, and each was put to the test.")
    for verdict in verdicts:
        yield tag("p", tag("b", verdict.name), ": ", tag("span", str(verdict), class_=verdict.status))
        if verdict.failed and verdict.cases:
            body = [
                [name, *("empty" if case[name] == "" else case[name] for case in verdict.cases)]
                for name in verdict.cases[0]
            ]
            yield table(["Input", *(["From", "To"] if verdict.compared_with else ["Value"])], body, left=3)
    yield terms({verdict.status: _STATUSES[verdict.status] for verdict in verdicts})


def network(found: Findings) -> Iterator[Markup]:
    net, seen = found.net, found.seen
    sizes = "{nodes:,} nodes, which each hold a number, joined by {edges:,} edges"
    loops = " Some lines lead back, in a loop, so the sums are repeated." * bool(net.graph.plan.loops)
    yield tag("p", f"The model is a network of {sizes.format(**wiring.sizes(net.graph))}.{loops}")
    yield tag("div", bullets(_outline(net)), class_="outline")
    yield diagram_figure(net.diagram(theme=found.theme), "network", "How the answer is worked out.")
    if seen and seen.nodes:
        yield tag("h3", "Hidden nodes")
        yield tag("p", "A hidden node is a step between the inputs and the answer.")
        if len(seen.nodes) > 1 and not is_mostly_direct(net):
            caption = (
                "A thicker line, or a deeper colour, carries more of the difference between two rows' answers."
                " Parts can cancel, so these percentages need not add up to 100."
            )
            yield diagram_figure(seen.diagram(theme=found.theme), "paths", "Which paths matter.", caption)
        yield from _ablations(found, seen)
        yield from _stability(seen)
        yield side_by_side(_maps(found, seen))


def _outline(net: Network) -> Iterator[Markup]:
    """The diagram in words, from the outputs back."""
    graph, groups = net.graph, grouping(net)
    units = {node: name for name, nodes in groups.numbered.items() for node in nodes}
    units |= {node: field.input for field in net.encoding.fields for node in field.features}
    units |= {net.encoding.scored[row]: t.name for t in net.encoding.targets for row in t.rows}
    sources: dict[str, dict[str, None]] = {}
    pairs = np.unique(graph.owner[np.array([graph.plan.target, graph.plan.source])], axis=1)
    for ends in pairs.T.tolist():
        target, source = (units.get(end) or graph.names[end] for end in ends)
        if target != source:
            sources.setdefault(target, {})[source] = None
    order = [target.name for target in net.encoding.targets if target.name in sources] or list(sources)
    for name in order:  # It grows, breadth first.
        order += [s for s in sources[name] if s in sources and s not in order][
            : max(_MOST_OUTLINED - len(order), 0)
        ]
    for name in order[:_MOST_OUTLINED]:
        read = wording.series([label_of(net, source) for source in sources[name]], "and", 8)
        yield tag("span", tag("b", label_of(net, name)), f" is worked out from {read}.")
    if (more := len(sources) - len(order[:_MOST_OUTLINED])) > 0:
        yield tag("span", f"And {more:,} more.")


def _ablations(found: Findings, seen: Overview) -> Iterator[Markup]:
    if not seen.knock_outs:
        return
    yield tag(
        "p",
        f"What happens, over {seen.judged_on}, if one of them is switched off, by holding it at its average:",
    )
    body = []
    for k in seen.knock_outs[: 1 if is_mostly_direct(found.net) else None]:
        show = percent if k.metric == "accuracy" else cell
        name = k.label + f" → {found.label(k.output)}" * (len(found.net.encoding.targets) > 1)
        body.append([name, k.shift, percent(k.flipped), k.metric and f"{show(k.before)} → {show(k.after)}"])
    metrics = {"accuracy": "accuracy", "rmse": "RMSE"}
    score = " or ".join(
        word for key, word in metrics.items() if any(k.metric == key for k in seen.knock_outs)
    )
    yield table(["Node", "Output moves by", "Answers changed", "Score"], body, most=15)
    meanings = {"Output moves by": "the usual change in the estimate, or in a chance from 0 to 1"}
    yield terms(meanings | ({"Score": f"the {score}, with the node and then without it"} if score else {}))


def _stability(seen: Overview) -> Iterator[Markup]:
    if not seen.meanings:
        return
    starts, labels = len(next(iter(seen.meanings.values())).fates), seen.labels
    yield tag(
        "p",
        f"Does each node mean what its name says? Training was run {starts} times, from different starting numbers."
        " Trust a name only if the node kept its meaning every time.",
    )
    body = [[labels.get(name, name), str(each)] for name, each in seen.meanings.items()]
    yield table(["Node", f"In how many of the {starts} runs"], body, left=2)
    met = {fate.split()[0] for each in seen.meanings.values() for fate in each.fates}
    yield terms({fate: meaning for fate, meaning in _FATES.items() if fate in met})


def _maps(found: Findings, seen: Overview) -> Iterator[Markup]:
    """The first output and the leading hidden nodes, each over the two leading inputs that reach it."""
    graph, space = found.net.graph, found.space
    names = [graph.names[found.net.encoding.scored[0]], *(name for name in seen.nodes if name in graph.index)]
    axes = {name: space.axes[space.find_one(name)] for name in seen.inputs}
    for name in names[: 1 if is_mostly_direct(found.net) else _MOST_MAPS]:
        reaches = graph.upstream([graph.index[name]])
        drawable = (
            key for key, axis in axes.items() if axis.size == inf or 0 < len(axis.words) <= _MOST_WORDS
        )
        over = [key for key in drawable if reaches[axes[key].features].any()][:2]
        if len(over) == 2:
            title = f"{found.label(name)}, by {' and '.join(map(found.label, over))}."
            caption = (
                "The colour gives its value, by the scale at the side. Other inputs are at typical values."
            )
            yield found.figure(
                title, caption, plots.response, found.net, *over, nodes=[name], rows=found.plotted
            )


def training(found: Findings) -> Iterator[Markup]:
    record, fit = found.net.source.document.get("trained", {}), found.fit
    if "stop" in record:
        ending = describe_stop(record["stop"], record.get("epochs", 0))
        yield tag("p", f"Training adjusts the model's numbers until they fit the training rows. {ending}.")
        meanings = {"Epoch": "one round of adjustments, over all those rows"} if "epoch" in ending else {}
        meanings |= {"Converged": "more rounds would change next to nothing"} if "Converged" in ending else {}
        settings = ", ".join(f"{key} = {value}" for key, value in record.get("settings", {}).items())
        yield terms(meanings)
        yield tag("details", tag("summary", "The settings, for repeating it"), aside(settings))
    if fit and fit.epochs:
        caption = (
            "The error that training lowers, with its penalty for complexity. A line that has levelled off has little"
            " more to gain."
        )
        caption += " It may jump where a new stage of training begins." * bool(np.ptp(fit.history["stage"]))
        caption += " The validation line is the error on rows held back to tell when to stop." * (
            "validation" in fit.history
        )
        yield side_by_side([found.figure("How training went.", caption, plots.learning, fit, ylabel="error")])


def changes(found: Findings) -> Iterator[Markup]:
    # A weight of 0 says where to start, and states no belief.
    if found.hand is None or not np.nan_to_num(found.hand.given[found.hand.graph.parameters.moves()]).any():
        return
    moved = diff(found.hand, found.net, found.rows)

    def owner(number: Change | Push) -> str:
        return " → ".join(moved.labels.get(end, end) for end in (number.source, number.target) if end)

    yield tag("p", "The author set some numbers by hand, and training then moved them to fit the rows.")
    try:
        diagram = found.net.diagram(since=found.hand, theme=found.theme)
    except NetspecError:
        yield aside("The two have no number in common.")
    else:
        caption = "Each number is shown before training and after. Blue lines rose, and orange lines fell."
        yield diagram_figure(diagram, "changes", "What training changed.", caption)
    body = [
        [tag("span", owner(c), tag("small", f"{c.kind}, {c.status}")), c.a, c.b, c.b - c.a]
        for c in moved.changes
        if c.status != "set"
    ]
    if body or not (moved.rules or moved.curves):
        yield table(["Number", "By hand", "Trained", "Change"], body) if body else tag("p", "None changed.")
    if any(change.status == "flipped" for change in moved.changes):
        yield terms({"flipped": "it changed sign, so the rows disagree with the author about its direction"})
    for rule in moved.rules[:_MOST_RULES]:
        yield from (tag("p", f"{rule.words}."), bullets(each.words for each in rule.notable(_MOST_REVISIONS)))
    if moved.curves:
        yield bullets(f"{curve.words}." for curve in moved.curves[:_MOST_RULES])
    pushes = (moved.pushes or [])[:10]
    yield bullets(f"The data pushes the {p.kind} of {owner(p)} against {p.bound}." for p in pushes)
    yield from (aside(f"{problem.message}.") for problem in moved.problems)


def source(net: Network) -> Iterator[Markup]:
    if 0 < len(net.source.text) <= _MOST_SOURCE:
        summary = tag("summary", f"{Path(net.source.name).name}, the file that defines the model")
        yield tag("details", summary, tag("pre", net.source.text))
