"""What all commands share: the options, how a spec is opened, and how results and errors come out."""

import functools
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netspec.errors import NetspecError, Problem, quoted
from netspec.version import __version__

if TYPE_CHECKING:
    from netspec.network import Network

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="The spec file.", show_default=False)]
CaseValues = Annotated[list[str] | None, typer.Argument(metavar="[IN=VALUE]...", help="One case.")]
DataPath = Annotated[Path | None, typer.Option("--data", metavar="FILE", help="A table of rows.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that would otherwise be kept.")]

_SHARED = {
    "variant": (
        Annotated[str | None, typer.Option(metavar="NAME", help="Lay [variants.NAME] over the spec.")],
        None,
    ),
    "changes": (
        Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one key.")],
        None,
    ),
    "as_json": (Annotated[bool, typer.Option("--json", help="Print one JSON document.")], False),
}


@dataclass(frozen=True)
class Call:
    """The options that every command takes."""

    variant: str | None
    changes: list[str] | None
    as_json: bool

    def load(self, path: Path, data: Path | None = None) -> "Network":
        """A spec, or any file that `convert` reads. `data` takes the place of the spec's own data file."""
        from netspec.formats import load
        from netspec.rows import with_data_file

        net = load(path, variant=self.variant, set=self.changes or ())
        return net if data is None else net.overlay(tables=with_data_file(net.source, net.encoding, data))

    def result_path(self, spec: Path, suffix: str) -> Path:
        """STEM[.VARIANT] and a suffix, beside the spec."""
        variant = "" if self.variant is None else "." + self.variant.replace("/", "_").replace("\\", "_")
        return spec.with_name(f"{spec.stem}{variant}{suffix}")


@dataclass(frozen=True)
class Result:
    """`json` or `lines` go to stdout. `problems` go to stderr, and into the JSON."""

    json: dict[str, Any]
    lines: Iterable[str] = ()
    problems: Sequence[Problem] = field(default_factory=list)
    status: int = DONE


def command(name: str) -> Callable[[Callable[..., Result]], None]:
    """Register a function whose first parameter is the `Call`; the rest are its own arguments."""

    def register(function: Callable[..., Result]) -> None:
        @functools.wraps(function)
        def run(**arguments: Any) -> None:
            call = Call(**{key: arguments.pop(key) for key in _SHARED})
            try:
                result = function(call, **arguments)
            except NetspecError as error:
                say(str(error))
                result = Result({"problems": error.problems}, status=BAD_INPUT)
            except KeyboardInterrupt:
                say("Interrupted.")
                result = Result({"stop": "interrupted"}, status=INTERRUPTED)
            except BrokenPipeError:
                result = Result({})
            _print(result, call.as_json)
            raise typer.Exit(result.status)

        shared = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=note, default=default)
            for key, (note, default) in _SHARED.items()
        ]
        parameters = [*list(inspect.signature(function).parameters.values())[1:], *shared]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name)(run)

    return register


def say(text: str) -> None:
    """For the person, not for a pipe."""
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _print(result: Result, as_json: bool) -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if as_json:
            print(
                json.dumps(_jsonable({"problems": result.problems, **result.json}), indent=2, allow_nan=False)
            )
        else:
            sys.stdout.writelines(printable(line) + "\n" for line in result.lines)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    for problem in result.problems:
        say(str(problem))


def _jsonable(value: Any) -> Any:
    if isinstance(value, Problem):
        return value.as_json()
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return _jsonable(value.tolist())
    return None if isinstance(value, float) and not isfinite(value) else value


def parse_case(values: Sequence[str] | None, net: "Network") -> dict[str, str]:
    """`IN=VALUE` pairs. A name may hold `=` itself, so the split falls after a name that the network knows."""
    known, case = {*net.graph.roster.spans, *net.encoding.input_columns}, {}
    for pair in values or ():
        cuts = [at for at, character in enumerate(pair) if character == "="]
        if not cuts:
            raise NetspecError(
                Problem(f"cannot read {quoted(pair)}", "write NAME=VALUE; a file goes after --data")
            )
        cut = next((at for at in reversed(cuts) if pair[:at] in known), cuts[0])
        if pair[:cut] in case:
            raise NetspecError(Problem(f"{quoted(pair[:cut])} is given twice", "give it once"))
        case[pair[:cut]] = pair[cut + 1 :]
    return case


def _version(wanted: bool) -> None:
    if wanted:
        print(f"netspec {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Write a network as a text file; check it, draw it, train it and explain it."""
