"""What a command gives back, and how that is printed."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

from netspec.errors import Problem

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


@dataclass(frozen=True)
class Result:
    """`json` or `lines` go to stdout. `problems` go to stderr, and into the JSON."""

    json: dict[str, Any]
    lines: Iterable[str] = ()
    problems: Sequence[Problem] = ()
    status: int = DONE


def say(text: str) -> None:
    """Print to stderr, so that piped output stays clean."""
    print(_printable(text), file=sys.stderr)


def _printable(text: str) -> str:
    """Escape control characters, so that a user's text cannot send commands to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def show(result: Result, as_json: bool) -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if as_json:
            print(
                json.dumps(_jsonable({"problems": result.problems, **result.json}), indent=2, allow_nan=False)
            )
        else:
            sys.stdout.writelines(_printable(line) + "\n" for line in result.lines)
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
