from pathlib import Path
from typing import Annotated

import typer

from netspec.cli.app import Call, command
from netspec.cli.options import By, DataPath, Force, SpecPath, Theme, out_option
from netspec.cli.progress import training_bar
from netspec.cli.results import DONE, FAILED, Result
from netspec.cli.verdicts import with_verdicts
from netspec.files import TRAINED


@command("report")
def report(
    call: Call,
    spec: SpecPath,
    data: DataPath = None,
    out: Annotated[Path | None, out_option("Default: STEM.html.")] = None,
    by: By = None,
    since: Annotated[
        Path | None,
        typer.Option(metavar="SPEC", help="The hand weights. Default: the spec it was trained from."),
    ] = None,
    train: Annotated[bool, typer.Option(help="Train an untrained spec first; nothing is saved.")] = True,
    theme: Theme = "light",
    force: Force = False,
) -> Result:
    """Write one offline HTML page: what the model does, how good it is, and the evidence."""
    from netspec.analysis.reporting.report import report
    from netspec.formats import load

    net, out = call.load(spec, data), out or call.result_path(spec, ".html")
    with training_bar() as progress:
        hand = load(since) if since else None
        made = report(net, out, hand=hand, by=by, train=train, theme=theme, force=force, progress=progress)
    is_fresh = made.network is not net
    lines = [*["Trained it for the report; `netspec train` saves those numbers."] * is_fresh, f"Wrote {out}."]
    status = FAILED if made.fit and made.fit.stop == "diverged" else DONE
    result = Result({"file": out, "trained": is_fresh, **made.metrics}, lines, made.problems, status)
    if is_fresh:
        return with_verdicts(result, made.checks, call.result_path(spec, TRAINED))
    return with_verdicts(result, made.checks, spec, call.overlay_words)
