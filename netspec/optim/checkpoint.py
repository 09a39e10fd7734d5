"""A checkpoint file, from which an interrupted fit goes on. It holds arrays and JSON, and no code."""

import json
import logging
import time
import zipfile
from dataclasses import fields
from pathlib import Path
from threading import Lock

import numpy as np

from netspec.errors import NetspecError, Place, Problem
from netspec.files import replacing
from netspec.optim import checkpoint_cleanup
from netspec.optim.monitor import Run

_EVERY_SECONDS = 30.0
_ARRAYS = ("weights", "objective", "validation", "state")


class Checkpoint:
    """The latest state of each run, by name. `fingerprint` stands for everything that decides the result."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self.fingerprint = path, fingerprint
        self.runs: dict[str, Run] = self._read() if path.exists() else {}
        self.resumed = bool(self.runs)
        self._written, self._lock = time.monotonic(), Lock()
        self._has_warned = False

    def note(self, name: str, run: Run) -> None:
        with self._lock:
            self.runs[name] = run
            if time.monotonic() - self._written > _EVERY_SECONDS:
                self.write()

    def write(self) -> None:
        arrays, scalars = {}, {}
        for name, run in self.runs.items():
            scalars[name] = {f.name: getattr(run, f.name) for f in fields(run) if f.name not in _ARRAYS}
            arrays[f"{name}/weights"] = run.weights
            arrays[f"{name}/objective"] = np.concatenate([[], *run.objective])
            arrays[f"{name}/validation"] = np.concatenate([[], *run.validation])
            arrays |= {f"{name}/state/{key}": array for key, array in run.state.items()}
            scalars[name]["state"] = list(run.state)
        index = json.dumps({"fingerprint": self.fingerprint, "runs": scalars})
        try:
            with replacing(self.path) as scratch, scratch.open("wb") as file:
                np.savez(file, index=np.array(index), **arrays)  # type: ignore[arg-type]
        except NetspecError as error:  # a checkpoint is there to protect the run, so it must not end it
            if not self._has_warned:
                logging.getLogger(__name__).warning(
                    "Warning: no checkpoint is kept: %s", error.problems[0].message
                )
            self._has_warned = True
        self._written = time.monotonic()

    def remove(self) -> None:
        checkpoint_cleanup.release(self.path, self.write)

    def _read(self) -> dict[str, Run]:
        """A checkpoint of another spec, other rows or other settings has nothing to offer."""
        try:
            with np.load(self.path, allow_pickle=False) as saved:
                index = json.loads(str(saved["index"]))
                return {
                    name: Run(
                        saved[f"{name}/weights"],
                        objective=[saved[f"{name}/objective"]],
                        validation=[part for part in [saved[f"{name}/validation"]] if len(part)],
                        state={key: saved[f"{name}/state/{key}"] for key in scalars.pop("state")},
                        **scalars,
                    )
                    for name, scalars in (
                        index["runs"] if index["fingerprint"] == self.fingerprint else {}
                    ).items()
                }
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            hint = "delete it, or choose another path"
            raise NetspecError(
                Problem("is not a netspec checkpoint", hint, place=Place(str(self.path)))
            ) from None
