"""The checkpoint from which an interrupted fit or experiment goes on: a header, then a line of JSON for each record.

It holds no code. Every command imports this module, so it loads numpy only when it meets an array.
"""

import io
import json
import logging
import os
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from netspec.errors import NetspecError, Place, Problem
from netspec.files import write_text

_EVERY_SECONDS = 30.0
_ARRAY = "__ndarray__"
_REFUSALS = {"fit": "is not a netspec checkpoint", "experiment": "is not a checkpoint of an experiment"}
_FINISHED: ContextVar[list["Checkpoint"] | None] = ContextVar("finished", default=None)


class Checkpoint:
    """Records by key. A `fingerprint` stands for all that decides them: a file that has another one is not used.

    It takes time on a large table, so it is asked for only if there is a file to read or write.
    """

    def __init__(
        self, path: Path, kind: Literal["fit", "experiment"], fingerprint: Callable[[], str] = str
    ) -> None:
        self.path, self._kind, self._fingerprint = path, kind, fingerprint
        self.records = self._read() if os.path.exists(path) else {}  # noqa: PTH110 (Path.exists raises on odd names)
        self.resumed = bool(self.records)
        self._written, self._lock, self._has_warned = time.monotonic(), Lock(), False

    @cached_property
    def _header(self) -> str:
        return f"netspec {self._kind} checkpoint {self._fingerprint()}".rstrip()

    def append(self, key: str, record: dict[str, Any]) -> None:
        """Add a record that will not change, and write it at once."""
        self.records[key] = record
        if not os.path.exists(self.path):  # noqa: PTH110
            write_text(self.path, self._header)
        try:
            with self.path.open("ab") as file:
                file.write(_line(key, record).encode())
        except OSError as error:
            raise self._error(f"cannot be written: {error.strerror}", "choose another path") from None

    def update(self, key: str, record: dict[str, Any]) -> None:
        """Replace a record. The file is written only now and then."""
        with self._lock:
            self.records[key] = record
            if time.monotonic() - self._written > _EVERY_SECONDS:
                self.write()

    def write(self) -> None:
        try:
            write_text(self.path, self._header + "".join(_line(*item) for item in self.records.items()))
        except NetspecError as error:  # a checkpoint is there to protect the run, so it must not end it
            if not self._has_warned:
                logging.getLogger(__name__).warning(
                    "Warning: no checkpoint is kept: %s", error.problems[0].message
                )
            self._has_warned = True
        self._written = time.monotonic()

    def remove(self) -> None:
        """The work is finished. Inside `keeping_checkpoints`, the file stays until that block has ended well."""
        if (finished := _FINISHED.get()) is None:
            with suppress(OSError):
                self.path.unlink()
        else:
            finished.append(self)

    def _read(self) -> dict[str, dict[str, Any]]:
        try:
            header, *lines = self.path.read_bytes().decode(errors="replace").split("\n")
        except OSError:
            header, lines = "", []
        if not header.startswith(f"netspec {self._kind} checkpoint"):
            raise self._error(_REFUSALS[self._kind], "delete it, or choose another path")
        records = {}
        for line in lines if header.rstrip() == self._header else ():
            with suppress(ValueError, TypeError, EOFError):  # a line that was cut short
                key, record = json.loads(line, object_hook=_decode_array)
                records[key] = record
        return records

    def _error(self, message: str, hint: str) -> NetspecError:
        return NetspecError(Problem(message, hint, place=Place(str(self.path))))


@contextmanager
def keeping_checkpoints() -> Iterator[None]:
    """For a block that trains and then saves. If it fails, its checkpoints are brought up to date, and stay."""
    finished: list[Checkpoint] = []
    token = _FINISHED.set(finished)
    try:
        yield
    except BaseException:
        for checkpoint in finished:
            checkpoint.write()
        raise
    finally:
        _FINISHED.reset(token)
    for checkpoint in finished:
        checkpoint.remove()


def _line(key: str, record: dict[str, Any]) -> str:
    return "\n" + json.dumps([key, record], default=_encode_array)


def _encode_array(array: Any) -> dict[str, str]:
    import numpy as np

    np.save(npy := io.BytesIO(), array, allow_pickle=False)
    return {_ARRAY: b64encode(npy.getvalue()).decode()}


def _decode_array(table: dict[str, Any]) -> Any:
    import numpy as np

    return np.load(io.BytesIO(b64decode(table[_ARRAY])), allow_pickle=False) if _ARRAY in table else table
