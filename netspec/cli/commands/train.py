from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import DataPath, Force, SpecPath, Workers, out_option
from netspec.cli.outputs import rescuing
from netspec.cli.progress import training_bar
from netspec.cli.results import DONE, FAILED, INTERRUPTED, Result
from netspec.cli.verdicts import with_verdicts
from netspec.files import TRAINED, refuse_input


def _parameters(estimates: Mapping[str, tuple[float, float | None, str]]) -> list[str]:
    rows = [
        [name, f"{value:.6g}", "-" if error is None else f"{error:.3g}"]
        for name, (value, error, _) in estimates.items()
    ]
    notes = ["", *(note for *_, note in estimates.values())]
    return ["", *text.top_rows(["parameter", "value", "standard error"], rows, remarks=notes)] if rows else []


@command("train")
def train(
    call: Call,
    spec: SpecPath,
    data: DataPath = None,
    out: Annotated[Path | None, out_option("The trained spec.")] = None,
    start_from: Annotated[
        Path | None, typer.Option(metavar="SPEC", help="Begin with this spec's numbers.")
    ] = None,
    force: Force = False,
    workers: Workers = None,
) -> Result:
    """Train the network, and write it with its numbers filled in as STEM.trained.toml."""
    from netspec.analysis.checking.checks import run_checks, validate_checks
    from netspec.analysis.checking.lints import lint_wiring
    from netspec.formats import load
    from netspec.model.saving import destination, refuse_overwrite, refuse_unfit
    from netspec.training.stops import describe_stop

    net, out = call.load(spec, data), out or call.result_path(spec, TRAINED)
    validate_checks(net)
    start = load(start_from) if start_from else None
    if not force:
        refuse_input(out, start.source.named_files() if start else [])
        refuse_overwrite(net, out)
    refuse_unfit(out)
    with training_bar() as progress:
        checkpoint = out.with_name(f"{out.name}.checkpoint")
        fit = net.train(
            start_from=start, progress=progress, checkpoint=checkpoint, threads=workers, intervals=True
        )
    saved = force or fit.stop != "diverged"
    wanted, out = out, destination(fit.network, out)
    if saved:
        with rescuing(fit.network, out):
            fit.network.save(out, force=force)

    starts = f"; best of {len(fit.starts):,} starts" if len(fit.starts) > 1 else ""
    if fit.settings.get("keep", 1) > 1:
        starts = f"; mean of the {fit.settings['keep']:,} best of {len(fit.starts):,} starts"
    method = "Newton's method" if fit.stop == "solved" and not fit.epochs else fit.settings["optimizer"]
    how = f"{method}{starts}; {fit.seconds:.2f} s, {fit.memory / 1e6:.1f} MB of arrays"
    again = "; the same command goes on from there" * (fit.stop == "interrupted")
    lines = [
        *(["Went on from a checkpoint."] if fit.resumed else []),
        f"{describe_stop(fit.stop, fit.epochs)}{again} ({how}).",
        *([f"Left out {text.count(fit.dropped, 'row')} with an empty input."] if fit.dropped else []),
        *(line for target in fit.network.encoding.targets for line in target.describe_labels()),
        *_parameters(fit.estimates),
        *text.metrics(fit.metrics, fit.network.encoding.targets),
        "",
        *([f"Kept the earlier result in {wanted}."] if out != wanted else []),
        f"Wrote {out}." if saved else "Nothing was saved.",
    ]
    facts = {key: getattr(fit, key) for key in ("stop", "epochs", "settings", "seconds", "memory", "dropped")}
    document = {"file": out if saved else None, **facts, "train": {}, "test": {}, **fit.metrics}
    document["parameters"] = {
        name: {"value": value, "stderr": stderr, **({"note": note} if note else {})}
        for name, (value, stderr, note) in fit.estimates.items()
    }
    status = FAILED if fit.stop == "diverged" else DONE if out == wanted else INTERRUPTED
    result = Result(document, lines, [*lint_wiring(net), *fit.problems], status)
    return with_verdicts(result, run_checks(fit.network) if saved else [], out)
