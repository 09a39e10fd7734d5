"""Where a command may write its results. Paths are checked first, so that a bad one wastes no work."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from netspec.errors import NetspecError, Problem, listed
from netspec.files import file_error, refuse_input, refuse_unsealed, sealed, write_bytes

if TYPE_CHECKING:
    from netspec.network import Network
    from renderer import Diagram
    from renderer.plots import Plot

TABLES = (".csv", ".tsv", ".parquet")
PLOTS = (".svg", ".png", ".pdf")
DIAGRAMS = (*PLOTS, ".dot")


def check_output(
    path: Path, suffixes: Sequence[str], *nets: "Network", read: Iterable[Path | None] = ()
) -> Path:
    """`read` are any inputs that the networks do not name."""
    refuse_input(path, [*(file for net in nets for file in net.source.named_files()), *filter(None, read)])
    if path.suffix.lower() not in suffixes:
        hint = f"the name must end in one of {listed(suffixes)}"
        raise file_error(path, "is not a kind of file that can be written here", hint)
    return path


def check_default_picture(path: Path) -> Path:
    """Check a default path: only an unedited picture that netspec wrote may be replaced there."""
    refuse_unsealed(path, "name a file with -o; that one is replaced")
    return path


def unused_stem(stem: Path, suffixes: Sequence[str]) -> str:
    """STEM, or else STEM-2, STEM-3, ...: the first that names no file with any of the suffixes."""
    stems = chain([str(stem)], (f"{stem}-{number}" for number in count(2)))
    return next(free for free in stems if not any(os.path.lexists(free + suffix) for suffix in suffixes))


@contextmanager
def rescuing(net: "Network", path: Path) -> Iterator[None]:
    """If the block fails, `net`, which was meant for `path`, is saved beside it, or else in a temporary folder."""
    try:
        yield
    except NetspecError as error:
        for place in _rescue_places(path):
            with suppress(NetspecError):
                net.save(place, force=True)
                saved = Problem.warning("rescued", f"the result is saved as {place} instead")
                break
        else:
            raise
        raise type(error)(*error.problems, saved) from None


def _rescue_places(path: Path) -> Iterator[Path]:
    yield Path(unused_stem(path.with_name(f"{path.stem}.rescued"), [".toml"]) + ".toml")
    with suppress(OSError):
        yield Path(tempfile.mkdtemp(prefix="netspec-")) / f"{path.stem}.toml"


def write_picture(drawing: "Diagram | Plot", path: Path) -> None:
    from netspec.model.picture import rendering

    with rendering():
        content = drawing.render(kind := path.suffix.lower().removeprefix("."))
    write_bytes(path, sealed(content) if kind == "svg" else content)
