"""When a checkpoint may be removed: once the result that it protects is safe."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_RELEASED: ContextVar[dict[Path, Callable[[], None]] | None] = ContextVar("released", default=None)


def release(path: Path, update: Callable[[], None] = lambda: None) -> None:
    """The work that `path` records is finished. `update` brings the file up to date, in case it must stay."""
    if (released := _RELEASED.get()) is None:
        with suppress(OSError):
            path.unlink()
    else:
        released[path] = update


@contextmanager
def keeping_checkpoints() -> Iterator[None]:
    """For a block that trains and then saves. What is released in it is removed only if the block ends well."""
    released: dict[Path, Callable[[], None]] = {}
    token = _RELEASED.set(released)
    try:
        yield
    except BaseException:
        for update in released.values():
            update()
        raise
    finally:
        _RELEASED.reset(token)
    for path in released:
        release(path)
