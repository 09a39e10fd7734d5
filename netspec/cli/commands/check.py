from collections.abc import Iterator
from typing import TYPE_CHECKING

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import DataPath, SpecPath
from netspec.cli.results import Result
from netspec.cli.verdicts import with_verdicts
from netspec.errors import listed, quoted

if TYPE_CHECKING:
    from netspec.analysis.checking.feedback import Feedback
    from netspec.analysis.checking.summary import Summary

_MOST_LOOPS, _MOST_NAMES = 12, 10
_KINDS = {
    "reinforcing": ("reinforces", "positive"),
    "balancing": ("balances", "negative"),
    "mixed": ("does either, by the state", "changing"),
    "unknown": ("sign not known", "unknown"),
}
"""The words for a loop, and for a node's effect on itself."""


@command("check")
def check(call: Call, spec: SpecPath, data: DataPath = None) -> Result:
    """Validate a spec and its data, look for likely mistakes, and run its [[checks]]."""
    from netspec.analysis.checking.checks import run_checks
    from netspec.analysis.checking.summary import summarise

    net = call.load(spec, data)
    summary = summarise(net)
    result = Result(summary.as_json(), [f"{spec} is valid.", *_lines(summary)], summary.problems)
    return with_verdicts(result, run_checks(net), spec, call.overlay_words)


def _lines(summary: "Summary") -> Iterator[str]:
    unset = f", {text.count(summary.unset, 'weight')} left to training" if summary.unset else ""
    sizes = [text.count(summary.nodes, "node"), text.count(summary.edges, "edge")]
    sizes += [] if summary.depth is None else [f"depth {summary.depth:,}"]
    yield f"{', '.join(sizes)}; {text.count(summary.parameters, 'free parameter')}{unset}."
    if summary.feedback:
        yield from _loops(summary.feedback)
    for method in dict.fromkeys(its for its in summary.scales.values() if its != "none"):
        names = [name for name, its in summary.scales.items() if its == method]
        yield f"Scale {'as given' if method == 'set' else method}: {listed(names, 16)}."
    if summary.rows:
        yield f"Rows: {', '.join(f'{n:,} {split}' for split, n in summary.rows.items() if n or split == 'train')}."
    yield from summary.labels
    for name, count in summary.unlabelled.items():
        if count:
            yield f"No label for {quoted(name)} in {text.count(count, 'row')}."


def _loops(found: "Feedback") -> Iterator[str]:
    count = text.count(len(found.loops), "loop") if found.is_complete else "Too many loops to list"
    if found.loops:
        some = "" if found.is_complete and len(found.loops) <= _MOST_LOOPS else "; some of the shortest"
        yield f"{count}, with {text.count(found.nodes, 'node')} on loops{some}:"
    elif not found.self_loops:
        yield "No loops."
    for loop in found.loops[:_MOST_LOOPS]:
        names, more = list(map(quoted, loop.nodes)), len(loop.nodes) - _MOST_NAMES
        path = [*names[:_MOST_NAMES], *[f"{more:,} more"] * (more > 0), names[0]]
        yield f"  {_KINDS[loop.kind][0]}: {' -> '.join(path)}"
    for kind, (_, sign) in _KINDS.items():
        if names := [loop.nodes[0] for loop in found.self_loops if loop.kind == kind]:
            yield f"Self-edges of {sign} sign: {listed(names, _MOST_NAMES)}."
