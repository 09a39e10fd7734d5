"""Other tools' networks in, and portable forms out. A file's extension names its format."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netspec.errors import SpecError, quoted
from netspec.files import file_error, refuse_existing, refuse_input, write_bytes

if TYPE_CHECKING:
    from netspec.network import Network, StrPath
    from netspec.spec.source import Changes
    from netspec.training.fit import Fit

_TABLES = (".csv", ".tsv", ".parquet")
LEARN_FROM_IT = "to learn from its rows, start a spec: netspec new --data FILE --target COLUMN"

READERS = {
    ".graphml": "graphs.files.read_graphml",
    ".gexf": "graphs.files.read_gexf",
    ".gml": "graphs.files.read_gml",
    ".json": "graphs.files.read_json",
    ".dot": "graphs.files.read_dot",
    ".gv": "graphs.files.read_dot",
    ".net": "simulators.read_net",
    **dict.fromkeys(_TABLES, "graphs.files.read_tables"),
}
"""Functions from a path to a `Draft`. They are imported when used, as some need an extra."""

WRITERS = {
    ".graphml": "graphs.files.to_graphml",
    ".json": "graphs.files.to_json",
    ".dot": "graphs.files.to_dot",
    ".gv": "graphs.files.to_dot",
    **dict.fromkeys(_TABLES, "graphs.files.to_tables"),
    ".onnx": "onnx_model.to_onnx",
    ".py": "source_code.to_python",
    ".js": "source_code.to_javascript",
    ".mjs": "source_code.to_javascript",
    ".html": "page.to_page",
    ".txt": "formulas.to_text",
    ".tex": "formulas.to_latex",
    ".xlsx": "workbook.to_xlsx",
}
"""Functions from a network, and any options, to text, bytes, or tables by the endings of their files' stems."""


@dataclass(frozen=True)
class Conversion:
    network: "Network"
    files: list[Path]
    notes: list[str]
    """What the user should know of how the source was read."""


def is_spec(path: Path) -> bool:
    """A spec may be called anything, so only the endings of other formats count."""
    return path.suffix.lower() not in READERS.keys() | WRITERS.keys() - {".txt"}


def load(path: "StrPath", *, variant: str | None = None, set: "Changes" = ()) -> "Network":
    """Load a network from a spec, or from a file in any format that `convert` reads.

    Parameters
    ----------
    path : str or path
        The file. Its extension names the format.
    variant : str, optional
        The name of a ``[variants.NAME]`` table to lay over the spec.
    set : mapping or sequence of str, optional
        Keys to change, as ``{"train.decay": 0.1}`` or ``["train.decay=0.1"]``.

    Returns
    -------
    Network
        The network, with the weights that the file holds.

    Examples
    --------
    >>> net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": {"from": {"x": 2}}}, "outputs": "y"})
    >>> _ = netspec.convert(net, "net.graphml")
    >>> netspec.formats.load("net.graphml").to_networkx()["x"]["y"]["weight"]
    2.0
    """
    return _read(Path(path), variant, set)[0]


def convert(
    source: "Network | Fit[Network] | StrPath",
    target: "StrPath",
    *,
    variant: str | None = None,
    set: "Changes" = (),
    force: bool = False,
    **options: Any,
) -> Conversion:
    """Write a network in the format that the extension of `target` names.

    Parameters
    ----------
    source : Network, Fit, str or path
        The network, or a file in any format that can be read.
    target : str or path
        The file to write: a spec (.toml), a graph (.graphml, .json, .dot, .gv), tables (.csv, .tsv, .parquet),
        a program (.onnx, .py, .js, .mjs, .html, .xlsx) or formulas (.txt, .tex).
    variant : str, optional
        The name of a ``[variants.NAME]`` table to lay over the spec.
    set : mapping or sequence of str, optional
        Keys to change, as ``{"train.decay": 0.1}`` or ``["train.decay=0.1"]``.
    force : bool, default False
        Replace a file that exists. A file that the network was read from is never replaced.
    **options
        For formulas only: `symbols` and `derivatives`, as in `netspec.formats.formulas.formulas`, and `digits`,
        the significant digits to round to.

    Returns
    -------
    Conversion
        The `network`, the `files` written, and `notes` on how the source was read.

    Examples
    --------
    >>> _ = netspec.new("car.toml", example="car")
    >>> [file.name for file in netspec.convert("car.toml", "car.graphml").files]
    ['car.graphml']
    """
    from netspec.training.fit import Fit

    path, suffix = Path(target), Path(target).suffix.lower()
    write = None if suffix == ".toml" else _function(WRITERS, path, "write")
    for option in options.keys() - (list(inspect.signature(write).parameters)[1:] if write else ()):
        hint = "symbols, derivatives and digits are for formulas, in .txt or .tex"
        raise file_error(path, f"{suffix} takes no option {quoted(option)}", hint)
    if isinstance(source, str | os.PathLike):
        net, notes = _read(Path(source), variant, set)
    else:
        net, notes = source.network if isinstance(source, Fit) else source, []
        net = net.overlay(set, variant=variant) if set or variant is not None else net
    refuse_input(path, net.source.named_files())
    if write is None:
        net.save(path, force=force)
        return Conversion(net, [path], notes)
    content = write(net, **options)
    parts = content if isinstance(content, dict) else {"": content}
    files = {path.with_stem(path.stem + ending): part for ending, part in parts.items()}
    for file in files:
        refuse_input(file, net.source.named_files())
        if not force:
            refuse_existing(file)
    for file, part in files.items():
        _write(file, part)
    return Conversion(net, list(files), notes)


def _write(path: Path, content: Any) -> None:
    if isinstance(content, dict):
        from netspec.data.tables import write_table

        write_table([content], path)
    else:
        write_bytes(path, content.encode() if isinstance(content, str) else content)


def _read(path: Path, variant: str | None, changes: "Changes") -> tuple["Network", list[str]]:
    from netspec.formats.draft import in_file
    from netspec.network import loading

    if is_spec(path):
        return loading.load(path, variant=variant, set=changes), []
    try:
        draft = _function(READERS, path, "read")(path)
    except SpecError as error:
        raise in_file(error, str(path)) from None
    draft = replace(draft, files=(path.resolve(), *draft.files))
    return draft.network(str(path), variant, changes), list(draft.notes)


def _function(table: dict[str, str], path: Path, verb: str) -> Callable[..., Any]:
    suffix = path.suffix.lower()
    if suffix not in table:
        hint = f"the name must end in one of .toml, {', '.join(table)}"
        if verb == "read" and suffix == ".xlsx":
            hint = LEARN_FROM_IT
        message = f"netspec cannot {verb} a network as {quoted(suffix)}" if suffix else "has no extension"
        raise file_error(path, message, hint)
    module, _, name = table[suffix].rpartition(".")
    try:
        function: Callable[..., Any] = getattr(import_module(f"{__name__}.{module}"), name)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        message = f"{suffix} needs the package {package}, which is not installed"
        raise file_error(path, message, f"pip install {package}") from None
    return function
