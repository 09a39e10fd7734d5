from pathlib import Path
from typing import Annotated

import typer

from netspec.cli import experiments
from netspec.cli.app import Call, DataPath, Result, command


@command("diff")
def diff(
    call: Call,
    a: Annotated[Path, typer.Argument(metavar="A", help="A spec; --variant and --set apply to this one.")],
    b: Annotated[Path | None, typer.Argument(metavar="[B]", help="Default: A's trained spec.")] = None,
    data: DataPath = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many changes to list.")] = 40,
) -> Result:
    """Set two specs side by side, edge by edge, and name the bounds that the data pushes against."""
    from netspec.analysis.diff import diff
    from netspec.formats import load

    b = b or call.result_path(a, ".trained.toml")
    result = diff(call.load(a), load(b), data)
    return Result(
        result.as_json(), experiments.difference_lines(result, str(a), str(b), top), result.problems
    )
