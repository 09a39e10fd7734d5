from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netspec.cli.app import Call, command
from netspec.cli.cases import parse_case
from netspec.cli.options import DataPath, SpecPath, Theme, out_option
from netspec.cli.outputs import PLOTS, check_default_picture, check_output, write_picture
from netspec.cli.progress import training_bar
from netspec.cli.results import Result
from netspec.errors import NetspecError, Problem, quoted, suggest

if TYPE_CHECKING:
    from netspec.network import Network
    from netspec.training.fit import Fit

# How many inputs each kind takes, and its own options.
_KINDS = {
    "learning": (0, []),
    "predicted": (0, ["--output"]),
    "residuals": (1, ["--output"]),
    "confusion": (0, ["--output"]),
    "roc": (0, ["--output"]),
    "precision-recall": (0, ["--output"]),
    "calibration": (0, ["--output"]),
    "effects": (12, ["--output"]),
    "importance": (0, []),
    "response": (2, ["--at", "--node", "--bands"]),
}


@command("plot")
def plot(
    call: Call,
    spec: SpecPath,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help=f"{', '.join(_KINDS)}.", show_default=False)
    ] = "",
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[IN[=LOW:HIGH]]...", help="For response, residuals and effects."),
    ] = None,
    data: DataPath = None,
    out: Annotated[Path | None, out_option("svg, png or pdf.")] = None,
    output: Annotated[str | None, typer.Option(metavar="NODE", help="Default: the first output.")] = None,
    at: Annotated[list[str] | None, typer.Option(metavar="IN=VALUE", help="Hold another input here.")] = None,
    node: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Show only these responses.")] = None,
    bands: Annotated[bool, typer.Option("--bands", help="Shade a response's 95% confidence band.")] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading.")] = None,
    theme: Theme = "light",
) -> Result:
    """Plot how a network learns, how well it fits, what each input adds, or how its nodes respond."""
    if kind not in _KINDS and str(spec) in _KINDS:
        raise NetspecError(Problem("the spec comes first", f"netspec plot {kind or 'SPEC'} {spec}"))
    if not kind:
        raise NetspecError(Problem("name the kind of plot after the spec", suggest(kind, _KINDS)))
    if kind not in _KINDS:
        raise NetspecError(Problem(f"there is no plot {quoted(kind)}", suggest(kind, _KINDS)))
    most, own = _KINDS[kind]
    if len(inputs := inputs or []) > most:
        limit = {0: "no input", 1: "at most one input", 2: "at most two inputs"}.get(
            most, f"at most {most} inputs"
        )
        raise NetspecError(Problem(f"the {kind} plot takes {limit}", f"leave out {quoted(inputs[-1])}"))
    for option, value in {"--output": output, "--at": at, "--node": node, "--bands": bands}.items():
        if value and option not in own:
            raise NetspecError(Problem(f"the {kind} plot makes no use of {option}", "leave it out"))

    from netspec.analysis import lineage, plots

    net, out = call.load(spec), out or check_default_picture(call.result_path(spec, f".{kind}.svg"))
    check_output(out, PLOTS, net, read=[data])
    look: dict[str, Any] = {"theme": theme} | ({} if title is None else {"title": title})
    notes: list[str] = []
    if kind != "learning":
        call.mention_trained(spec)
    found = net.uncertainty() if bands or kind == "effects" else None
    notes += found.notes if found else []
    if kind == "learning":
        fit = _trained_again(call, net, data)
        notes.append(f"Trained {fit.network.source.name} to record the curve; nothing was saved.")
        if lineage.is_trained(net) and not lineage.is_same(fit.network, net):
            notes.append(f"It came to other numbers than {spec} has, so this is the curve of another run.")
        made = plots.learning(fit, **look)
    elif kind == "response":
        spans = dict(_span(word, net) for word in inputs)
        over = {name: span for name, span in spans.items() if span}
        held = parse_case(at, net)
        made = plots.response(net, *spans, over=over, at=held, nodes=node, rows=data, bands=found, **look)
    elif found:
        made = plots.effects(found, *inputs, output=output, **look)
    else:
        look |= {"output": output} if output else {}
        made = getattr(plots, kind.replace("-", "_"))(net, *inputs, rows=data, **look)
    write_picture(made, out)
    return Result({"file": out, "notes": notes}, [*notes, f"Wrote {out}."])


def _span(word: str, net: "Network") -> tuple[str, tuple[float, float] | None]:
    if word in net.graph.symbols.spans or "=" not in word:
        return word, None
    name, _, ends = word.rpartition("=")
    try:
        low, high = map(float, ends.split(":"))
    except ValueError:
        hint = f"write {name}=LOW:HIGH, or hold it with --at {word}"
        raise NetspecError(Problem(f"cannot read the span in {quoted(word)}", hint)) from None
    return name, (low, high)


def _trained_again(call: Call, net: "Network", data: Path | None) -> "Fit[Network]":
    """A trained spec keeps no history, so the spec that it came from is trained."""
    from netspec.analysis import lineage
    from netspec.analysis.experiments.refitting import uninterrupted

    if lineage.is_trained(net):
        if (hand := lineage.origin(net)) is None:
            hint = "plot the spec that it was trained from"
            raise NetspecError(Problem("a trained spec keeps no learning curve", hint))
        net = hand.overlay(call.changes or (), variant=call.variant)
    with training_bar() as progress:
        return uninterrupted(net.train(data, progress=progress))
