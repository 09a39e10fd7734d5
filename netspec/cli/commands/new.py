import shlex
from pathlib import Path
from typing import Annotated

import typer

from netspec.cli.app import Call, command
from netspec.cli.options import (
    DataPath,
    Force,
)
from netspec.cli.results import Result
from netspec.errors import NetspecError, Place, Problem


@command("new")
def new(
    call: Call,
    out: Annotated[Path | None, typer.Argument(metavar="OUT.toml", help="The spec to write.")] = None,
    example: Annotated[str | None, typer.Option(metavar="NAME", help="Copy an example.")] = None,
    data: DataPath = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column to predict.")] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Names, for a file with no header.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    force: Force = False,
) -> Result:
    """Start a spec from an example or a table. With no arguments, list the examples."""
    from netspec import shipped
    from netspec.files import replacing
    from netspec.saving import refuse_unfit

    if out is None and example is None and data is None:
        names = [name for name in shipped.examples() if "/" in name]
        return Result({"examples": names}, ["Examples, for netspec new OUT.toml --example NAME:", *names])
    if out:
        refuse_unfit(out)
    notes: list[str] = []
    if out and example and not (data or target):
        contents = shipped.example_files(example, out)
    elif out and data and target and not example:
        from netspec.starter import starter_spec

        names = [name.strip() for name in columns.split(",")] if columns else []
        starter = starter_spec(data, target, folder=out.resolve().parent, columns=names or None, sheet=sheet)
        contents, notes = {out: starter.text.encode()}, list(starter.notes)
    else:
        hint = "netspec new OUT.toml --example NAME, or netspec new OUT.toml --data FILE --target COLUMN"
        raise NetspecError(Problem("new needs a file to write, and an example or a table", hint))
    if call.variant or call.changes:
        contents[out] = _overlaid(call, contents[out].decode(), out)
    if data and not any(change.startswith("train.decay") for change in call.changes or ()):
        contents[out] = _tuned(contents[out].decode(), out, notes)
    for path, content in contents.items():
        if not force and path.is_file() and path.read_bytes() != content:
            hint = "choose another folder or name, or replace it with --force"
            raise NetspecError(
                Problem("exists already, so nothing was written", hint, place=Place(str(path)))
            )
    for path, content in contents.items():
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    lines = [
        f"Wrote {', '.join(map(str, reversed(contents)))}.",
        *notes,
        f"Next: netspec {'train' if b'[data]' in contents[out] else 'check'} {shlex.quote(str(out))}",
    ]
    return Result({"file": out, "files": list(contents), "notes": notes}, lines)


def _tuned(text: str, out: Path, notes: list[str]) -> bytes:
    from netspec.analysis.experiments.tuning import choose_decay
    from netspec.loading import loads
    from netspec.spec.editing import rewrite

    net = loads(text, folder=out.resolve().parent, name=str(out))
    if (decay := choose_decay(net)) is not None:
        notes.append(f"Chose decay = {decay:g} by cross-validation within the training rows.")
        text = rewrite(text, net.source.with_settings({"decay": decay}).document)
    return text.encode()


def _overlaid(call: Call, text: str, out: Path) -> bytes:
    from netspec.spec.editing import rewrite
    from netspec.spec.source import from_text
    from netspec.spec.text import Text

    source = from_text(Text(str(out), text), out.resolve().parent).with_overlays(
        call.variant, call.changes or ()
    )
    return rewrite(text, source.validated().document).encode()
