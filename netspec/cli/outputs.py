"""Where a command may write its pictures and tables. It asks before the work, so that none is lost to a slip."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from netspec.errors import NetspecError, Place, Problem, listed

if TYPE_CHECKING:
    from netspec.network import Network

PLOTS = (".svg", ".png", ".pdf")
DIAGRAMS = (*PLOTS, ".dot")


def check_output(
    path: Path, suffixes: Sequence[str], *nets: "Network", read: Iterable[Path | None] = ()
) -> Path:
    """`read` are any inputs that the networks do not name."""
    from netspec.saving import refuse_input

    try:
        refuse_input(
            path, [*(file for net in nets for file in net.source.named_files()), *filter(None, read)]
        )
    except NetspecError as error:
        raise NetspecError(replace(error.problems[0], hint="choose another path")) from None
    if path.suffix.lower() not in suffixes:
        message = "is not a kind of file that can be written here"
        hint = f"the name must end in one of {listed(suffixes)}"
        raise NetspecError(Problem(message, hint, place=Place(str(path))))
    return path


def usual_picture(path: Path, option: str = "-o") -> Path:
    """A name that the user did not choose may replace only an earlier picture."""
    from renderer.svg import is_rendered

    try:
        with path.open("rb") as file:
            start = file.read(2000)
    except OSError:
        return path
    if start and not is_rendered(start):
        message = "exists, and netspec did not draw it, so it is not replaced"
        hint = f"name a file with {option}; that one is replaced"
        raise NetspecError(Problem(message, hint, place=Place(str(path))))
    return path
