"""Write a network as a text file; check it, draw it, train it and explain it."""

from importlib.util import find_spec

import lazy_loader

# The names in __init__.pyi are imported on first use, so that a command pays only for what it needs.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# `import *` leaves out the submodules, and the estimators, which need an extra.
_ESTIMATORS = ("NetspecClassifier", "NetspecRegressor")
__all__ = [name for name in _names if name not in _ESTIMATORS and not find_spec(f"{__name__}.{name}")]
