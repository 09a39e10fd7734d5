"""Unsaved texts, kept in a hidden file beside the spec so that they outlive the page and the server."""

from threading import Lock

from pydantic import BaseModel, TypeAdapter, ValidationError

from netspec.designer.workspace import Workspace
from netspec.files import text_of, write_bytes

_KEPT = 8


class Draft(BaseModel):
    text: str
    time: float
    """In milliseconds, by the browser's clock."""


_BY_PAGE = TypeAdapter(dict[str, Draft])


class Drafts:
    """Each page has its own, so that one tab does not replace another's."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, Lock()

    def read(self) -> dict[str, Draft]:
        try:
            return _BY_PAGE.validate_json(text_of(self._workspace.drafts()))
        except ValidationError:
            return {}

    def put(self, page: str, draft: Draft | None) -> None:
        """None removes the page's draft, and the file goes with the last one."""
        with self._lock:
            path, drafts = self._workspace.drafts(), self.read()
            others = [(key, each) for key, each in drafts.items() if key != page]
            if kept := dict([*others, *([(page, draft)] if draft else [])][-_KEPT:]):
                if path.parent.is_dir():  # a folder that was moved is not made again
                    write_bytes(path, _BY_PAGE.dump_json(kept))
            elif drafts:
                path.unlink(missing_ok=True)
