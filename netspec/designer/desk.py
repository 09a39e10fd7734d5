"""What the page may ask for. Each public method is one request, and its annotations say what that must hold."""

from collections import OrderedDict
from threading import Lock
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, validate_call

from netspec import picture
from netspec.analysis.checking.checks import run_checks
from netspec.designer import edits
from netspec.designer.design import Design, part
from netspec.designer.edits import refusal
from netspec.designer.home import Home, variants
from netspec.designer.renaming import rename
from netspec.designer.scene import Scene
from netspec.designer.training import Training
from netspec.errors import NetspecError, Problem, quoted
from netspec.network import Network
from netspec.ops.activations import ACTIVATIONS
from netspec.settle import settle
from netspec.spec.text import Document
from renderer.text import count, number

REQUESTS = (
    *("file", "save", "check", "survey", "picture", "download", "flow", "scores"),
    *("edit", "train", "progress", "stop", "accept", "keep"),
)
_KEPT, _MOST_SHOWN = 6, 100


class Forgotten(Exception):
    """The page asks about a design that has made room for newer ones. It sends the text again."""


class View(BaseModel, frozen=True):
    id: str
    theme: Literal["light", "dark"] = "light"
    around: str | None = None


class Drag(BaseModel):
    """A number that is being dragged, and is not in the text yet. Without a source, it is the target's bias."""

    source: str | None = None
    target: str
    value: float


class Desk:
    def __init__(self, home: Home, variant: str | None = None) -> None:
        self.home, self.variant = home, variant
        self._designs: OrderedDict[str, Design] = OrderedDict()
        self._scenes: dict[View, Scene] = {}
        self._training: Training | None = None
        self._lock = Lock()

    def file(self, version: str | None = None, id: str | None = None) -> Document:
        """The text on disk if it is no longer at `version`, and whether the design's other files have changed."""
        text, now = self.home.read()
        design = self._designs.get(id or "")
        about = {"name": self.home.name, "variant": self.variant, "activations": list(ACTIVATIONS)}
        news = {"text": text, **about} if now != version else {}
        return {"version": now, "stale": design is not None and design.is_stale, **news}

    def save(self, text: str, version: str) -> Document:
        return {"version": self.home.save(text, version)}

    def check(self, text: str, variant: str | None = None) -> Document:
        """What is known at once, before any data is read."""
        design = self._open(text, variant)
        plan, data = design.net and design.net.graph.plan, part(design.document, "data")
        return {
            "id": design.id,
            "parsed": design.plain is not None,
            "title": str(design.document.get("name", "")),
            "size": f"{count(plan.nodes, 'node')} · {count(plan.edges, 'edge')}" if plan else "",
            "problems": problems_json(design.problems),
            "variant": design.variant,
            "variants": variants(design.plain) if design.plain else [],
            "tables": self.home.tables(),
            "data": str(data.get("file", "")),
            "hasRows": "rows" in data,
            "switches": edits.switches(design.document),
        }

    def survey(self, id: str) -> Document:
        design = self._design(id)
        survey = design.survey
        return {
            "problems": problems_json(survey.problems),
            "controls": [control._asdict() for control in survey.controls],
            "valid": design.net is not None,
            "runs": survey.runnable is not None,
            "trains": "train" in survey.sides,
        }

    def picture(self, view: View) -> Document:
        return self._scene(view).as_json()

    def download(self, view: View, format: Literal["svg", "png", "pdf"]) -> bytes:
        scene = self._scene(view)
        graph = scene.graph.copy()
        graph.graph["name"] = str(scene.design.document.get("name", ""))
        with picture.rendering():
            return picture.diagram(graph, theme=view.theme, around=scene.around).render(format)

    def flow(self, view: View, case: dict[str, float | str], drag: Drag | None = None) -> Document:
        """`case` holds the inputs that the user has moved."""
        scene = self._scene(view)
        survey, net = scene.design.survey, self._dragged(scene.design, drag)
        looks = {"looks": scene.restyled(net)} if drag else {}
        if survey.runnable is None:
            return looks
        full = {control.name: control.held(case.get(control.name)) for control in survey.controls}
        return looks | scene.flow(full, net if drag else None)

    def scores(self, id: str, drag: Drag | None = None) -> Document:
        design = self._design(id)
        survey, net, scores = design.survey, self._dragged(design, drag), []
        for side, data in survey.sides.items() if survey.runnable else ():
            for name, found in list(net.scores(data, strict=False).items())[:_MOST_SHOWN]:
                if found["rows"]:
                    share = found.get("accuracy")
                    text = number(found["rmse"]) if share is None else f"{share:.1%}"
                    side_of = f"{side} {'RMSE' if share is None else 'accuracy'}"
                    about = {"measure": side_of, "output": name, "rows": count(found["rows"], "row")}
                    scores.append({**about, "text": text, "share": share})
        # While a number is dragged, an answer soon is worth more than a long search for a proof.
        verdicts = run_checks(net, seen=survey.seen, effort=0.1 if drag else 1.0)
        checks = [
            {"name": v.name, "status": v.status, "message": str(v), "case": v.counterexample}
            for v in verdicts
        ]
        return {"scores": scores, "checks": checks}

    def edit(self, text: str, variant: str | None, action: str, details: dict[str, Any]) -> Document:
        design = self._open(text, variant)
        if design.plain is None:
            raise refusal("the text cannot be read, so the diagram cannot change it", "mend the text first")
        if action == "rename":
            return {"text": _call(rename, design, details), "named": details["to"]}
        if action not in edits.EDITS:
            raise refusal(f"there is no edit {quoted(action)}")
        document = _call(edits.EDITS[action], design, details)
        if trained := part(document, "trained"):  # its metrics were measured on another network
            kept = {key: trained[key] for key in ("version", "values") if key in trained}
            document = {**document, "trained": kept}
        new = edits.written(design, document)
        if action in ("connect", "weight", "bias"):
            # Other edits may pass through an invalid design on the way to a valid one. These never need to.
            known = {problem.message for problem in design.problems}
            fresh = [p for p in self._open(new, variant).problems if p.message not in known]
            if fresh := [problem for problem in fresh if not problem.message.endswith("has no inputs")]:
                raise NetspecError(*fresh)
        added = {*part(document, "inputs"), *part(document, "nodes")} - edits.names(design)
        return {"text": new, "named": added.pop() if action == "add" else None}

    def train(self, id: str) -> Document:
        design = self._design(id)
        if design.net is None:
            raise refusal("the design is not a network yet", "mend its problems first")
        self.stop()
        self._training = Training(design, design.net)
        return {}

    def progress(self, view: View) -> Document:
        training = self._current(view.id)
        is_done, now = not training.thread.is_alive(), training.latest
        moving = self._scene(view).restyled(training.net.revalued(now.weights)) if now and not is_done else {}
        result = self._remember(training.result) if is_done and training.result else None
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
        design, net = self._trained(id)
        if design.net is not None and net.graph.names != design.net.graph.names:
            # Its document has neither this one's wiring nor its variants, sweep and stages.
            message = "with keep, the result is a larger network than this one"
            raise refusal(message, "save the result as a trained spec")
        source, stored = settle(net)
        if stored is not None:
            raise refusal("these weights need a table of their own", "save the result as a trained spec")
        # The text goes on being edited, so it gets no record of metrics that would soon be untrue.
        left_out = {"trained"} | ({"format"} - design.document.keys())
        return {
            "text": edits.written(design, {k: v for k, v in source.document.items() if k not in left_out})
        }

    def keep(self, id: str) -> Document:
        """Write the trained spec where `netspec train` would."""
        design, net = self._trained(id)
        path = self.home.result(design.variant)
        net.save(path)
        return {"name": path.name}

    def _current(self, id: str) -> Training:
        if self._training is None or self._training.design.id != id:
            raise refusal("this training was ended by a later one", "train again")
        return self._training

    def _trained(self, id: str) -> tuple[Design, Network]:
        training = self._current(id)
        if training.fit is None or training.fit.stop == "diverged":
            raise refusal("training gave no weights to keep", "change the settings, and train again")
        return training.design, training.fit.network

    def _dragged(self, design: Design, drag: Drag | None) -> Network:
        net = design.survey.runnable or design.net
        if net is None:
            raise refusal("the design is not a network yet", "mend its problems first")
        if drag is None:
            return net.revalued(net.given)
        if drag.source is not None and edits.is_unit(design, drag.source, drag.target):
            # Such an edge has no number to change until the text gives it one.
            text = edits.written(design, edits.weight(design, drag.source, drag.target, "value", drag.value))
            return self._dragged(Design(self.home, text, design.variant), None)
        try:
            if drag.source is not None:
                return net.with_values(weights={(drag.source, drag.target): drag.value})
            sign = -1 if net.graph.has_threshold(net.graph.index[drag.target]) else 1
            return net.with_values(biases={drag.target: sign * drag.value})
        except KeyError:
            raise refusal("the network has no such weight") from None

    def _open(self, text: str, variant: str | None) -> Design:
        for design in list(self._designs.values()):
            is_own = design.source is not None and not (design.net and design.net.is_revalued)
            if is_own and (design.text, design.variant) == (text, variant) and not design.is_stale:
                return self._remember(design)
        return self._remember(Design(self.home, text, variant))

    def _remember(self, design: Design) -> Design:
        with self._lock:
            self._designs[design.id] = design
            self._designs.move_to_end(design.id)
            if len(self._designs) > _KEPT:
                self._designs.popitem(last=False)
        return design

    def _design(self, id: str) -> Design:
        training = self._training
        held = [self._designs.get(id), *([training.design, training.result] if training else [])]
        for design in held:
            if design is not None and design.id == id:
                return self._admitted(design)
        raise Forgotten

    def _admitted(self, design: Design) -> Design:
        if design.source:  # its data is read late, and a link may have been turned since
            self.home.admit(design.source)
        return design

    def _scene(self, view: View) -> Scene:
        scene = self._scenes.get(view) or Scene(self._design(view.id), view.theme, view.around)
        self._admitted(scene.design)
        with self._lock:
            self._scenes = {**dict(list(self._scenes.items())[-2:]), view: scene}
        return scene


def problems_json(problems: list[Problem]) -> list[Document]:
    return [{**p.as_json(), "width": p.place.width if p.place else 1} for p in problems[:_MOST_SHOWN]]


def _call(edit: Any, design: Design, details: dict[str, Any]) -> Any:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(edit)(design, **details)
