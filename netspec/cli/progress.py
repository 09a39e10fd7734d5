"""Progress bars on stderr, for a person who is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from netspec.cli.results import say

if TYPE_CHECKING:
    from netspec.analysis.workers import Running
    from netspec.optim import stages


@contextmanager
def _bar(title: str) -> Iterator[Callable[[float, float, str], None]]:
    """Yields a function of the work done, all the work, and a remark."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn(title),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, remark: bar.update(task, completed=done, total=total, description=remark)


@contextmanager
def training_bar() -> Iterator[Callable[["stages.Progress"], None]]:
    with _bar("Training") as show:

        def progress(at: "stages.Progress") -> None:
            stage = f"stage {at.stage + 1}/{at.stages}, " if at.stages > 1 else ""
            remark = f"{stage}start {at.start + 1}/{at.starts}, epoch {at.epoch:,}, J = {at.objective:.4g}"
            show(at.stage + (at.start + at.epoch / max(at.epochs, 1)) / at.starts, at.stages, remark)

        yield progress


@contextmanager
def many_fits(
    title: str, workers: int | None, scheduler: str | None, checkpoint: Path
) -> Iterator["Running"]:
    """Yields the keywords with which an experiment runs its fits."""
    with _bar(title) as show:
        try:
            yield {
                "workers": workers,
                "scheduler": scheduler,
                "checkpoint": checkpoint,
                "progress": lambda done, total: show(done, total, f"{done:,} of {total:,} fits"),
            }
        except KeyboardInterrupt:
            if checkpoint.exists():
                say(f"The finished fits are in {checkpoint}; the same command goes on from there.")
            raise
