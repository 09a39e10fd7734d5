from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import DataPath, PlotPath, Scheduler, SpecPath, Workers
from netspec.cli.outputs import DIAGRAMS, PLOTS, check_output, write_picture
from netspec.cli.progress import many_fits
from netspec.cli.results import Result

if TYPE_CHECKING:
    from netspec.analysis.experiments.rank import Ranking

_LETTERS = 56


@command("rank")
def rank(
    call: Call,
    spec: SpecPath,
    data: DataPath = None,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Fits to the true labels.")] = 20,
    controls: Annotated[int, typer.Option(metavar="N", help="Fits to shuffled labels.")] = 99,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many nodes to list and to plot.")] = 20,
    plot: PlotPath = None,
    diagram: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Paths through the leading nodes: svg, png, pdf or dot."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> Result:
    """Rank the hidden nodes, such as pathways, over repeated fits and against shuffled labels."""
    from netspec.analysis.experiments.rank import rank

    net = call.load(spec, data)
    for path, kinds in ((plot, PLOTS), (diagram, DIAGRAMS)):
        if path:
            check_output(path, kinds, net)
    with many_fits("Ranking", workers, scheduler, call.result_path(spec, ".rank.checkpoint")) as running:
        result = rank(net, repeats=repeats, controls=controls, **running)
    if plot:
        write_picture(result.plot(top), plot)
    if diagram:
        write_picture(result.diagram(), diagram)
    lines = [*_lines(result, top), *(f"Wrote {path}." for path in (plot, diagram) if path)]
    return Result({"plot": plot, "diagram": diagram, **result.as_json()}, lines, result.problems)


def _lines(result: "Ranking", top: int) -> Iterator[str]:
    fits = f"{text.count(result.repeats, 'fit')} to the true labels and {result.controls:,} to shuffled ones"
    yield from (f"{fits}, on {result.rows:,} training rows; the test rows were not used.", "")
    labels = {node.name: _shortened(node.label) for node in result.nodes}
    rows, remarks = [], [""]
    for node in result.nodes:
        shares = (f"{share:.1%}" for share in (node.importance, node.spread, node.control))
        rows.append([labels[node.name], f"{node.inputs:,}", *shares, f"{node.score:.1f}", f"{node.q:.2g}"])
        more = f" and {len(node.passes_on) - 1:,} more" * (len(node.passes_on) > 1)
        remarks.append(f"passes on {labels[node.passes_on[0]]}{more}" if node.passes_on else "")
    yield from text.top_rows(
        ["", "inputs", "importance", "spread", "control", "score", "q"], rows, top, remarks=remarks
    )
    yield from ("", result.verdict, *result.caveats)


def _shortened(label: str) -> str:
    return label if len(label) <= _LETTERS else f"{label[: _LETTERS - 1]}…"
