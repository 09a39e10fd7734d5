from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import Bootstrap, DataPath, FoldCount, Metric, PlotPath, Scheduler, Workers
from netspec.cli.outputs import PLOTS, check_output, write_picture
from netspec.cli.progress import many_fits
from netspec.cli.results import DONE, FAILED, Result

if TYPE_CHECKING:
    from netspec.analysis.experiments.compare import Comparison


@command("compare")
def compare(
    call: Call,
    specs: Annotated[list[Path], typer.Argument(metavar="SPEC...", help="The first one's rows are used.")],
    data: DataPath = None,
    rewirings: Annotated[int, typer.Option(min=0, metavar="N", help="Random rewirings of each spec.")] = 19,
    plot: PlotPath = None,
    folds: FoldCount = None,
    bootstrap: Bootstrap = None,
    metric: Metric = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> Result:
    """Compare specs with a constant, a linear model, a dense net and random rewirings."""
    from netspec.analysis.experiments.compare import compare

    nets = [call.load(spec, data) for spec in specs]
    if plot:
        check_output(plot, PLOTS, *nets)
    checkpoint = call.result_path(specs[0], ".compare.checkpoint")
    with many_fits("Comparing", workers, scheduler, checkpoint) as running:
        result = compare(
            *nets, rewirings=rewirings, folds=folds, bootstrap=bootstrap, metric=metric, **running
        )
    if plot:
        write_picture(result.plot(), plot)
    lines = [*_lines(result), *([f"Wrote {plot}."] if plot else [])]
    failed = any(entry.kind == "spec" and entry.record.failed for entry in result.entries)
    return Result({"plot": plot, **result.as_json()}, lines, result.problems, FAILED if failed else DONE)


def _lines(result: "Comparison") -> Iterator[str]:
    metric, first = result.metric, result.entries[0]
    yield from (f"Each on {result.validation}; the test rows were not used.", "")
    rows = [[first.name, *text.fold_scores(first.record, metric), "", ""]]
    remarks = ["", text.fold_problems(first.record)]
    for entry in result.entries[1:]:
        gap = [text.score(entry.difference, metric, "+"), text.score(entry.margin, metric)]
        rows.append([entry.title, *text.fold_scores(entry.record, metric), *gap])
        remarks.append("; ".join(filter(None, [entry.verdict, text.fold_problems(entry.record)])))
    yield from text.top_rows(
        ["", metric, "spread", "parameters", "difference", "± 95%"], rows, remarks=remarks
    )
    if result.rewirings or result.notes:
        yield ""
    for each in result.rewirings:
        beats = f"{each.beaten:,} of its {text.count(len(each.others), 'rewiring')}"
        yield f"The wiring of {each.name} beats {beats} (p = {each.p:.2g})."
    yield from result.notes
