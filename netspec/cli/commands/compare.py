from pathlib import Path
from typing import Annotated

import typer

from netspec.cli import experiments
from netspec.cli.app import DONE, FAILED, Call, DataPath, Result, command
from netspec.cli.experiments import Bootstrap, FoldCount, Metric, PlotPath, Scheduler, Workers
from netspec.cli.outputs import PLOTS, check_output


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
    """Set specs against a constant, a linear model, a dense net and random rewirings."""
    from netspec import picture
    from netspec.analysis.experiments.compare import compare

    nets = [call.load(spec, data) for spec in specs]
    if plot:
        check_output(plot, PLOTS, *nets)
    checkpoint = call.result_path(specs[0], ".compare.checkpoint")
    with experiments.running("Comparing", workers, scheduler, checkpoint) as running:
        result = compare(
            *nets, rewirings=rewirings, folds=folds, bootstrap=bootstrap, metric=metric, **running
        )
    if plot:
        picture.write(result.plot(), plot)
    lines = [*experiments.comparison_lines(result), *([f"Wrote {plot}."] if plot else [])]
    failed = any(entry.kind == "spec" and entry.record.failed for entry in result.entries)
    return Result({"plot": plot, **result.as_json()}, lines, result.problems, FAILED if failed else DONE)
