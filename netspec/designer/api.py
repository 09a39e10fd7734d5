"""What the page may ask for. Each public method is one request, and its annotations say what that must hold."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from netspec.analysis.checking.checks import run_checks
from netspec.data.dataset import Dataset
from netspec.designer import cases, columns, curves, edits
from netspec.designer.actions import carry_out
from netspec.designer.cache import Cache, View
from netspec.designer.cases import Case
from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.designer.drafts import Draft, Drafts
from netspec.designer.fixes import MOST_SHOWN, with_fixes
from netspec.designer.playback import playback
from netspec.designer.surface import has_surface, surface
from netspec.designer.training import Training
from netspec.designer.truth_tables import switches, wrong_cells
from netspec.designer.workspace import Workspace, variants
from netspec.designer.writing import written
from netspec.files import digest
from netspec.graph.lowering.functions import function_names
from netspec.model.saving import destination
from netspec.network import Network
from netspec.ops.activations import ACTIVATIONS
from netspec.optim.stages import Progress
from netspec.spec.json_schema import json_schema
from netspec.spec.text import Document
from renderer.text import count, number

REQUESTS = (
    *("file", "save", "check", "survey", "picture", "download", "flow", "scores"),
    *("edit", "train", "progress", "stop", "accept", "keep", "dismiss", "pending"),
    *("drafts", "draft", "schema", "columns", "row"),
    *("curve", "simulate", "surface", "replay"),
)
_MOST_NAMES, _MOST_TRAININGS = 2000, 4


class Drag(BaseModel):
    """A number that is being dragged, and is not in the text yet.

    It is a named `parameter`, or the weight from `source` to `target`, or else the target's bias. With
    `points`, it is the heights of that edge's curve.
    """

    source: str | None = None
    target: str = ""
    parameter: str | None = None
    value: float = 0
    points: curves.Points | None = None


Hold = dict[str, float] | None


class Api:
    def __init__(self, workspace: Workspace, variant: str | None = None) -> None:
        self.workspace, self.variant = workspace, variant
        self._cache = Cache(workspace)
        self._drafts = Drafts(workspace)
        self._trainings: dict[str, Training] = {}
        """By design. An earlier one is kept, since another page may yet accept it."""

    def file(self, version: str | None = None, id: str | None = None) -> Document:
        """The text on disk if it is no longer at `version`, and whether the design's other files have changed."""
        text, now = self.workspace.read()
        design = self._cache.held(id or "")
        about = {"name": self.workspace.name, "variant": self.variant, "activations": list(ACTIVATIONS)}
        about["functions"] = function_names()
        about["key"] = digest(bytes(self.workspace.path))  # under which a browser keeps its drafts
        news = {"text": text, "exists": self.workspace.path.exists(), **about} if now != version else {}
        return {"version": now, "stale": design is not None and design.is_stale, **news}

    def save(self, text: str, version: str) -> Document:
        return {"version": self.workspace.save(text, version)}

    def drafts(self) -> Document:
        return {"drafts": {page: draft.model_dump() for page, draft in self._drafts.read().items()}}

    def draft(self, page: str, draft: Draft | None) -> Document:
        self._drafts.put(page, draft)
        return {}

    def schema(self) -> Document:
        return json_schema()

    def check(self, text: str, variant: str | None = None) -> Document:
        """What is known at once, before any data is read."""
        design = self._cache.open(text, variant)
        graph, data = design.net and design.net.graph, part(design.document, "data")
        return {
            "id": design.id,
            "parsed": design.plain is not None,
            "title": str(design.document.get("name", "")),
            "size": f"{count(graph.node_count, 'node')} · {count(graph.edge_count, 'edge')}" if graph else "",
            "problems": with_fixes(design, design.problems),
            "isBlank": design.document.keys().isdisjoint(("inputs", "nodes", "edges")),
            "names": {
                key: list(part(design.document, key))[:_MOST_NAMES]
                for key in ("inputs", "nodes", "parameters", "activations")
            },
            "variant": design.variant,
            "variants": variants(design.plain) if design.plain else [],
            "tables": self.workspace.tables(),
            "data": str(data.get("file", "")),
            "hasHeader": "columns" not in data,
            "hasRows": "rows" in data,
            "switches": switches(design.document),
        }

    def survey(self, id: str) -> Document:
        design = self._cache.design(id)
        survey = design.survey
        return {
            "problems": with_fixes(design, survey.problems, from_data=design.net is not None),
            "controls": cases.controls_json(design),
            "rows": len(survey.splits["train"].table) if "train" in survey.splits else 0,
            "valid": design.net is not None,
            "runs": survey.runnable is not None,
            "trains": "train" in survey.splits,
            "loops": design.net is not None and design.net.graph.plan.loops is not None,
            "nodes": _checkable(design.net) if design.net else [],
            "hasSurface": has_surface(design),
        }

    def columns(self, id: str) -> Document:
        return columns.listing(self._cache.design(id))

    def row(self, id: str, row: int) -> Document:
        return cases.row_case(self._cache.design(id), row)

    def picture(self, view: View) -> Document:
        return self._cache.scene(view).as_json()

    def download(
        self, view: View, format: Literal["svg", "png", "pdf"], case: Case | None = None, hold: Hold = None
    ) -> bytes:
        scene = self._cache.scene(view)
        if case is None:
            return scene.export(format, None, {})
        return scene.export(
            format, cases.whole_case(scene.design, case), cases.still_held(scene.design, hold)
        )

    def flow(self, view: View, case: Case, drag: Drag | None = None, hold: Hold = None) -> Document:
        """`case` holds the inputs that the user has moved."""
        scene = self._cache.scene(view)
        design, net = scene.design, self._dragged(scene.design, drag)
        looks = {"looks": scene.restyled(net)} if drag else {}
        if design.survey.runnable is None:
            return looks
        held = cases.still_held(design, hold)
        return looks | scene.flow(cases.whole_case(design, case), held, net if drag else None)

    def simulate(self, view: View, case: Case, drag: Drag | None = None, hold: Hold = None) -> Document:
        scene = self._cache.scene(view)
        design, net = scene.design, self._dragged(scene.design, drag)
        return playback(scene, net, cases.whole_case(design, case), cases.still_held(design, hold))

    def curve(self, id: str, source: str, target: str) -> Document:
        return curves.plot(self._cache.design(id), source, target)

    def surface(self, id: str, node: str | None = None, drag: Drag | None = None) -> Document:
        design = self._cache.design(id)
        return {"surface": surface(design, self._dragged(design, drag), node)}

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
        is_truth_table = survey.runnable and "train" in survey.splits and switches(design.document)
        wrong = wrong_cells(net, survey.splits["train"]) if is_truth_table else {}
        return {"scores": scores, "checks": checks, "wrong": wrong}

    def edit(self, text: str, variant: str | None, action: str, details: dict[str, Any]) -> Document:
        return carry_out(self._cache, self._cache.open(text, variant), action, details)

    def train(self, id: str) -> Document:
        design = self._cache.design(id)
        net = design.network
        self.stop()
        earlier = [(key, each) for key, each in self._trainings.items() if key != id]
        self._trainings = dict([*earlier, (id, Training(design, net))][-_MOST_TRAININGS:])
        self._pin()
        return {}

    def progress(self, view: View, node: str | None = None) -> Document:
        training = self._current(view.id)
        is_done = not training.thread.is_alive()
        if result := training.result if is_done else None:
            self._pin()
        return {
            **training.status(),
            **self._moment(training, None if is_done else training.latest, view, node),
            "snapshots": len(training.history) if is_done else 0,
            "moved": training.moved() if is_done else [],
            "done": is_done,
            "result": result and result.id,
            "problems": training.advice() if is_done else [],
        }

    def replay(self, id: str, view: View, snapshot: int, node: str | None = None) -> Document:
        """A finished training, as it was on the way. `view` is that of its result."""
        training = self._current(id)
        if training.thread.is_alive() or not 0 <= snapshot < len(training.history):
            raise refusal("this training has no such snapshot")
        then = training.history[snapshot]
        return {"epoch": then.epoch, **self._moment(training, then, view, node)}

    def _moment(
        self, training: Training, progress: Progress | None, view: View, node: str | None
    ) -> Document:
        if (net := training.network_at(progress)) is None:
            return {"looks": {}, "surface": None}
        return {
            "looks": self._cache.scene(view).restyled(net),
            "surface": surface(training.design, net, node),
        }

    def stop(self) -> Document:
        for training in self._trainings.values():
            if training.thread.is_alive():
                training.interrupt.set()
        return {}

    def accept(self, id: str) -> Document:
        """The text with the trained numbers in it."""
        return {"text": self._current(id).accepted()}

    def keep(self, id: str) -> Document:
        """Write the trained spec where `netspec train` would."""
        training = self._current(id)
        net = training.trained()
        path = destination(net, self.workspace.result(training.design.variant))
        net.save(path)
        return {"name": path.name}

    def dismiss(self, id: str) -> Document:
        """Stop a training, and offer it to no later page."""
        if training := self._trainings.get(id):
            training.is_dismissed = True
            if training.thread.is_alive():
                training.interrupt.set()
        return {}

    def pending(self, text: str) -> Document:
        """The latest training of this text that is neither accepted nor discarded, for a page that was reloaded."""
        for id, training in reversed(self._trainings.items()):
            if training.design.text == text and not training.is_dismissed:
                return {"id": id, "variant": training.design.variant}
        return {}

    def _current(self, id: str) -> Training:
        if id not in self._trainings:
            raise refusal("this training is no longer held", "train again")
        return self._trainings[id]

    def _pin(self) -> None:
        held = (design for each in self._trainings.values() for design in (each.design, each.result))
        self._cache.pinned = list(filter(None, held))

    def _dragged(self, design: Design, drag: Drag | None) -> Network:
        net = design.survey.runnable or design.network
        if drag is None:
            return net.revalued(net.given)
        # An edge that is fixed at 1 by default, or a curve with no knots, has no number to change until the text does.
        if drag.source is not None and drag.points is not None:
            bent = curves.with_heights(net, drag.source, drag.target, drag.points)
            return bent or self._edited(design, curves.bend(design, drag.source, drag.target, drag.points))
        if drag.source is not None and edits.is_unit(design, drag.source, drag.target):
            return self._edited(design, edits.weight(design, drag.source, drag.target, "value", drag.value))
        try:
            if drag.parameter is not None:
                return net.with_values(parameters={drag.parameter: drag.value})
            if drag.source is not None:
                return net.with_values(weights={(drag.source, drag.target): drag.value})
            sign = -1 if net.graph.has_threshold(net.graph.index[drag.target]) else 1
            return net.with_values(biases={drag.target: sign * drag.value})
        except KeyError:
            raise refusal("the network has no such weight") from None

    def _edited(self, design: Design, document: Document) -> Network:
        return self._dragged(Design(self.workspace, written(design, document), design.variant), None)


def _checkable(net: Network) -> list[str]:
    """The nodes that a new check may be about, with the outputs first."""
    graph = net.graph
    nodes = dict.fromkeys([*net.encoding.scored, *graph.declared_order.tolist()])
    return [graph.names[node] for node in nodes if node >= graph.plan.inputs][:_MOST_NAMES]


def _scores(net: Network, splits: dict[str, Dataset]) -> Iterator[Document]:
    for split, data in splits.items():
        for name, found in list(net.scores(data, strict=False).items())[:MOST_SHOWN]:
            if found["rows"]:
                share = found.get("accuracy")
                yield {
                    "measure": f"{split} {'RMSE' if share is None else 'accuracy'}",
                    "output": name,
                    "rows": count(found["rows"], "row"),
                    "text": number(found["rmse"]) if share is None else f"{share:.1%}",
                    "share": share,
                }
