"""A fit that runs beside the server, and can be watched and stopped."""

from functools import cached_property
from threading import Event, Thread

import numpy as np

from netspec.analysis.diff import Change, diff
from netspec.arrays import Floats
from netspec.designer.design import Design
from netspec.designer.documents import refusal
from netspec.designer.fixes import Finding, offer, problems_json
from netspec.designer.surface import has_surface
from netspec.designer.truth_tables import shortfalls, switches
from netspec.designer.writing import written
from netspec.errors import NetspecError, Problem
from netspec.model.to_spec import to_spec
from netspec.network import Network
from netspec.optim.stages import Progress
from netspec.spec.learned import before_editing
from netspec.spec.text import Document
from netspec.training.fit import Fit
from netspec.training.preparing import prepared
from renderer.folding import MOST_NODES
from renderer.text import count, number

_MOST_POINTS, _MOST_CURVES, _MOST_MOVED = 200, 12, 5
_SNAPSHOT_RATIO = 1.1  # of one's epoch to that of the one before
_STOPS = {
    "epochs": "Done",
    "patience": "Stopped improving",
    "seconds": "Out of time",
    "target_rmse": "On target",
}


class Training:
    def __init__(self, design: Design, net: Network) -> None:
        self.design, self.net, self.interrupt = design, net, Event()
        self.is_dismissed = False
        """Whether a page has accepted or discarded it."""
        self.latest: Progress | None = None
        self.fit: Fit[Network] | None = None
        self.result: Design | None = None
        self.problems: list[Problem] = []
        self._curves: dict[tuple[int, int], list[tuple[int, float]]] = {}
        self._snapshots: dict[tuple[int, int], list[Progress]] = {}
        self._keeps_snapshots = has_surface(design)
        self.thread = Thread(target=self._run, daemon=True)
        self.thread.start()

    def _run(self) -> None:
        try:
            fit = self.net.train(progress=self._note, interrupt=self.interrupt)
            self.fit, self.problems = fit, fit.problems
            self.result = None if fit.stop == "diverged" else self.design.showing(fit.network)
        except NetspecError as error:
            self.problems = list(error.problems)

    def _note(self, progress: Progress) -> None:
        curve = self._curves.setdefault((progress.stage, progress.start), [])
        curve.append((progress.epoch, progress.objective))
        if len(curve) > 2 * _MOST_POINTS:
            del curve[1:-1:2]
        self.latest = now = progress._replace(weights=progress.weights.copy())
        if self._keeps_snapshots:
            kept = self._snapshots.setdefault((now.stage, now.start), [])
            # They thin out, as learning slows down; the last one is always the latest.
            is_dense = len(kept) > 1 and kept[-1].epoch < _SNAPSHOT_RATIO * kept[-2].epoch
            kept[len(kept) - is_dense :] = [now]

    @cached_property
    def history(self) -> list[Progress]:
        """Once training is done: the snapshots of the start that it kept."""
        final = self.result.network.values if self.result else np.zeros(0)
        starts = [kept for kept in self._snapshots.values() if kept[-1].weights.shape == final.shape]
        return min(starts, key=lambda kept: np.abs(kept[-1].weights - final).sum(), default=[])

    def network_at(self, progress: Progress | None) -> Network | None:
        if progress is None or len(progress.weights) != self._ready.graph.plan.size:
            return None
        return self._ready.revalued(progress.weights, self._ready.fitted_encoding)

    @cached_property
    def _ready(self) -> Network:
        """Training first writes in the knots, fills and widths that are open, which may change the plan."""
        return prepared(self.net, self.design.survey.splits["train"])

    def moved(self) -> list[Document]:
        """The numbers, curves and rules that training changed most, of those that the text gave a value."""
        if self.result is None:
            return []
        found = diff(self.net, self.result.network, members=len(self.design.graph) <= MOST_NODES)
        changes: list[Document] = [
            {
                "source": change.source,
                "target": change.target,
                "what": _subject(change),
                "words": f"{number(change.a)} \u2192 {number(change.b)}",
                "isFlipped": change.status == "flipped",
            }
            for change in found.changes
            if change.status in ("flipped", "changed")
        ]
        rules: list[Document] = [
            {"source": None, "target": rule.rule, "what": f"{rule.rule}: {revision.words}"}
            for rule in found.rules
            for revision in rule.notable(2)
        ]
        curves: list[Document] = [
            {"source": curve.source, "target": curve.target, "what": curve.words}
            for curve in found.curves
            if curve.status == "changed"
        ]
        return [*rules[:2], *curves[:2], *changes][:_MOST_MOVED]

    def trained(self) -> Network:
        if self.fit is None or self.fit.stop == "diverged":
            raise refusal("training gave no weights to keep", "change the settings, and train again")
        return self.fit.network

    def accepted(self) -> str:
        """The design's text with the trained numbers in it."""
        design, net = self.design, self.trained()
        if net.graph.index.keys() != self.net.graph.index.keys():
            # Its document has neither this one's edges nor its variants, sweep and stages.
            message = "with keep, the result is a larger network than this one"
            raise refusal(message, "save the result as a trained spec")
        source, stored = to_spec(net)
        if stored is not None:
            raise refusal("these weights need a table of their own", "save the result as a trained spec")
        # The text goes on being edited, so it gets no record of metrics that would soon be untrue.
        document = {**source.document, "trained": before_editing(source.document)}
        return written(design, {k: v for k, v in document.items() if k != "format" or k in design.document})

    def advice(self) -> list[Document]:
        """The fit's problems. For a truth table, rows that stay wrong say more than the general diagnosis."""
        net, data = self.result and self.result.net, self.design.survey.splits.get("train")
        is_judged = switches(self.design.document) and not self.interrupt.is_set()
        found = shortfalls(net, data) if net and data and is_judged else {}
        advice = [
            Finding(p, offer("Add hidden nodes", "add_layer", target=name)) for name, p in found.items()
        ]
        return [finding.as_json() for finding in advice] or problems_json(self.problems)

    def status(self) -> Document:
        """The last of the `curves` is the one that counts: the current start's, and in the end the best."""
        curves = [
            np.array(list(curve), float).T for curve in list(self._curves.values())[-_MOST_CURVES:] if curve
        ]
        if self.fit:
            objective = self.fit.history["objective"]
            at = np.unique(np.linspace(0, len(objective) - 1, _MOST_POINTS).astype(int))
            curves.append(np.array([at, objective[at]]))
            stop = _STOPS.get(self.fit.stop, self.fit.stop.capitalize())
            stop += f" · {count(self.fit.epochs, 'epoch')}" if self.fit.epochs else ""
            words = f"{stop} · loss {number(objective[-1])}"
        elif now := self.latest:
            words = (
                f"Start {now.start + 1} of {now.starts} · epoch {now.epoch:,} · loss {number(now.objective)}"
            )
        else:
            words = "Getting ready…"
        return {"words": words, **_plotted(curves)}


def _subject(change: Change) -> str:
    name = change.target if change.source is None else f"{change.source} \u2192 {change.target}"
    kind = "" if change.kind in ("weight", "parameter") else f", {change.kind}"
    return name + kind + (f" (typical of {change.numbers:,})" if change.numbers > 1 else "")


def _plotted(curves: list[Floats]) -> Document:
    """Each [epoch or loss, point] as a line in the unit square, with the loss on a log scale."""
    curves = [kept for curve in curves if (kept := curve[:, np.isfinite(curve[1]) & (curve[1] > 0)]).size]
    if not curves:
        return {"curves": [], "top": "", "bottom": "", "right": ""}
    epochs, losses = np.concatenate(curves, axis=1)
    last, top, bottom = max(epochs.max(), 1), losses.max(), losses.min()
    span = np.log(top / bottom) or 1.0
    return {
        "curves": [" ".join(f"{x / last:.4f},{np.log(top / y) / span:.4f}" for x, y in c.T) for c in curves],
        "top": number(top, 2),
        "bottom": number(bottom, 2),
        "right": count(int(last), "epoch"),
    }
