"""Write a network as a text file; check it, draw it, train it and explain it."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from netspec.errors import DataError, NetspecError, Problem, SpecError
from netspec.version import __version__

if TYPE_CHECKING:
    from netspec.analysis.checking.checks import run_checks as run_checks
    from netspec.analysis.diff import diff as diff
    from netspec.analysis.experiments.compare import compare as compare
    from netspec.analysis.experiments.prune import prune as prune
    from netspec.analysis.experiments.suggest import suggest as suggest
    from netspec.analysis.experiments.sweep import sweep as sweep
    from netspec.analysis.explaining.explain import explain as explain
    from netspec.analysis.explaining.overview import overview as overview
    from netspec.analysis.reporting.report import report as report
    from netspec.formats import convert as convert
    from netspec.formats.estimators import NetspecClassifier as NetspecClassifier
    from netspec.formats.estimators import NetspecRegressor as NetspecRegressor
    from netspec.formats.graphs import from_networkx as from_networkx
    from netspec.formats.scikit import from_sklearn as from_sklearn
    from netspec.network import Network as Network
    from netspec.network.loading import from_dict as from_dict
    from netspec.network.loading import load as load
    from netspec.network.loading import loads as loads
    from netspec.ops.activations import register_activation as register_activation
    from netspec.ops.losses import register_loss as register_loss
    from netspec.scaffold.starter import new as new
    from netspec.spec.json_schema import json_schema as json_schema
    from netspec.training.fit import Fit as Fit

# Imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "Fit": "training.fit",
    "Network": "network",
    "compare": "analysis.experiments.compare",
    "convert": "formats",
    "diff": "analysis.diff",
    "explain": "analysis.explaining.explain",
    "from_dict": "network.loading",
    "from_networkx": "formats.graphs",
    "from_sklearn": "formats.scikit",
    "NetspecClassifier": "formats.estimators",
    "NetspecRegressor": "formats.estimators",
    "new": "scaffold.starter",
    "overview": "analysis.explaining.overview",
    "prune": "analysis.experiments.prune",
    "report": "analysis.reporting.report",
    "run_checks": "analysis.checking.checks",
    "suggest": "analysis.experiments.suggest",
    "sweep": "analysis.experiments.sweep",
    "json_schema": "spec.json_schema",
    "load": "network.loading",
    "loads": "network.loading",
    "register_activation": "ops.activations",
    "register_loss": "ops.losses",
}

__all__ = ["DataError", "NetspecError", "Problem", "SpecError", "__version__"]
__all__ += [name for name in _HOMES if not name.startswith("Netspec")]  # the estimators need an extra


def _submodule(name: str) -> Any:
    if name.startswith("_") or not name.isidentifier() or find_spec(f"netspec.{name}") is None:
        raise AttributeError(f"module 'netspec' has no attribute {name!r}")
    return import_module(f"netspec.{name}")


def __getattr__(name: str) -> Any:
    return getattr(import_module(f"netspec.{_HOMES[name]}"), name) if name in _HOMES else _submodule(name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})
