"""What the experiments' commands share, and their results as text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from netspec.cli import text

if TYPE_CHECKING:
    from netspec.analysis.suggest import Suggestions


def suggestion_lines(result: "Suggestions") -> Iterator[str]:
    if not result.candidates:
        yield "No edge can be added without making a cycle."
        return
    yield f"Screened {text.count(result.candidates, 'absent edge')} on {text.count(result.rows, 'training row')}."
    if not result.edges:
        yield "None of them lowers the training objective."
        return
    rows = [
        [f"{e.source} -> {e.target}", f"{e.gain:.1%}", e.weight, f"{e.z:.1f}", "yes" if e.clear else "no"]
        for e in result.edges
    ]
    yield from ("", *text.table([["add", "J falls by", "weight", "z", "beyond chance"], *rows]), "")
    yield "Each was added alone, and trained. Check one on held-out rows with netspec compare."
