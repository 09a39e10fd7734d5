"""The latest designs and their scenes, kept so that the page can ask about one by its id."""

from collections import OrderedDict
from threading import Lock
from typing import Literal

from pydantic import BaseModel

from netspec.designer.design import Design
from netspec.designer.scene import Scene
from netspec.designer.workspace import Workspace

_KEPT = 6


class Forgotten(Exception):
    """The design was evicted from the cache, so the page must send its text again."""


class View(BaseModel, frozen=True):
    id: str
    theme: Literal["light", "dark"] = "light"
    around: str | None = None


class Cache:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.pinned: list[Design] = []
        """Those of the latest trainings, which never make room."""
        self._designs: OrderedDict[str, Design] = OrderedDict()
        self._scenes: dict[View, Scene] = {}
        self._lock = Lock()

    def open(self, text: str, variant: str | None) -> Design:
        for design in list(self._designs.values()):
            is_own = design.source is not None and not (design.net and design.net.is_revalued)
            if is_own and (design.text, design.variant) == (text, variant) and not design.is_stale:
                return self.remember(design)
        return self.remember(Design(self.workspace, text, variant))

    def remember(self, design: Design) -> Design:
        with self._lock:
            self._designs[design.id] = design
            self._designs.move_to_end(design.id)
            if len(self._designs) > _KEPT:
                self._designs.popitem(last=False)
        return design

    def held(self, id: str) -> Design | None:
        return self._designs.get(id)

    def design(self, id: str) -> Design:
        for design in (self.held(id), *self.pinned):
            if design is not None and design.id == id:
                return self._admitted(design)
        raise Forgotten

    def _admitted(self, design: Design) -> Design:
        if design.source:  # its data is read late, and a link may have been turned since
            self.workspace.admit(design.source)
        return design

    def scene(self, view: View) -> Scene:
        scene = self._scenes.get(view) or Scene(self.design(view.id), view.theme, view.around)
        self._admitted(scene.design)
        with self._lock:
            self._scenes = {**dict(list(self._scenes.items())[-2:]), view: scene}
        return scene
