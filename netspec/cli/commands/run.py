from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.cases import case_warnings, parse_case, parse_holds
from netspec.cli.options import CaseValues, DataPath, Hold, SpecPath, out_option
from netspec.cli.results import Result
from netspec.errors import DataError, NetspecError, Problem

if TYPE_CHECKING:
    from netspec.network import Network
    from netspec.training.uncertainty import Uncertainty


@command("run")
def run(
    call: Call,
    spec: SpecPath,
    case: CaseValues = None,
    data: DataPath = None,
    hold: Hold = None,
    out: Annotated[Path | None, out_option("csv, tsv or parquet.")] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Copy this column, such as an id, to the output. Repeatable."),
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Draw a softmax's class at random.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="For --sample.")] = 0,
    reasons: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Add the N inputs that move each row's answer most."),
    ] = None,
    output: Annotated[
        str | None, typer.Option(metavar="NODE", help="For --reasons: the output or class to explain.")
    ] = None,
    flag_range: Annotated[
        bool, typer.Option("--flag-range", help="Name each row's inputs that are outside their range.")
    ] = False,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Leave a bad row blank, with its cause, and go on.")
    ] = False,
    interval: Annotated[
        bool, typer.Option("--interval", help="Add the 95% confidence interval of each answer.")
    ] = False,
) -> Result:
    """Run one case, showing every node; or predict every row of a table."""
    from netspec.analysis.checking.lints import lint_overlays

    if case and data:
        raise NetspecError(Problem("give either one case or --data FILE, not both"))
    if out and not data:
        raise NetspecError(Problem("-o writes the predictions for a table", "add --data FILE"))
    if keep and not data:
        raise NetspecError(Problem("--keep copies a column of a table", "add --data FILE"))
    if (reasons or flag_range or keep_going) and not data:
        message = "--reasons, --flag-range and --keep-going are about the rows of a table"
        raise NetspecError(Problem(message, "add --data FILE; for one case's reasons, use netspec explain"))
    if output and not reasons:
        raise NetspecError(Problem("--output says what the reasons are for", "add --reasons N"))
    if reasons and sample:
        raise NetspecError(Problem("a class that is drawn at random has no reasons", "leave out --sample"))
    if hold and interval:
        raise NetspecError(Problem("intervals are of the network as it was trained", "leave out --hold"))
    call.mention_trained(spec)
    net, draws = call.load(spec).holding(parse_holds(hold)), seed if sample else None
    found = net.uncertainty() if interval else None
    if found:
        found.require_predictions()
    if data is None:
        result = _one_case(net, parse_case(case, net), draws, found)
    else:
        from netspec.cli.scoring import Scoring

        scoring = Scoring(net, keep or (), draws, reasons, output, flag_range, keep_going, found)
        result = scoring.as_json(data) if out is None and call.as_json else scoring.written(data, out)
    notes = [Problem.warning("intervals", note, "") for note in found.notes] if found else []
    return replace(result, problems=[*lint_overlays(net), *result.problems, *notes])


def _one_case(
    net: "Network", case: dict[str, str], sample: int | None, found: "Uncertainty | None"
) -> Result:
    try:
        answer = net.answer(case, sample=sample)
    except DataError as error:
        if case or not net.graph.plan.inputs:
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
    document, lines = answer._asdict(), list(text.table([*rows, *classes], left=2))
    if found:
        ends = {name: [each.low[0], each.high[0]] for name, each in found.at(net.case(case)[:, None]).items()}
        document["intervals"] = ends
        lines += ["", *text.table([["", "95% from", "to"], *([name, *pair] for name, pair in ends.items())])]
    return Result(document, lines, list(case_warnings(case, net)))
