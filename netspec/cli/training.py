"""The progress bar of one fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from netspec.cli.progress import progress_bar

if TYPE_CHECKING:
    from netspec.training.stages import Progress


@contextmanager
def training_bar() -> Iterator[Callable[["Progress"], None]]:
    with progress_bar("Training") as show:

        def progress(at: "Progress") -> None:
            stage = f"stage {at.stage + 1}/{at.stages}, " if at.stages > 1 else ""
            remark = f"{stage}start {at.start + 1}/{at.starts}, epoch {at.epoch:,}, J = {at.objective:.4g}"
            show(at.stage + (at.start + at.epoch / max(at.epochs, 1)) / at.starts, at.stages, remark)

        yield progress
