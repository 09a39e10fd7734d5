"""Common usage errors, each answered with what was probably meant."""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

from typer.core import TyperGroup

from netspec.cli.outputs import DIAGRAMS
from netspec.errors import NetspecError, Problem, quoted

_KNOWN_AS = {
    "run": ("predict",),
    "convert": ("export", "import"),
    "train": ("fit",),
    "eval": ("evaluate", "score", "test"),
    "new": ("init", "create"),
    "check": ("validate", "lint"),
}


class Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        first, *rest = args
        if first not in self.commands:
            for name, synonyms in _KNOWN_AS.items():
                if first in synonyms:
                    ctx.fail(f"No such command {first!r}. Did you mean {name!r}?")
            if rest and rest[0] in self.commands and Path(first).suffix:
                ctx.fail(f"The command comes first: netspec {shlex.join([rest[0], first, *rest[1:]])}")
        return super().resolve_command(ctx, args)


def stray(word: str, otherwise: str, options: Collection[str] = ("-o", "--data")) -> NetspecError:
    """The error for a word that a command with these `options` does not take."""
    suffix = Path(word).suffix.lower()
    option, file = (
        ("-o", "a file to write") if suffix in (*DIAGRAMS, ".html", ".toml") else ("--data", "a table")
    )
    is_file = "=" not in word and suffix[1:].isalpha()
    hint = f"{file} goes after {option}" if is_file and option in options else otherwise
    return NetspecError(Problem(f"cannot tell what {quoted(word)} is for", hint))


def refuse_extra(context: Any) -> None:
    for word in context.args:
        hint = "a setting goes after --set" if "=" in word else f"see netspec {context.info_name} --help"
        raise stray(word, hint, [option for parameter in context.command.params for option in parameter.opts])
