"""The `netspec` command: a thin shell over the Python API."""

import atexit
import gc
import pkgutil
from importlib import import_module

from netspec.cli import commands
from netspec.cli.app import app

_ORDER = (
    *("new", "check", "draw", "run", "simulate", "train", "eval", "explain", "plot", "report"),
    *("sweep", "compare", "rank", "prune", "diff", "convert", "design", "schema"),
)

for _module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}")
app.registered_commands.sort(key=lambda command: _ORDER.index(str(command.name)))


def main() -> None:
    # Imports make many objects and little garbage: collecting among them, then and at exit, takes a fifth of a run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    app(prog_name="netspec")
