"""What the page may ask for. Each public method is one request, and its annotations say what that must hold."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from netspec.analysis.checking.checks import run_checks
from netspec.data.dataset import Dataset
from netspec.designer import edits
from netspec.designer.actions import carry_out
from netspec.designer.cache import Cache, View
from netspec.designer.data_edits import switches
from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.designer.training import Training
from netspec.designer.workspace import Workspace, variants
from netspec.designer.writing import written
from netspec.errors import Problem
from netspec.model import picture
from netspec.network import Network
from netspec.ops.activations import ACTIVATIONS
from netspec.spec.text import Document
from renderer.text import count, number

REQUESTS = (
    *("file", "save", "check", "survey", "picture", "download", "flow", "scores"),
    *("edit", "train", "progress", "stop", "accept", "keep"),
)
_MOST_SHOWN = 100


class Drag(BaseModel):
    """A number that is being dragged, and is not in the text yet.

    It is a named `parameter`, or the weight from `source` to `target`, or else the target's bias.
    """

    source: str | None = None
    target: str = ""
    parameter: str | None = None
    value: float


class Api:
    def __init__(self, workspace: Workspace, variant: str | None = None) -> None:
        self.workspace, self.variant = workspace, variant
        self._cache = Cache(workspace)
        self._training: Training | None = None

    def file(self, version: str | None = None, id: str | None = None) -> Document:
        """The text on disk if it is no longer at `version`, and whether the design's other files have changed."""
        text, now = self.workspace.read()
        design = self._cache.held(id or "")
        about = {"name": self.workspace.name, "variant": self.variant, "activations": list(ACTIVATIONS)}
        news = {"text": text, **about} if now != version else {}
        return {"version": now, "stale": design is not None and design.is_stale, **news}

    def save(self, text: str, version: str) -> Document:
        return {"version": self.workspace.save(text, version)}

    def check(self, text: str, variant: str | None = None) -> Document:
        """What is known at once, before any data is read."""
        design = self._cache.open(text, variant)
        graph, data = design.net and design.net.graph, part(design.document, "data")
        return {
            "id": design.id,
            "parsed": design.plain is not None,
            "title": str(design.document.get("name", "")),
            "size": f"{count(graph.node_count, 'node')} · {count(graph.edge_count, 'edge')}" if graph else "",
            "problems": problems_json(design.problems),
            "variant": design.variant,
            "variants": variants(design.plain) if design.plain else [],
            "tables": self.workspace.tables(),
            "data": str(data.get("file", "")),
            "hasRows": "rows" in data,
            "switches": switches(design.document),
        }

    def survey(self, id: str) -> Document:
        design = self._cache.design(id)
        survey = design.survey
        return {
            "problems": problems_json(survey.problems),
            "controls": [control._asdict() for control in survey.controls],
            "valid": design.net is not None,
            "runs": survey.runnable is not None,
            "trains": "train" in survey.splits,
        }

    def picture(self, view: View) -> Document:
        return self._cache.scene(view).as_json()

    def download(self, view: View, format: Literal["svg", "png", "pdf"]) -> bytes:
        scene = self._cache.scene(view)
        graph = scene.graph.copy()
        graph.graph["name"] = str(scene.design.document.get("name", ""))
        with picture.rendering():
            return picture.diagram(graph, theme=view.theme, around=scene.around).render(format)

    def flow(self, view: View, case: dict[str, float | str], drag: Drag | None = None) -> Document:
        """`case` holds the inputs that the user has moved."""
        scene = self._cache.scene(view)
        survey, net = scene.design.survey, self._dragged(scene.design, drag)
        looks = {"looks": scene.restyled(net)} if drag else {}
        if survey.runnable is None:
            return looks
        full = {control.name: control.held(case.get(control.name)) for control in survey.controls}
        return looks | scene.flow(full, net if drag else None)

    def scores(self, id: str, drag: Drag | None = None) -> Document:
        design = self._cache.design(id)
        survey, net = design.survey, self._dragged(design, drag)
        scores = list(_scores(net, survey.splits)) if survey.runnable else []
        # While a number is dragged, an answer soon is worth more than a long search for a proof.
        verdicts = run_checks(net, seen=survey.seen, effort=0.1 if drag else 1.0)
        checks = [
            {"name": v.name, "status": v.status, "message": str(v), "case": v.counterexample}
            for v in verdicts
        ]
        return {"scores": scores, "checks": checks}

    def edit(self, text: str, variant: str | None, action: str, details: dict[str, Any]) -> Document:
        return carry_out(self._cache, self._cache.open(text, variant), action, details)

    def train(self, id: str) -> Document:
        design = self._cache.design(id)
        if design.net is None:
            raise refusal("the design is not a network yet", "mend its problems first")
        self.stop()
        self._training, self._cache.pinned = Training(design, design.net), [design]
        return {}

    def progress(self, view: View) -> Document:
        training = self._current(view.id)
        is_done, now = not training.thread.is_alive(), training.latest
        moving = (
            self._cache.scene(view).restyled(training.net.revalued(now.weights))
            if now and not is_done and training.is_same_plan
            else {}
        )
        if result := training.result if is_done else None:
            self._cache.pinned = [training.design, result]
        return {
            **training.status(),
            "looks": moving,
            "done": is_done,
            "result": result and result.id,
            "problems": problems_json(training.problems),
        }

    def stop(self) -> Document:
        if self._training is not None:
            self._training.interrupt.set()
        return {}

    def accept(self, id: str) -> Document:
        """The text with the trained numbers in it."""
        return {"text": self._current(id).accepted()}

    def keep(self, id: str) -> Document:
        """Write the trained spec where `netspec train` would."""
        training = self._current(id)
        path = self.workspace.result(training.design.variant)
        training.trained().save(path)
        return {"name": path.name}

    def _current(self, id: str) -> Training:
        if self._training is None or self._training.design.id != id:
            raise refusal("this training was ended by a later one", "train again")
        return self._training

    def _dragged(self, design: Design, drag: Drag | None) -> Network:
        net = design.survey.runnable or design.net
        if net is None:
            raise refusal("the design is not a network yet", "mend its problems first")
        if drag is None:
            return net.revalued(net.given)
        if drag.source is not None and edits.is_unit(design, drag.source, drag.target):
            # Such an edge has no number to change until the text gives it one.
            text = written(design, edits.weight(design, drag.source, drag.target, "value", drag.value))
            return self._dragged(Design(self.workspace, text, design.variant), None)
        try:
            if drag.parameter is not None:
                return net.with_values(parameters={drag.parameter: drag.value})
            if drag.source is not None:
                return net.with_values(weights={(drag.source, drag.target): drag.value})
            sign = -1 if net.graph.has_threshold(net.graph.index[drag.target]) else 1
            return net.with_values(biases={drag.target: sign * drag.value})
        except KeyError:
            raise refusal("the network has no such weight") from None


def problems_json(problems: list[Problem]) -> list[Document]:
    return [{**p.as_json(), "width": p.place.width if p.place else 1} for p in problems[:_MOST_SHOWN]]


def _scores(net: Network, splits: dict[str, Dataset]) -> Iterator[Document]:
    for split, data in splits.items():
        for name, found in list(net.scores(data, strict=False).items())[:_MOST_SHOWN]:
            if found["rows"]:
                share = found.get("accuracy")
                yield {
                    "measure": f"{split} {'RMSE' if share is None else 'accuracy'}",
                    "output": name,
                    "rows": count(found["rows"], "row"),
                    "text": number(found["rmse"]) if share is None else f"{share:.1%}",
                    "share": share,
                }
