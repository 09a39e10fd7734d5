from pathlib import Path
from typing import Annotated

import typer

from netspec.cli.app import Call, command
from netspec.cli.cases import parse_case, parse_holds
from netspec.cli.options import CaseValues, DataPath, Hold, SpecPath, Theme, out_option
from netspec.cli.outputs import DIAGRAMS, check_default_picture, check_output, write_picture
from netspec.cli.results import Result
from netspec.errors import NetspecError, Problem


@command("draw")
def draw(
    call: Call,
    spec: SpecPath,
    case: CaseValues = None,
    out: Annotated[Path | None, out_option("svg, png, pdf or dot.")] = None,
    view: Annotated[str | None, typer.Option(help="structure, weights, case, change or importance.")] = None,
    since: Annotated[
        Path | None, typer.Option(metavar="SPEC", help="Show the change from this spec. Default: STEM.toml.")
    ] = None,
    data: DataPath = None,
    hold: Hold = None,
    around: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="Draw only near this node.")
    ] = None,
    depth: Annotated[int, typer.Option(min=0, help="How many edges --around reaches.")] = 1,
    through: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="Draw only the paths through this node.")
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Draw the N strongest edges.")] = None,
    fold: Annotated[bool | None, typer.Option(help="Fold groups into boxes. Default: by size.")] = None,
    theme: Theme = "light",
    legend: Annotated[bool, typer.Option(help="Explain the line styles.")] = True,
) -> Result:
    """Draw the network; with a case, show its values flowing through."""
    from netspec.analysis.lineage import origin
    from netspec.formats import load

    net, out = call.load(spec), out or check_default_picture(call.result_path(spec, ".svg"))
    options = {
        "around": around or None,
        "through": through or (),
        "depth": depth,
        "top": top,
        "fold": fold,
        "theme": theme,
        "legend": legend,
    }
    earlier = load(since) if since else origin(net) if view == "change" else None
    if view == "change" and earlier is None:
        if call.variant is None and not call.changes:
            hint = "draw STEM.trained.toml with STEM.toml beside it, or name the earlier spec with --since"
            raise NetspecError(Problem("there is no earlier spec to show the change from", hint))
        earlier = load(spec)
    if hold and view == "importance":
        raise NetspecError(Problem("importance is of the network as it is written", "leave out --hold"))
    if data and view != "importance":
        raise NetspecError(Problem("only the importance view reads rows", "add --view importance"))
    check_output(out, DIAGRAMS, net, read=[data, since])
    if view == "importance":
        from netspec.analysis.explaining.importance import importance, importance_diagram, typical_inputs

        if case:
            raise NetspecError(
                Problem("importance is over many rows", "for one case, use netspec explain -o")
            )
        raw, rows_used = typical_inputs(net, data)
        diagram = importance_diagram(net, importance(net, raw), rows_used, **options)
    else:
        diagram = net.diagram(
            parse_case(case, net),
            since=earlier,
            hold=parse_holds(hold),
            **options,
            **({"view": view} if view else {}),
        )
    write_picture(diagram, out)
    return Result({"file": out, "notes": diagram.notes}, [f"Wrote {out}.", *diagram.notes])
