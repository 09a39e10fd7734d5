from pathlib import Path
from typing import Annotated

import typer

from netspec.cli import experiments
from netspec.cli.app import FAILED, Call, DataPath, Force, Result, SpecPath, command
from netspec.cli.experiments import Scheduler, Workers
from netspec.cli.verdicts import with_verdicts


@command("prune")
def prune(
    call: Call,
    spec: SpecPath,
    data: DataPath = None,
    out: Annotated[Path | None, typer.Option("-o", "--out", metavar="FILE", help="The smaller spec.")] = None,
    samples: Annotated[int, typer.Option(min=2, metavar="N", help="Bootstrap samples.")] = 100,
    within: Annotated[
        float, typer.Option(min=0, metavar="SD", help="Cut a weight whose mean is this near to zero.")
    ] = 1.5,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> Result:
    """Remove the edges that the data does not support, and write STEM.pruned.toml."""
    from netspec.analysis.checking.checks import run_checks, validate_checks
    from netspec.analysis.experiments.prune import prune
    from netspec.analysis.experiments.refitting import Diverged
    from netspec.saving import refuse_overwrite, refuse_unfit

    net, out = call.load(spec, data), out or call.result_path(spec, ".pruned.toml")
    refuse_unfit(out)
    validate_checks(net)
    trained = out.with_name(f"{out.stem}.trained.toml")
    for path in () if force else (out, trained):
        refuse_overwrite(net, path)
    try:
        with experiments.running(
            "Pruning", workers, scheduler, out.with_name(f"{out.name}.checkpoint")
        ) as running:
            result = prune(net, samples=samples, within=within, **running)
    except Diverged as error:
        return Result({}, problems=error.problems, status=FAILED)
    result.spec.save(out, force=force)
    result.after.network.save(trained, force=force)
    lines = [*experiments.pruning_lines(result), "", f"Wrote {out}, and {trained} with its trained numbers."]
    done = Result({"file": out, "trained": trained, **result.as_json()}, lines, result.problems)
    return with_verdicts(done, run_checks(result.after.network), trained)
