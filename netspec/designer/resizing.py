"""When a group changes size, the lists and matrices of numbers that go by its members change with it."""

import random
from typing import Any

import numpy as np

from netspec.designer.documents import part, refusal, written_edge
from netspec.ops.parameters import node_parameters
from netspec.spec.names import member, possible_groups
from netspec.spec.overlay import entries, without
from netspec.spec.text import Document
from netspec.spec.values import SHAPED_KEYS, as_table, is_number, is_one_to_one, short_form

MOST_MEMBERS = 100_000
_MOST_NUMBERS = 200_000


def refitted(old: Document, new: Document, name: str) -> Document:
    """`new`, which is `old` with another size for the node `name`, is changed in place to suit that size."""
    before, after = _members(old, name), _members(new, name)
    if after == [name] and without(new, *set(before) - {name}) != without(new):
        new["nodes"][name]["size"] = 1  # its members are named elsewhere, so it stays a group
        after = _members(new, name)
    node = new["nodes"][name]
    own = [(node, key) for key in node_parameters() if key in node]
    for table, key in own + [(node["from"], source) for source in _sources(node)]:
        table[key] = _refitted(table[key], len(before), len(after), axis=0)
    for target, other in new["nodes"].items():
        sources, is_silent = _sources(other), _can_be_silent(new, before[-1], target)
        if name in sources and not is_one_to_one(as_table(sources[name]).get("connect")):
            sources[name] = _refitted(sources[name], len(before), len(after), axis=1, is_silent=is_silent)
        elif name not in sources and all(sources.get(each, False) is not False for each in before):
            last = sources[before[-1]]
            weight = 0 if is_silent and "value" in as_table(last) else last
            sources |= {each: sources.get(each, weight) for each in after}
    return without(new, *set(before) - {name, *after})


def _members(document: Document, name: str) -> list[str]:
    node = part(document, "nodes", name)
    default = None if name in part(document, "outputs") else part(document, "defaults").get("size")
    size, labels = node.get("size", default), node.get("members")
    if not isinstance(labels, list):
        labels = list(range(size if type(size) is int and size <= MOST_MEMBERS else 0))
    return [member(name, label) for label in labels] or [name]


def _sources(node: Any) -> Document:
    """Only a table of sources holds numbers."""
    sources = entries(node).get("from")
    return sources if isinstance(sources, dict) else {}


def _can_be_silent(document: Document, source: str, target: str) -> bool:
    """Whether a weight of 0 would leave the target's value as it is, and be free to grow in training."""
    nodes = [part(document, "nodes", each) for each in (*possible_groups(target), target)]
    is_sum = all(node.get("combine", "sum") == "sum" for node in nodes)
    return is_sum and written_edge(document, source, target).keys() <= {"value"}


def _refitted(parameter: Any, before: int, after: int, axis: int, is_silent: bool = False) -> Any:
    """A parameter whose [target, source] numbers have `after` along `axis`, where they had `before`."""
    table, rng = dict(as_table(parameter)), random.Random(before)
    for key in SHAPED_KEYS:
        numbers = np.array(table.get(key), object)
        is_array = numbers.ndim and numbers.size and all(map(is_number, numbers.flat))
        if not is_array or numbers.size % before:
            continue  # one number suits any size, and a mistake is left for the user to see
        kept = list(numbers.reshape(before, -1) if axis == 0 else numbers.reshape(-1, before).T)[:after]
        if after * len(kept[0]) > max(_MOST_NUMBERS, numbers.size):
            raise refusal("that size needs too many numbers for the text", "take the weights away first")
        # Within the others' range, new numbers meet any bound. If they were alike, they would train alike.
        low, high = (0, 0) if is_silent else (numbers.min(), numbers.max())
        added = [
            [min(high, max(low, round(rng.uniform(low, high), 2))) for _ in kept[0]]
            for _ in range(before, after)
        ]
        table[key] = np.array([*kept, *added], object).swapaxes(0, axis).squeeze().tolist()
    return short_form(table)
