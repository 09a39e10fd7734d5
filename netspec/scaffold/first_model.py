"""The wiring and the training of a first model, as tables of a spec.

Each number has a curve, and each word a weight, straight to the output. Hidden nodes may add what those miss.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from netspec.spec.overlay import entries
from netspec.spec.text import Document

HIDDEN = "hidden"


def has_scales(document: Document) -> bool:
    """Whether some input has a stated scale. Curves and `empty` are in the data's units, so they cannot go with one."""
    tables = [document.get("defaults"), *entries(document.get("inputs")).values()]
    return any(entries(table).get("scale") not in (None, False, "none") for table in tables)


class Section(NamedTuple):
    """One table of the spec, with the comment that goes above it."""

    key: tuple[str, ...]
    entries: Document
    comment: str = ""


@dataclass(frozen=True)
class Interactions:
    """Hidden nodes that learn what the curves leave unexplained."""

    hidden: str
    sums: Mapping[str, str]
    """For each output, the node that adds up the hidden ones."""
    sources: Document
    ranks: Mapping[str, tuple[str, Document]]
    """For an input that the hidden nodes see by its rank: the node that gives that, and its edge."""
    size: int
    settings: Document


@dataclass(frozen=True)
class FirstModel:
    outputs: Mapping[str, Document]
    """The activation and the members of each output's node."""
    segments: int = 0
    sources: Document = field(default_factory=lambda: {"inputs": {}})
    """The `from` of each output."""
    is_poisson: bool = False
    interactions: Interactions | None = None

    def sections(self) -> Iterator[Section]:
        """All but the outputs' own nodes and [train]."""
        if self.segments:
            comment = "Each number reaches the output through a curve of up to this many straight pieces."
            yield Section(("defaults",), {"curve": self.segments}, comment)
        if not (own := self.interactions):
            return
        comment = "The hidden nodes see inputs with a long tail, or with empty cells, by their rank."
        for source, (name, edge) in own.ranks.items():
            node = {"from": {source: edge}, "activation": "linear", "bias": False}
            yield Section(("nodes", name), node, comment)
            comment = ""
        node = {"from": own.sources, "size": own.size, "activation": "relu"}
        yield Section(("nodes", own.hidden), node, "These learn how the inputs act together.")
        for output, name in own.sums.items():
            members = {key: value for key, value in self.outputs[output].items() if key == "members"}
            node = {"from": {own.hidden: 0}, "activation": "linear", **members}
            yield Section(("nodes", name), node, "What they add to the separate effects. It starts at 0.")

    def output_node(self, name: str) -> Document:
        node, sources = dict(self.outputs[name]), dict(self.sources)
        if self.interactions:
            pairs = {"connect": "pairs"} if "members" in node else {}
            sources[self.interactions.sums[name]] = {"value": 1, "fixed": True, **pairs}
        node |= {"activation": "exp"} if self.is_poisson else {}
        return {"from": sources if any(sources.values()) else list(sources), **node}

    def stages(self) -> list[Section]:
        if not (own := self.interactions):
            return []
        key, later = ("train", "stages"), {"only": [own.hidden, *own.sums.values()], **own.settings}
        return [
            Section(key, {"only": list(self.outputs)}, "First the separate effects."),
            Section(key, later, "Then the interactions."),
        ]

    def laid_on(self, document: Document) -> Document:
        """A spec with the same inputs, outputs and data, and with this model between them."""
        nodes = {s.key[1]: s.entries for s in self.sections() if s.key[0] == "nodes"}
        loss = {"loss": "poisson"} if self.is_poisson else {}
        stages = {"stages": [stage.entries for stage in self.stages()]} if self.interactions else {}
        return document | {
            "defaults": document.get("defaults", {}) | {"curve": self.segments or False},
            "nodes": nodes | {name: self.output_node(name) for name in self.outputs},
            "outputs": {name: output | loss for name, output in document["outputs"].items()},
            "train": {"decay": "auto", **stages},
        }
