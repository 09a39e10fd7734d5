"""What the experiments' commands share, and their results as text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netspec.cli import text
from netspec.cli.app import say
from netspec.cli.progress import progress_bar
from netspec.errors import listed

if TYPE_CHECKING:
    from netspec.analysis.diff import Change, Difference, Push
    from netspec.analysis.experiments.compare import Comparison
    from netspec.analysis.experiments.folds import Record
    from netspec.analysis.experiments.prune import Pruning
    from netspec.analysis.experiments.suggest import Suggestions
    from netspec.analysis.experiments.sweep import Sweep
    from netspec.analysis.workers import Running

FoldCount = Annotated[int | None, typer.Option(min=2, metavar="K", help="Default: data.folds, or 5.")]
Bootstrap = Annotated[
    int | None, typer.Option(min=2, metavar="N", help="Validate on N bootstrap samples, not on folds.")
]
Metric = Annotated[str | None, typer.Option(metavar="NAME", help="rmse, mse, r2, accuracy or auc.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes. Default: all cores.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
PlotPath = Annotated[Path | None, typer.Option(metavar="FILE", help="The plot: svg, png or pdf.")]

_MOST_ROWS = 30


@contextmanager
def running(title: str, workers: int | None, scheduler: str | None, checkpoint: Path) -> Iterator["Running"]:
    with progress_bar(title) as show:
        try:
            yield {
                "workers": workers,
                "scheduler": scheduler,
                "checkpoint": checkpoint,
                "progress": lambda done, total: show(done, total, f"{done:,} of {total:,} fits"),
            }
        except KeyboardInterrupt:
            if checkpoint.exists():
                say(f"The finished fits are in {checkpoint}; the same command goes on from there.")
            raise


def _value(value: float, metric: str, sign: str = "") -> str:
    if value != value:
        return "-"
    if metric == "accuracy":
        return f"{value:{sign}.1%}"
    return f"{value:+.3g}" if sign else text.number(value)


def _cells(record: "Record", metric: str) -> list[Any]:
    return [_value(record.mean(metric), metric), _value(record.spread(metric), metric), record.parameters]


def _with_remarks(rows: Sequence[Sequence[Any]], remarks: Sequence[str], left: int = 1) -> Iterator[str]:
    """A table whose last column is words. Only its first rows are shown."""
    lines = list(text.table(rows[: _MOST_ROWS + 1], left))
    width = max(map(len, lines))
    yield from (f"{line:{width}}  {remark}".rstrip() for line, remark in zip(lines, remarks, strict=False))
    if len(rows) > len(lines):
        yield f"... and {len(rows) - len(lines):,} more"


def _diagnosis(record: "Record") -> str:
    return ", ".join(f"{kind} ({folds})" for kind, folds in record.problems.items())


def sweep_lines(result: "Sweep") -> Iterator[str]:
    from netspec.analysis.experiments.grid import described, spelled

    if result.resumed:
        yield f"Took {text.count(result.resumed, 'fit')} from the checkpoint."
    yield from (
        f"{text.count(len(result.points), 'setting')}, each on {result.validation}; the best first.",
        "",
    )
    ranked = [(result.points[at], result.records[at]) for at in result.ranking]
    rows = [
        [*map(spelled, point.values()), *_cells(record, result.metric), f"{record.seconds:.2f}"]
        for point, record in ranked
    ]
    remarks = [_diagnosis(record) for _, record in ranked]
    head = [*result.grid, result.metric, "spread", "parameters", "s/fit"]
    yield from _with_remarks([head, *rows], ["problems (folds)" * any(remarks), *remarks], len(result.grid))
    yield from ("", f"Chose {described(result.best)}. Trained on all the training rows:")
    yield from text.metrics(result.fit.metrics)


def comparison_lines(result: "Comparison") -> Iterator[str]:
    metric, first = result.metric, result.entries[0]
    yield from (f"Each on {result.validation}; the test rows were not used.", "")
    rows = [[first.name, *_cells(first.record, metric), "", ""]]
    remarks = ["", _diagnosis(first.record)]
    for entry in result.entries[1:]:
        gap = [_value(entry.difference, metric, "+"), _value(entry.margin, metric)]
        rows.append([entry.name, *_cells(entry.record, metric), *gap])
        remarks.append("; ".join(filter(None, [entry.verdict, _diagnosis(entry.record)])))
    yield from _with_remarks([["", metric, "spread", "parameters", "difference", "± 95%"], *rows], remarks)
    if result.rewirings or result.notes:
        yield ""
    for each in result.rewirings:
        beats = f"{each.beaten:,} of its {text.count(len(each.others), 'rewiring')}"
        yield f"The wiring of {each.name} beats {beats} (p = {each.p:.2g})."
    yield from result.notes


def pruning_lines(result: "Pruning") -> Iterator[str]:
    removed = f"{text.count(len(result.edges), 'edge')} and {text.count(len(result.nodes), 'node')}"
    yield f"Removed {removed}, by {text.count(result.samples, 'bootstrap sample')} of the training rows."
    if result.edges:
        rows = [[f"{cut.source} -> {cut.target}", cut.mean, cut.spread] for cut in result.edges]
        reasons = ["why", *(cut.reason for cut in result.edges)]
        yield from ("", *_with_remarks([["edge", "mean", "spread"], *rows], reasons))
    if result.nodes:
        yield f"Nodes removed: {listed(result.nodes, 20)}."
    if result.unused_inputs:
        yield f"Nothing reads {listed(result.unused_inputs, 20)} any more."
    before, after = result.sizes["before"], result.sizes["after"]
    figures: list[list[Any]] = [[name, before[name], after[name]] for name in before]
    for side, outputs in result.before.metrics.items():
        for name, scores in outputs.items():
            for metric in (metric for metric in ("accuracy", "rmse") if metric in scores):
                pair = (scores[metric], result.after.metrics[side][name][metric])
                figures.append([f"{name}, {side} {metric}", *(_value(value, metric) for value in pair)])
    yield from ("", *text.table([["", "before", "after"], *figures]))


def _named(number: "Change | Push") -> str:
    return f"{number.source} -> {number.target}" if number.source else f"{number.kind} of {number.target}"


def difference_lines(result: "Difference", a: str, b: str, top: int) -> Iterator[str]:
    yield f"{text.count(len(result.changes), 'number')} changed, and {result.unchanged:,} did not."
    for name, change in list(result.nodes.items())[:top]:
        yield f"Node {name}: {change}."
    if len(result.nodes) > top:
        yield f"... and {len(result.nodes) - top:,} more nodes"
    if result.changes:
        shown = result.changes[:top]
        rows = [
            [_named(change), "" if change.status == "changed" else change.status, change.a, change.b]
            for change in shown
        ]
        yield from ("", *text.table([["", "", a, b], *rows], left=2))
        if len(shown) < len(result.changes):
            yield f"... and {len(result.changes) - len(shown):,} more; --top shows them"
    if result.pushes:
        rows = [[_named(push), push.bound, push.slope] for push in result.pushes[:top]]
        yield from ("", *text.table([["the data pushes against", "bound", "slope"], *rows], left=2))
    elif result.pushes is not None:
        yield from ("", "The data pushes against no bound or sign.")


def suggestion_lines(result: "Suggestions") -> Iterator[str]:
    if not result.candidates:
        yield "There is no edge to try: each is there already, would close a cycle, or leads to no sum that can learn."
        return
    yield f"Screened {text.count(result.candidates, 'absent edge')} on {text.count(result.rows, 'training row')}."
    if not result.edges:
        yield "None of them lowers the training objective."
        return
    rows = [
        [f"{e.source} -> {e.target}", f"{e.gain:.1%}", e.weight, f"{e.z:.1f}", "yes" if e.clear else "no"]
        for e in result.edges
    ]
    yield from ("", *text.table([["add", "J falls by", "weight", "z", "beyond chance"], *rows]), "")
    yield "Each was added alone, and trained. Check one on held-out rows with netspec compare."
