from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import DataPath, Force, Scheduler, SpecPath, Workers, out_option
from netspec.cli.outputs import rescuing
from netspec.cli.progress import many_fits
from netspec.cli.results import FAILED, Result
from netspec.cli.verdicts import with_verdicts
from netspec.errors import listed
from netspec.spec import limits

if TYPE_CHECKING:
    from netspec.analysis.experiments.prune import Pruning


@command("prune")
def prune(
    call: Call,
    spec: SpecPath,
    data: DataPath = None,
    out: Annotated[Path | None, out_option("The smaller spec.")] = None,
    samples: Annotated[
        int, typer.Option(min=2, max=limits.SAMPLES, metavar="N", help="Bootstrap samples.")
    ] = 100,
    within: Annotated[
        float, typer.Option(min=0, metavar="SD", help="Cut a weight whose mean is this near to zero.")
    ] = 1.5,
    members: Annotated[bool, typer.Option("--members", help="Cut within groups made by size too.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> Result:
    """Remove the edges that the data does not support, and write STEM.pruned.toml."""
    from netspec.analysis.checking.checks import run_checks, validate_checks
    from netspec.analysis.experiments.prune import prune
    from netspec.analysis.experiments.refitting import Diverged
    from netspec.model.saving import refuse_overwrite, refuse_unfit

    net, out = call.load(spec, data), out or call.result_path(spec, ".pruned.toml")
    refuse_unfit(out)
    validate_checks(net)
    trained = out.with_name(f"{out.stem}.trained.toml")
    for path in () if force else (out, trained):
        refuse_overwrite(net, path)
    try:
        with many_fits("Pruning", workers, scheduler, out.with_name(f"{out.name}.checkpoint")) as running:
            result = prune(net, samples=samples, within=within, members=members, **running)
    except Diverged as error:
        return Result({}, problems=error.problems, status=FAILED)
    with rescuing(result.after.network, trained), rescuing(result.spec, out):
        result.spec.save(out, force=force)
        result.after.network.save(trained, force=force)
    lines = [*_lines(result), "", f"Wrote {out}, and {trained} with its trained numbers."]
    done = Result({"file": out, "trained": trained, **result.as_json()}, lines, result.problems)
    return with_verdicts(done, run_checks(result.after.network), trained)


def _lines(result: "Pruning") -> Iterator[str]:
    def label(name: str) -> str:
        return result.labels.get(name, name)

    removed = f"{text.count(len(result.edges), 'edge')} and {text.count(len(result.nodes), 'node')}"
    yield f"Removed {removed}, by {text.count(result.samples, 'bootstrap sample')} of the training rows."
    if result.edges:
        rows = [[f"{label(cut.source)} -> {label(cut.target)}", cut.mean, cut.spread] for cut in result.edges]
        reasons = ["why", *(cut.reason for cut in result.edges)]
        yield from ("", *text.top_rows(["edge", "mean", "spread"], rows, remarks=reasons))
    if result.nodes:
        yield f"Nodes removed: {listed([label(name) for name in result.nodes], 20)}."
    if result.unused_inputs:
        yield f"Nothing reads {listed(result.unused_inputs, 20)} any more."
    before, after = result.sizes["before"], result.sizes["after"]
    figures: list[list[Any]] = [[name, before[name], after[name]] for name in before]
    for split, outputs in result.before.metrics.items():
        for name, scores in outputs.items():
            for metric in (metric for metric in ("accuracy", "rmse") if metric in scores):
                pair = (scores[metric], result.after.metrics[split][name][metric])
                figures.append([f"{name}, {split} {metric}", *(text.score(value, metric) for value in pair)])
    yield from ("", *text.table([["", "before", "after"], *figures]))
