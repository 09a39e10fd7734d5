from pathlib import Path
from typing import Annotated

import typer

from netspec.cli.app import Call, CaseValues, Result, SpecPath, command, parse_case


@command("draw")
def draw(
    call: Call,
    spec: SpecPath,
    case: CaseValues = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="svg, png, pdf or dot.")
    ] = None,
    view: Annotated[str | None, typer.Option(help="structure, weights, case or change.")] = None,
    since: Annotated[
        Path | None, typer.Option(metavar="SPEC", help="Show the change from this spec.")
    ] = None,
    around: Annotated[str | None, typer.Option(metavar="NODE", help="Draw only near this node.")] = None,
    depth: Annotated[int, typer.Option(min=0, help="How many edges --around reaches.")] = 1,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Draw the N strongest edges.")] = None,
    fold: Annotated[bool | None, typer.Option(help="Fold groups into boxes. Default: by size.")] = None,
    theme: Annotated[str, typer.Option(help="light or dark.")] = "light",
    legend: Annotated[bool, typer.Option(help="Explain the line styles.")] = True,
) -> Result:
    """Draw the network; with a case, show its values flowing through."""
    from netspec.loading import load

    net, out = call.load(spec), out or call.result_path(spec, ".svg")
    options = {"around": around, "depth": depth, "top": top, "fold": fold, "theme": theme, "legend": legend}
    earlier = load(since) if since else None
    diagram = net.draw(
        out, parse_case(case, net), since=earlier, **options, **({"view": view} if view else {})
    )
    return Result({"file": out, "notes": diagram.notes}, [f"Wrote {out}.", *diagram.notes])
