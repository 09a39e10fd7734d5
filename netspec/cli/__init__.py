"""The `netspec` command: a thin shell over the Python API."""

import pkgutil
from importlib import import_module

from netspec.cli import commands
from netspec.cli.app import app

_ORDER = (
    *("new", "check", "draw", "run", "train", "eval", "explain", "plot", "report"),
    *("sweep", "compare", "prune", "diff", "convert", "design", "schema"),
)

for _module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}")
app.registered_commands.sort(key=lambda command: _ORDER.index(str(command.name)))


def main() -> None:
    app(prog_name="netspec")
