import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.cases import case_warnings, parse_case
from netspec.cli.options import CaseValues, DataPath, SpecPath, out_option
from netspec.cli.results import Result
from netspec.errors import DataError, NetspecError, Problem
from netspec.files import refuse_input

if TYPE_CHECKING:
    from netspec.network import Network
    from netspec.network.predictor import Columns


@command("run")
def run(
    call: Call,
    spec: SpecPath,
    case: CaseValues = None,
    data: DataPath = None,
    out: Annotated[Path | None, out_option("csv, tsv or parquet.")] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Copy this column, such as an id, to the output. Repeatable."),
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Draw a softmax's class at random.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="For --sample.")] = 0,
) -> Result:
    """Run one case, showing every node; or predict every row of a table."""
    from netspec.analysis.checking.lints import lint_overlays

    if case and data:
        raise NetspecError(Problem("give either one case or --data FILE, not both"))
    if out and not data:
        raise NetspecError(Problem("-o writes the predictions for a table", "add --data FILE"))
    if keep and not data:
        raise NetspecError(Problem("--keep copies a column of a table", "add --data FILE"))
    call.mention_trained(spec)
    net, draws = call.load(spec), seed if sample else None
    if data is None:
        result = _one_case(net, parse_case(case, net), draws)
    elif out is None and call.as_json:
        result = Result({"predictions": net.predict(data, keep=keep or (), sample=draws)})
    else:
        result = _table(net, data, out, keep or [], draws)
    return replace(result, problems=[*lint_overlays(net), *result.problems])


def _table(net: "Network", data: Path, out: Path | None, keep: list[str], draws: int | None) -> Result:
    from netspec.data.tables import write_table

    rows = 0

    def counted() -> Iterator["Columns"]:
        nonlocal rows
        for chunk in net.predict_chunks(data, keep=keep, sample=draws):
            rows += len(next(iter(chunk.values())))
            yield chunk

    if out is not None:
        refuse_input(out, [data, *net.source.named_files()])
    write_table(counted(), out or sys.stdout.buffer)
    return Result({"file": out, "rows": rows}, [f"Wrote {text.count(rows, 'row')} to {out}."] if out else [])


def _one_case(net: "Network", case: dict[str, str], sample: int | None) -> Result:
    try:
        answer = net.answer(case, sample=sample)
    except DataError as error:
        if case:
            raise
        raise DataError(
            replace(error.problems[0], hint="write NAME=VALUE, or give a table with --data")
        ) from None
    one_hot = {
        net.graph.names[f]
        for field in net.encoding.fields
        if field.words and not field.numbers
        for f in field.features
    }
    rows = [
        [name, answer.words.get(name, ""), v] for name, v in answer.values.items() if v or name not in one_hot
    ]
    classes = [[name, value, ""] for name, value in answer.outputs.items() if isinstance(value, str)]
    return Result(answer._asdict(), text.table([*rows, *classes], left=2), list(case_warnings(case, net)))
