from pathlib import Path
from typing import Annotated

import typer

from netspec.cli.app import Call, command
from netspec.cli.options import Force
from netspec.cli.results import Result

_IN = "A spec, a graph (graphml, gexf, gml, json, dot, csv), a FANN or SNNS .net, or neat-python's json."
_OUT = "toml; a graph (graphml, json, dot, csv); onnx, py, js or xlsx; a page (html); formulas (txt, tex)."


@command("convert")
def convert(
    call: Call,
    source: Annotated[Path, typer.Argument(metavar="IN", help=_IN, show_default=False)],
    target: Annotated[Path, typer.Argument(metavar="OUT", help=_OUT, show_default=False)],
    symbols: Annotated[
        bool, typer.Option("--symbols", help="Formulas: letters in place of numbers.")
    ] = False,
    derivatives: Annotated[
        bool, typer.Option("--derivatives", help="Formulas: add each partial derivative.")
    ] = False,
    digits: Annotated[
        int | None, typer.Option(min=1, max=17, metavar="N", help="Formulas: round to N digits.")
    ] = None,
    force: Force = False,
) -> Result:
    """Convert a network from one format to another, by the files' extensions."""
    from netspec import formats

    call.mention_trained(source)
    stated = {"symbols": symbols, "derivatives": derivatives, "digits": digits}
    options = {key: value for key, value in stated.items() if value}
    done = formats.convert(
        source, target, variant=call.variant, set=call.changes or (), force=force, **options
    )
    wrote = f"Wrote {' and '.join(map(str, done.files))}."
    return Result({"file": target, "files": done.files, "notes": done.notes}, [wrote, *done.notes])
