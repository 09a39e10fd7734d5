"""The one overlay rule, behind `extends`, variants, `--set` and sweeps.

Tables merge, lists replace, a number on a parameter changes only its value, and `false` removes an edge or a
node. Nothing here changes its arguments; what is unchanged is shared.
"""

from typing import Any, TypeGuard

from netspec import limits
from netspec.errors import Key, Problem, SpecError, quoted
from netspec.spec.names import ALL_INPUTS, dotted, member, possible_groups
from netspec.spec.text import Document
from netspec.spec.values import as_table

_RIVALS = {
    "data": [{"file", "rows"}, {"test", "test_file", "split"}],
    "inputs": [{"levels", "categories", "columns"}],
    "nodes": [{"bias", "threshold"}, {"size", "members"}],
}


def overlay(base: Document, top: Document) -> Document:
    merged: Document = _Overlay(base).merge(base, top, ())
    if "edges" not in merged:  # an edge file would bring a deleted name back, so there `false` stays
        for table in ("inputs", "nodes"):
            for name in _removed(top.get(table)):
                if name in _entries(base.get(table)) and not possible_groups(name):
                    merged = without(merged, name)
    return merged


def nested(key: Key, value: Any) -> Document:
    """The overlay that sets one key."""
    for part in reversed(key):
        value = {part: value}
    document: Document = value
    return document


def without(document: Document, name: str) -> Document:
    """The spec less an input or node, the edges that leave it and its use as an output."""

    def drop(entries: Any) -> Any:
        kept = [entry for entry in _entries(entries) if name != entry and name not in possible_groups(entry)]
        if isinstance(entries, dict):
            return {entry: entries[entry] for entry in kept}
        return kept if isinstance(entries, list | str) else entries

    result = {
        key: drop(value) if key in ("inputs", "nodes", "outputs") else value
        for key, value in document.items()
    }
    if isinstance(result.get("nodes"), dict):
        result["nodes"] = {
            key: {**node, "from": drop(node["from"])} if isinstance(node, dict) and "from" in node else node
            for key, node in result["nodes"].items()
        }
    return result


def _entries(value: Any) -> Document:
    """A table of entries, also where a list of names stands for one."""
    if isinstance(value, dict):
        return value
    return {name: {} for name in (value if isinstance(value, list) else [value]) if isinstance(name, str)}


def _is_size(value: Any) -> TypeGuard[int]:
    return isinstance(value, int) and 0 < value <= limits.NODES


def _removed(entries: Any) -> list[str]:
    return [name for name, entry in _entries(entries).items() if entry is False]


def _is_parameter(key: Key) -> bool:
    if key[:1] != ("nodes",):
        return False
    return (len(key) == 3 and key[2] in ("bias", "threshold", "width")) or (
        len(key) == 4 and key[2] == "from"
    )


class _Overlay:
    def __init__(self, base: Document) -> None:
        self.inputs, self.nodes = _entries(base.get("inputs")), _entries(base.get("nodes"))
        self.default_size = _entries(base.get("defaults")).get("size")
        self.outputs = _entries(base.get("outputs"))
        self.has_edge_file = "edges" in base

    def merge(self, base: Any, top: Any, key: Key) -> Any:
        if _is_parameter(key):
            if top is False or base is False or not any(isinstance(side, dict) for side in (base, top)):
                return top
            merged = as_table(base) | as_table(top)
            return merged if list(merged) != ["value"] else merged["value"]
        if not isinstance(top, dict):
            return top
        if len(key) == 3 and key[0] == "nodes" and key[2] == "from":
            return self.merge_sources(base, top, key)
        if key in (("inputs",), ("outputs",)):
            base = _entries(base)
        if not isinstance(base, dict):
            return top
        rivals = _RIVALS.get(str(key[0]), []) if len(key) == (1 if key[:1] == ("data",) else 2) else []
        ousted = {name for names in rivals if names & top.keys() for name in names - top.keys()}
        merged = {name: value for name, value in base.items() if name not in ousted}
        for name, value in top.items():
            merged[name] = self.merge(base[name], value, (*key, name)) if name in base else value
        if key in (("outputs",), ("data",)):
            return {name: value for name, value in merged.items() if value is not False}
        return merged

    def merge_sources(self, base: Any, top: Document, key: Key) -> Document:
        node = str(key[1])
        layered = self.has_edge_file or bool(possible_groups(node))
        if layered and isinstance(base, list):
            message = (
                f"{dotted(key)} is a list that replaces other edges, so a table cannot be merged into it"
            )
            raise SpecError(Problem(message, "overlay it with a whole list", key))
        sources = dict(_entries(base))
        for name, parameter in top.items():
            # To reach one member of a source, or one of "inputs", the wider source is first spelled out.
            for wider in (ALL_INPUTS, *possible_groups(name)):
                parts = self.parts(wider) if sources.get(wider, False) is not False else {}
                if name in parts or any(group in parts for group in possible_groups(name)):
                    sources = self.spell_out(sources, wider, parts, key)
            if parameter is False and name in sources and not layered:
                del sources[name]
            else:
                sources[name] = (
                    self.merge(sources[name], parameter, (*key, name)) if name in sources else parameter
                )
        return sources

    def labels(self, name: str) -> list[Any] | None:
        entry = self.inputs.get(name, self.nodes.get(name))
        if not isinstance(entry, dict):
            return None
        labels = entry.get("categories") or entry.get("columns") or entry.get("members")
        size = entry.get(
            "size", self.default_size if name in self.nodes and name not in self.outputs else None
        )
        return labels if isinstance(labels, list) else list(range(size)) if _is_size(size) else None

    def parts(self, source: str) -> dict[str, int]:
        """What a source divides into, with the number of nodes in each part."""
        if source == ALL_INPUTS:
            return {name: len(self.labels(name) or [name]) for name in self.inputs}
        return {member(source, label): 1 for label in self.labels(source) or []}

    def spell_out(self, sources: Document, wider: str, parts: dict[str, int], key: Key) -> Document:
        parameter = as_table(sources[wider])
        shaped = [name for name in ("value", "toward") if isinstance(parameter.get(name), list | dict)]
        if (
            parameter.get("connect") == "pairs"
            or any(isinstance(parameter[name], dict) for name in shaped)
            or (wider == ALL_INPUTS and self.has_edge_file)
        ):
            message = f"an overlay cannot reach one part of {quoted(wider)} in {dotted(key)}"
            raise SpecError(Problem(message, "overlay the whole source, or one member of the target", key))
        pieces, at = {}, 0
        for part, count in parts.items():
            piece = parameter | {name: _columns(parameter[name], at, count, len(parts)) for name in shaped}
            pieces[part] = piece if list(piece) != ["value"] else piece["value"]
            at += count
        return {
            name: value
            for old, kept in sources.items()
            for name, value in (pieces.items() if old == wider else [(old, kept)])
        }


def _columns(values: list[Any], first: int, count: int, parts: int) -> Any:
    """The values of sources first..first+count-1, from a list or a matrix."""
    if values and all(isinstance(row, list) for row in values):
        return [_columns(row, first, count, 0) for row in values]
    if parts == 1:
        return values
    return values[first] if count == 1 and first < len(values) else values[first : first + count]
