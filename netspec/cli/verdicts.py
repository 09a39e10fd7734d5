"""The verdicts of `[[checks]]`, as commands print them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from netspec.cli.results import FAILED, Result
from netspec.errors import quoted

if TYPE_CHECKING:
    from netspec.analysis.checking.verdict import Verdict


def with_verdicts(
    result: Result, verdicts: Sequence["Verdict"], spec: Path, opened_with: Sequence[str] = ()
) -> Result:
    """`spec` is the file on which `netspec run` shows a failure."""

    def lines() -> Iterator[str]:
        yield from result.lines
        for verdict in verdicts:
            yield f"Check {quoted(verdict.name)} {'is ' * (verdict.status == 'proved')}{verdict}."
            yield from (f"    {line}" for line in verdict.commands(spec, opened_with))

    checks = [{**verdict.as_json(), "commands": verdict.commands(spec, opened_with)} for verdict in verdicts]
    status = FAILED if any(verdict.failed for verdict in verdicts) else result.status
    return replace(result, json={**result.json, "checks": checks}, lines=lines(), status=status)
