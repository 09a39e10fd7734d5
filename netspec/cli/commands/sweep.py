from pathlib import Path
from typing import Annotated

import typer

from netspec.cli import experiments
from netspec.cli.app import DONE, FAILED, Call, DataPath, Force, Result, SpecPath, command
from netspec.cli.experiments import Bootstrap, FoldCount, Metric, PlotPath, Scheduler, Workers
from netspec.cli.outputs import PLOTS, check_output, usual_picture


@command("sweep")
def sweep(
    call: Call,
    spec: SpecPath,
    grid: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=A,B,C]...", help="Default: the spec's [sweep].")
    ] = None,
    data: DataPath = None,
    out: Annotated[Path | None, typer.Option("-o", "--out", metavar="FILE", help="The chosen spec.")] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="All scores: csv, tsv or parquet.")
    ] = None,
    plot: PlotPath = None,
    folds: FoldCount = None,
    bootstrap: Bootstrap = None,
    metric: Metric = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> Result:
    """Choose settings by cross-validation, and write the best as STEM.chosen.toml."""
    from netspec import picture
    from netspec.analysis.experiments.refitting import Diverged
    from netspec.analysis.experiments.sweep import sweep
    from netspec.data.tables import write_table
    from netspec.saving import refuse_overwrite, refuse_unfit

    net, out = call.load(spec, data), out or call.result_path(spec, ".chosen.toml")
    table = check_output(table or call.result_path(spec, ".sweep.csv"), (".csv", ".tsv", ".parquet"), net)
    plot = check_output(plot or usual_picture(call.result_path(spec, ".sweep.svg"), "--plot"), PLOTS, net)
    refuse_unfit(out)
    if not force:
        refuse_overwrite(net, out)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    try:
        with experiments.running("Sweeping", workers, scheduler, checkpoint) as running:
            result = sweep(net, grid, folds=folds, bootstrap=bootstrap, metric=metric, **running)
    except Diverged as error:
        return Result({}, problems=error.problems, status=FAILED)
    write_table([result.table()], table)
    result.chosen.save(out, force=force)
    picture.write(result.plot(), plot)
    lines = [*experiments.sweep_lines(result), "", f"Wrote {out}, {table} and {plot}."]
    document = {"file": out, "table": table, "plot": plot, **result.as_json()}
    return Result(document, lines, result.problems, FAILED if result.fit.stop == "diverged" else DONE)
