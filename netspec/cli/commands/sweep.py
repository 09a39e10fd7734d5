from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netspec.cli import options, text
from netspec.cli.app import Call, command
from netspec.cli.outputs import PLOTS, TABLES, check_output, rescuing, unused_stem, write_picture
from netspec.cli.progress import many_fits
from netspec.cli.results import DONE, FAILED, Result

if TYPE_CHECKING:
    from netspec.analysis.experiments.sweep import Sweep


@command("sweep")
def sweep(
    call: Call,
    spec: options.SpecPath,
    grid: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=A,B,C]...", help="Default: the spec's [sweep].")
    ] = None,
    data: options.DataPath = None,
    out: Annotated[Path | None, options.out_option("The chosen spec.")] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="All scores: csv, tsv or parquet.")
    ] = None,
    plot: options.PlotPath = None,
    folds: options.FoldCount = None,
    bootstrap: options.Bootstrap = None,
    metric: options.Metric = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
) -> Result:
    """Choose settings by cross-validation, and write the best as STEM.chosen.toml."""
    from netspec.analysis.experiments.refitting import Diverged
    from netspec.analysis.experiments.sweep import sweep
    from netspec.data.tables import write_table
    from netspec.model.saving import refuse_overwrite, refuse_unfit

    net, out = call.load(spec, data), out or call.result_path(spec, ".chosen.toml")
    # Each sweep's scores are a record of their own, and a table has no place for a checksum.
    stem = unused_stem(call.result_path(spec, ".sweep"), (".csv", ".svg"))
    table = check_output(table or Path(f"{stem}.csv"), TABLES, net)
    plot = check_output(plot or Path(f"{stem}.svg"), PLOTS, net)
    refuse_unfit(out)
    if not force:
        refuse_overwrite(net, out)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    try:
        with many_fits("Sweeping", workers, scheduler, checkpoint) as running:
            result = sweep(net, grid, folds=folds, bootstrap=bootstrap, metric=metric, **running)
    except Diverged as error:
        return Result({}, problems=error.problems, status=FAILED)
    with rescuing(result.chosen, out):
        write_table([result.table()], table)
        result.chosen.save(out, force=force)
    write_picture(result.plot(), plot)
    lines = [*_lines(result), "", f"Wrote {out}, {table} and {plot}.", text.next_step("train", out)]
    document = {"file": out, "table": table, "plot": plot, **result.as_json()}
    return Result(document, lines, result.problems, FAILED if result.fit.stop == "diverged" else DONE)


def _lines(result: "Sweep") -> Iterator[str]:
    from netspec.analysis.experiments.grid import described, spelled

    if result.resumed:
        yield f"Took {text.count(result.resumed, 'fit')} from the checkpoint."
    yield from (
        f"{text.count(len(result.points), 'setting')}, each on {result.validation}; the best first.",
        "",
    )
    ranked = [(result.points[at], result.records[at]) for at in result.ranking]
    rows = [
        [*map(spelled, point.values()), *text.fold_scores(record, result.metric), f"{record.seconds:.2f}"]
        for point, record in ranked
    ]
    remarks = [text.fold_problems(record) for _, record in ranked]
    head = [*result.grid, result.metric, "spread", "parameters", "s/fit"]
    yield from text.top_rows(
        head, rows, left=len(result.grid), remarks=["problems (folds)" * any(remarks), *remarks]
    )
    yield from ("", f"Chose {described(result.best)}. Trained on all the training rows:")
    yield from text.metrics(result.fit.metrics, result.chosen.encoding.targets)
