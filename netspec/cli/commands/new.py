from pathlib import Path
from typing import Annotated

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import Force
from netspec.cli.results import Result


@command("new")
def new(
    call: Call,
    out: Annotated[
        Path | None, typer.Argument(metavar="OUT.toml", help="Default: named after the example or table.")
    ] = None,
    example: Annotated[str | None, typer.Option(metavar="NAME", help="Copy an example.")] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A table of rows. A second, such as labels, is joined to it by name."
        ),
    ] = None,
    edges: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Wiring: a table of edges, GMT, SIF, OBO or GAF. May be repeated."),
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column to predict.")] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Names, for a file with no header.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table's code page, such as cp1250.")
    ] = None,
    classes: Annotated[bool, typer.Option("--classes", help="The target's numbers name classes.")] = False,
    additive: Annotated[bool, typer.Option("--additive", help="No hidden nodes for interactions.")] = False,
    force: Force = False,
) -> Result:
    """Start a spec from an example or a table; alone, list the examples."""
    from netspec.scaffold import examples, starter

    if not (out or example or data or edges or target):
        titles = examples.titles()
        lines = ["Examples, for netspec new --example NAME:", *text.table(list(titles.items()), left=2)]
        return Result({"examples": list(titles)}, lines)
    made = starter.new(
        out,
        example=example,
        data=data,
        edges=edges or (),
        target=target,
        columns=[name.strip() for name in columns.split(",")] if columns else None,
        sheet=sheet,
        encoding=encoding,
        classes=classes,
        additive=additive,
        variant=call.variant,
        set=call.changes or (),
        force=force,
    )
    step = text.next_step("train" if made.has_data else "check", made.path)
    lines = [f"Wrote {', '.join(map(str, made.files))}.", *made.notes, step]
    return Result({"file": made.path, "files": made.files, "notes": made.notes}, lines)
