from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import DataPath
from netspec.cli.results import Result
from netspec.files import TRAINED

if TYPE_CHECKING:
    from netspec.analysis.changes import Change, Push
    from netspec.analysis.diff import Difference

_LEAST_OF_A_RULE = 5


@command("diff")
def diff(
    call: Call,
    a: Annotated[Path, typer.Argument(metavar="A", help="A spec; --variant and --set apply to this one.")],
    b: Annotated[Path | None, typer.Argument(metavar="[B]", help="Default: A's trained spec.")] = None,
    data: DataPath = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many changes to list.")] = 40,
    members: Annotated[bool, typer.Option("--members", help="List a group's members one by one.")] = False,
) -> Result:
    """List the changes between two specs, and name the bounds that the data pushes against."""
    from netspec.analysis.diff import diff
    from netspec.formats import load

    b = b or call.result_path(a, TRAINED)
    result = diff(call.load(a), load(b), data, members=members)
    return Result(result.as_json(), _lines(result, str(a), str(b), top), result.problems)


def _named(number: "Change | Push", labels: dict[str, str]) -> str:
    if number.kind == "parameter":
        return f"parameter {number.target}"
    target = labels.get(number.target, number.target)
    if number.source:
        kind = "" if number.kind == "weight" else f" ({number.kind})"
        return f"{labels.get(number.source, number.source)} -> {target}{kind}"
    return f"{number.kind} of {target}"


def _remark(change: "Change") -> str:
    status = "" if change.status == "changed" else change.status
    return status if change.numbers == 1 else f"{change.numbers:,} {status or 'changed'}"


def _numbers(change: "Change") -> list[str]:
    from netspec.analysis.legible import legible

    return ["-" if isnan(value) else legible(value, change.b - change.a) for value in (change.a, change.b)]


def _lines(result: "Difference", a: str, b: str, top: int) -> Iterator[str]:
    yield f"{text.count(result.changed, 'number')} changed, and {result.unchanged:,} did not."
    for name, change in list(result.nodes.items())[:top]:
        yield f"Node {result.labels.get(name, name)}: {change}."
    if len(result.nodes) > top:
        yield f"... and {len(result.nodes) - top:,} more nodes"
    for rule in result.rules[:top]:
        shown = rule.notable(max(top // len(result.rules), _LEAST_OF_A_RULE))
        yield from ("", f"{rule.words}:", *(f"  {revision.words}" for revision in shown))
        if rest := len(rule.revisions) - len(shown):
            yield (
                f"  ... and {text.count(rest, 'smaller change')}"
                if shown
                else f"  {text.count(rest, 'small change')}"
            )
    if len(result.rules) > top:
        yield f"... and {len(result.rules) - top:,} more rules"
    if result.curves:
        yield from ("", *(f"{curve.words}." for curve in result.curves[:top]))
    if len(result.curves) > top:
        yield f"... and {len(result.curves) - top:,} more curves"
    if result.changes:
        rows = [
            [_named(change, result.labels), _remark(change), *_numbers(change)] for change in result.changes
        ]
        yield from ("", *text.top_rows(["", "", a, b], rows, top, left=2))
        if any(change.numbers > 1 for change in result.changes[:top]):
            yield "A row for several numbers gives their root mean square; --members lists each."
    if result.pushes:
        rows = [
            [_named(push, result.labels), push.bound, text.number(push.slope)] for push in result.pushes[:top]
        ]
        yield from ("", *text.table([["the data pushes against", "bound", "slope"], *rows], left=2))
    elif result.pushes is not None:
        yield from ("", "The data pushes against no bound or sign.")
