from collections.abc import Iterator
from typing import TYPE_CHECKING

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import DataPath, SpecPath
from netspec.cli.results import Result
from netspec.cli.verdicts import with_verdicts
from netspec.errors import listed, quoted

if TYPE_CHECKING:
    from netspec.analysis.checking.summary import Summary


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
    unset = f", {summary.unset:,} weights left to training" if summary.unset else ""
    sizes = [text.count(summary.nodes, "node"), text.count(summary.edges, "edge"), f"depth {summary.depth:,}"]
    yield f"{', '.join(sizes)}; {text.count(summary.parameters, 'free parameter')}{unset}."
    for method in dict.fromkeys(summary.scales.values()):
        names = [name for name, its in summary.scales.items() if its == method]
        yield f"Scale {'as given' if method == 'set' else method}: {listed(names, 16)}."
    if summary.rows:
        yield f"Rows: {', '.join(f'{n:,} {split}' for split, n in summary.rows.items() if n or split == 'train')}."
    yield from summary.labels
    for name, count in summary.unlabelled.items():
        if count:
            yield f"No label for {quoted(name)} in {text.count(count, 'row')}."
