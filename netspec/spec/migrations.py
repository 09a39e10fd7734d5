"""A trained spec from an earlier version, rewritten so that it means what it meant then.

Documents arrive here before they are validated, so whatever is malformed is left for validation to report.
"""

import re
from collections.abc import Callable
from itertools import count

from netspec.spec.names import ALL_INPUTS, matching_order
from netspec.spec.overlay import entries, member_labels
from netspec.spec.text import Document
from netspec.version import __version__


def migrated(document: Document) -> Document:
    """The argument is not changed. `[trained] version` stays, as it tells who trained the numbers."""
    version = entries(document.get("trained")).get("version")
    if not (isinstance(version, str) and (numbers := re.match(r"(\d{1,9})\.(\d{1,9})", version))):
        return document
    for since, step in _STEPS:
        if (int(numbers[1]), int(numbers[2])) < since:
            document = step(document)
    return document


def protected(document: Document) -> Document:
    """For saving. An overlay may have added to an old spec something that the next load must not migrate."""
    if migrated(document) == document:
        return document
    return {**document, "trained": {**document["trained"], "version": __version__}}


def _is_reordered(document: Document, source: str, target: str) -> bool:
    """Whether pairing by name could differ from pairing by position."""
    sources, targets = member_labels(document, source), member_labels(document, target)
    if source == ALL_INPUTS:  # an edge file may declare inputs, so their names are not known here
        return bool(targets)
    order = matching_order([str(label) for label in sources or ()], [str(label) for label in targets or ()])
    return order != sorted(order)


def _pair_by_position(document: Document) -> Document:
    """Before 0.2, `connect = "pairs"` ignored the members' names."""
    nodes = dict(entries(document.get("nodes")))
    for name, node in nodes.items():
        sources = entries(entries(node).get("from"))
        changed = {
            source: {**parameter, "connect": "positions"}
            for source, parameter in sources.items()
            if str(entries(parameter).get("connect")).strip().lower() == "pairs"
            and _is_reordered(document, source, name)
        }
        if changed:
            nodes[name] = {**node, "from": sources | changed}
            document = {**document, "nodes": nodes}
    return document


def _mask_by_position(document: Document) -> Document:
    """Before 0.2, so did a mask. It now passes through a group that has the softmax's own member names."""
    for name, node in entries(document.get("nodes")).items():
        mask = entries(node).get("mask")
        if isinstance(mask, str) and mask != ALL_INPUTS and _is_reordered(document, mask, name):
            taken = {*entries(document.get("inputs")), *document["nodes"]}
            names = (f"{name}_mask{number if number > 1 else ''}" for number in count(1))
            free = next(each for each in names if each not in taken)
            copy = {
                "members": [str(label) for label in member_labels(document, name) or ()],
                "from": {mask: {"value": 1, "fixed": True, "connect": "positions"}},
                "activation": "linear",
                "bias": False,
            }
            document = {**document, "nodes": {**document["nodes"], name: {**node, "mask": free}, free: copy}}
    return document


def _record_copies(document: Document) -> Document:
    """Before 0.2, only its nodes' names told that a spec averages several starts."""
    outputs, copies = entries(document.get("outputs")), dict[str, int]()
    for name in entries(document.get("nodes")):
        if (found := re.fullmatch(r"(.*?)(@+)(\d{1,9})", name, re.S)) and found[1] in outputs:
            copies[found[2]] = max(copies.get(found[2], 0), int(found[3]))
    copies = {mark: count for mark, count in sorted(copies.items()) if count > 1}
    return {**document, "trained": {"copies": copies, **document["trained"]}} if copies else document


_STEPS: list[tuple[tuple[int, int], Callable[[Document], Document]]] = [
    ((0, 2), _pair_by_position),
    ((0, 2), _mask_by_position),
    ((0, 2), _record_copies),
]
"""Each step, with the first version whose specs do not need it."""
