"""How a function becomes a command, and how it opens a spec."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netspec.cli.results import BAD_INPUT, INTERRUPTED, Result, say, show
from netspec.cli.usage_errors import Commands, refuse_extra
from netspec.errors import NetspecError, Problem
from netspec.files import TRAINED, TRAINED_NAME, result_path
from netspec.optim.checkpoint import keeping_checkpoints
from netspec.version import __version__

if TYPE_CHECKING:
    from netspec.network import Network

app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_SHARED = {
    "variant": (
        Annotated[str | None, typer.Option(metavar="NAME", help="Apply [variants.NAME] to the spec.")],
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
    remarks: list[str] = field(default_factory=list)
    """Said last, however the command ends."""

    def load(self, path: Path, data: Path | None = None) -> "Network":
        """A spec, or any file that `convert` reads. `data` takes the place of the spec's own data file."""
        from netspec.formats import load
        from netspec.model.rows import with_data_file

        net = load(path, variant=self.variant, set=self.changes or ())
        return net if data is None else net.overlay(tables=with_data_file(net.source, net.encoding, data))

    def mention_trained(self, spec: Path) -> None:
        """Training leaves a spec as it was, so it is easy to go on using the wrong one."""
        if os.path.isfile(trained := self.result_path(spec, TRAINED)):  # noqa: PTH113
            numbers = "newer" if TRAINED_NAME.fullmatch(spec.name) else "trained"
            self.remarks.append(f"Note: {spec} is read as written; its {numbers} numbers are in {trained}.")

    @property
    def overlay_words(self) -> list[str]:
        """What another command needs to open a spec as this call does."""
        variant = [] if self.variant is None else ["--variant", self.variant]
        return [*variant, *(word for change in self.changes or () for word in ("--set", change))]

    def result_path(self, spec: Path, suffix: str) -> Path:
        return result_path(spec, self.variant, suffix)


def command(name: str) -> Callable[[Callable[..., Result]], None]:
    """Register a function whose first parameter is the `Call`; the rest are its own arguments."""

    def register(function: Callable[..., Result]) -> None:
        @functools.wraps(function)
        def run(context: typer.Context, **arguments: Any) -> None:
            call = Call(**{key: arguments.pop(key) for key in _SHARED})
            try:
                refuse_extra(context)
                with keeping_checkpoints():
                    result = function(call, **arguments)
            except NetspecError as error:
                say(str(error))
                result = Result({"problems": error.problems}, status=BAD_INPUT)
            except MemoryError as error:
                cause = f"there is not enough memory{f': {error}' if str(error) else ''}"
                problem = Problem(cause, "use fewer rows, nodes, restarts or workers", kind="out of memory")
                result = Result({}, problems=[problem], status=BAD_INPUT)
            except KeyboardInterrupt:
                say("Interrupted.")
                result = Result({"stop": "interrupted"}, status=INTERRUPTED)
            except BrokenPipeError:
                result = Result({})
            show(result, call.as_json)
            for remark in call.remarks:
                say(remark)
            raise typer.Exit(result.status)

        shared = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=note, default=default)
            for key, (note, default) in _SHARED.items()
        ]
        context = inspect.Parameter(
            "context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context
        )
        parameters = [context, *list(inspect.signature(function).parameters.values())[1:], *shared]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, short_help=function.__doc__, context_settings={"allow_extra_args": True})(run)

    return register


def _version(wanted: bool) -> None:
    if wanted:
        print(f"netspec {__version__}")
        raise typer.Exit


@app.callback(epilog="To begin: netspec new --example car, or netspec new --data FILE --target COLUMN")
def _main(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Write a network as a text file; check it, draw it, train it and explain it."""
