"""The one overlay rule, behind `extends`, variants, `--set` and sweeps.

Tables merge, checks merge by name, other lists replace, a number on a parameter changes only its value, and
`false` removes an edge or a node. Merging never changes its arguments; what is unchanged is shared.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeGuard

from netspec.errors import Key, Problem, SpecError, quoted, suggest
from netspec.ops.parameters import node_parameters
from netspec.spec import limits
from netspec.spec.columns import Input, with_empty_word
from netspec.spec.names import ALL_INPUTS, dotted, member, possible_groups
from netspec.spec.text import Document
from netspec.spec.values import LOWERED_KEYS, SHAPED_KEYS, as_table, is_one_to_one, ousted_keys, short_form

_EXCLUSIVE = {
    "data": [{"file", "rows"}, {"test", "test_file", "split"}],
    "inputs": [{"levels", "categories", "columns", "sequence"}],
    "nodes": [{"bias", "threshold"}, {"size", "members"}, {"formula", "rule"}],
}
_LABELS = (("categories",), ("columns",), ("members",))


def overlay(base: Document, top: Document) -> Document:
    base = _without_trained_members(base, top)
    merged: Document = _Overlay(base).merge(base, top, ())
    if isinstance(top.get("checks"), list):
        merged["checks"] = _without_removed_checks(base.get("checks"), merged["checks"])
    if "edges" not in merged:  # an edge file would bring a deleted name back, so there `false` stays
        for table in ("inputs", "nodes"):
            names = [name for name in _removed(top.get(table)) if not possible_groups(name)]
            _refuse_absent(names, entries(base.get(table)), (table,))
            merged = without(merged, *names) if names else merged
    return _with_ties_following(merged, top)


def _without_trained_members(base: Document, top: Document) -> Document:
    """Training writes a group's curves and conditions under its members, where they would outrank a change to it."""
    nodes, changed = dict(entries(base.get("nodes"))), entries(top.get("nodes"))
    for name, node in nodes.items() if "trained" in base else ():
        change = next((changed[group] for group in possible_groups(name) if group in changed), None)
        if isinstance(node, dict) and isinstance(change, dict):
            has_new_text = change.keys() & {"rule", "formula"} or change.get("soft") is False
            nodes[name] = {
                key: value for key, value in node.items() if key != "conditions" or not has_new_text
            }
            if isinstance(node.get("from"), dict):
                sources = node["from"].items()
                nodes[name]["from"] = {s: edge for s, edge in sources if not _is_replaced(s, edge, change)}
    return {**base, "nodes": nodes} if "trained" in base and nodes else base


def _is_replaced(source: str, edge: Any, change: Document) -> bool:
    """Whether a change to a group takes the place of what training wrote for one of its members' edges."""
    if not (isinstance(edge, dict) and edge.keys() & LOWERED_KEYS):
        return False
    if "formula" in change or not isinstance(sources := change.get("from", {}), dict):
        return True
    said = [sources[name] for name in (source, *possible_groups(source), ALL_INPUTS) if name in sources]
    return any(new is False or ousted_keys(as_table(new)) & edge.keys() & {"curve", "bands"} for new in said)


def _refuse_absent(removed: list[str], table: Document, key: Key) -> None:
    for name in removed:
        if name not in table:
            message = f"there is no {quoted(name)} in {dotted(key)} to remove"
            raise SpecError(Problem(message, suggest(name, table), (*key, name)))


def _check_name(check: Any) -> str | None:
    name = entries(check).get("name")
    return name if isinstance(name, str) else None


def _merge_checks(base: list[Any], top: list[Any]) -> list[Any]:
    """A check wholly replaces the one with its name, since an inherited `when` would silently weaken it."""
    replaced = {*map(_check_name, top)} - {None}
    merged, pending = [], list(top)
    for check in base:
        if (name := _check_name(check)) in replaced:
            merged += [new for new in pending if _check_name(new) == name]
            pending = [new for new in pending if _check_name(new) != name]
        else:
            merged.append(check)
    return merged + pending


def _without_removed_checks(base: Any, merged: list[Any]) -> list[Any]:
    inherited = [name for check in (base if isinstance(base, list) else ()) if (name := _check_name(check))]
    removed = [check for check in merged if entries(check).get("remove") is True]
    _refuse_absent([str(_check_name(check)) for check in removed], dict.fromkeys(inherited), ("checks",))
    return [check for check in merged if check not in removed]


def key_in_layer(key: Key, merged: Document, layer: Document) -> Key:
    """A key of the merged document as one of its layers has it: there, a check has another position or none."""
    checks, own = merged.get("checks"), layer.get("checks")
    if key[:1] != ("checks",) or len(key) < 2 or not isinstance(key[1], int):
        return key
    if not (isinstance(checks, list) and isinstance(own, list)):
        return key
    return next(
        (("checks", at, *key[2:]) for at, check in enumerate(own) if [check] == checks[key[1] :][:1]), ()
    )


def parameters(document: Document) -> Iterator[tuple[Key, Any]]:
    yield from ((("parameters", name), each) for name, each in entries(document.get("parameters")).items())
    for name, node in entries(document.get("nodes")).items():
        for field, value in node.items() if isinstance(node, dict) else ():
            if field == "from" and isinstance(value, dict):
                yield from ((("nodes", name, field, source), each) for source, each in value.items())
            elif _is_parameter(("nodes", name, field)):
                yield ("nodes", name, field), value


def stated_values(document: Document) -> set[Key]:
    """The keys of the parameters to which a document gives a value."""
    return {key for key, value in parameters(document) if as_table(value).get("value", False) is not False}


def _with_ties_following(merged: Document, top: Document) -> Document:
    """A new value for one use of a tie is a new value for the tie, so its other uses give up theirs."""
    valued = stated_values(top)
    if not valued:
        return merged
    tied = {
        key: p["tie"]
        for key, p in parameters(merged)
        if isinstance(p, dict) and isinstance(p.get("tie"), str)
    }
    tied |= {key: str(key[1]) for key, _ in parameters(merged) if key[0] == "parameters"}
    changed = {tied[key] for key in valued & tied.keys()}
    for key, tie in tied.items():
        if tie in changed and key not in valued:
            merged = _Overlay(merged).merge(merged, nested(key, {"value": False}), ())
    return merged


def nested(key: Key, value: Any) -> Document:
    """The overlay that sets one key."""
    for part in reversed(key):
        value = {part: value}
    document: Document = value
    return document


def table_at(document: Document, *key: str) -> Document:
    """The table under a key of an overlay that is being built. It is added if it is not there yet."""
    for part in key:
        document = document.setdefault(part, {})
    return document


def without(document: Document, *names: str) -> Document:
    """The spec less some inputs or nodes, the edges that leave them, and their use as outputs and masks."""
    gone = set(names)

    def is_gone(name: Any) -> bool:
        return isinstance(name, str) and not gone.isdisjoint([name, *possible_groups(name)])

    def drop(table: Any) -> Any:
        if isinstance(table, dict):
            return {name: entry for name, entry in table.items() if not is_gone(name)}
        if isinstance(table, list | str):
            return [name for name in entries(table) if not is_gone(name)]
        return table

    def unwired(node: Document) -> Document:
        kept = {key: value for key, value in node.items() if key != "mask" or not is_gone(value)}
        return {**kept, "from": drop(node["from"])} if "from" in node else kept

    result = {
        key: drop(value) if key in ("inputs", "nodes", "outputs") else value
        for key, value in document.items()
    }
    if isinstance(nodes := result.get("nodes"), dict):
        result["nodes"] = {name: unwired(n) if isinstance(n, dict) else n for name, n in nodes.items()}
    return result


def entries(value: Any) -> Document:
    """A table of entries, also where a list of names stands for one. Anything else holds none."""
    if isinstance(value, dict):
        return value
    return {name: {} for name in (value if isinstance(value, list) else [value]) if isinstance(name, str)}


def member_labels(document: Document, name: str) -> list[Any] | None:
    """Those of a group, as they are written."""
    return _Overlay(document).labels(name)


def _same_length(one: Any, other: Any) -> bool:
    return isinstance(one, list) and isinstance(other, list) and len(one) == len(other)


def _is_size(value: Any) -> TypeGuard[int]:
    return isinstance(value, int) and 0 < value <= limits.NODES


def _removed(table: Any) -> list[str]:
    return [name for name, entry in entries(table).items() if entry is False]


def _ousted_by_text(base: Document, top: Document) -> set[str]:
    """A formula or a rule takes the place of a node's edges, and a list of sources takes theirs."""
    texts = {"formula", "rule"}
    if texts & top.keys() and not texts & base.keys():
        return {"from", "combine", "activation", *node_parameters()}
    if top.get("rule", base.get("rule")) != base.get("rule") or "formula" in top or top.get("soft") is False:
        stays_soft = "formula" not in top and top.get("soft", base.get("soft"))
        return (
            {"conditions"}
            if stays_soft
            else {"conditions", "soft", "from", *["activation"] * ("rule" in top)}
        )
    return texts if "from" in top and not top.get("soft", base.get("soft")) else set()


def _is_parameter(key: Key) -> bool:
    if key[:1] != ("nodes",):
        return len(key) == 2 and key[0] == "parameters"
    return (len(key) == 3 and key[2] in node_parameters()) or (len(key) == 4 and key[2] == "from")


class _Overlay:
    def __init__(self, base: Document) -> None:
        self.inputs, self.nodes = entries(base.get("inputs")), entries(base.get("nodes"))
        self.default_size = entries(base.get("defaults")).get("size")
        self.outputs = entries(base.get("outputs"))
        self.has_edge_file = "edges" in base
        self.is_positional = "trained" in base and "values" not in entries(base["trained"])

    def merge(self, base: Any, top: Any, key: Key) -> Any:
        if _is_parameter(key):
            if top is False or base is False or not any(isinstance(side, dict) for side in (base, top)):
                return top
            base, top = as_table(base), as_table(top)
            ousted = ousted_keys(top) if base.keys() & LOWERED_KEYS or top.keys() & LOWERED_KEYS else set()
            if ousted & base.keys() & {"curve", "bands"}:  # the heights of a curve mean nothing for a weight
                ousted |= {"hand", "toward"}
            merged = {name: value for name, value in base.items() if name not in ousted} | top
            if merged.get("value") is False:
                del merged["value"]
            return short_form(merged)
        is_checks = key == ("checks",) or (key[:1], key[2:]) == (("variants",), ("checks",))
        if is_checks and top and isinstance(base, list) and isinstance(top, list):
            return _merge_checks(base, top)
        if not isinstance(top, dict):
            if self.is_positional and key[2:] in _LABELS and base != top and _same_length(base, top):
                message = f"the trained weights go by the order of {dotted(key)}, so it cannot change"
                raise SpecError(Problem(message, "train the changed spec with --start-from", key))
            return top
        if key == ("edges",) and base and isinstance(base, list) and "file" not in top:
            return [self.merge(base[0], top, key), *base[1:]]
        if len(key) == 3 and key[0] == "nodes" and key[2] == "from":
            return self.merge_sources(base, top, key)
        if key in (("inputs",), ("outputs",)):
            base = entries(base)
        if not isinstance(base, dict):
            return top
        exclusive = _EXCLUSIVE.get(str(key[0]), []) if len(key) == (1 if key[:1] == ("data",) else 2) else []
        ousted = {name for names in exclusive if names & top.keys() for name in names - top.keys()}
        ousted |= _ousted_by_text(base, top) if len(key) == 2 and key[0] == "nodes" else set()
        merged = {name: value for name, value in base.items() if name not in ousted}
        for name, value in top.items():
            merged[name] = self.merge(merged[name], value, (*key, name)) if name in merged else value
        if key in (("outputs",), ("data",)):
            _refuse_absent(_removed(top), base, key)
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
        sources = dict(entries(base))
        for name, parameter in self.narrowed(top, sources, key).items():
            # To reach one member of a source, or one of "inputs", the wider source is first spelled out.
            for wider in (ALL_INPUTS, *possible_groups(name)):
                parts = self.parts(wider) if sources.get(wider, False) is not False else {}
                if name in parts or any(group in parts for group in possible_groups(name)):
                    sources = self.spell_out(sources, wider, parts, key)
            if parameter is False and not layered:
                _refuse_absent([name], sources, key)
                del sources[name]
            else:
                sources[name] = (
                    self.merge(sources[name], parameter, (*key, name)) if name in sources else parameter
                )
        return sources

    def narrowed(self, top: Document, sources: Document, key: Key) -> Document:
        """The overlay, with a group or "inputs" spelled out where the base names its parts."""
        for name, parameter in top.items():
            parts = {} if name in sources else self.parts(name)
            if named := [part for part in parts if sources.get(part, False) is not False]:
                if parameter is False:
                    top = dict.fromkeys(named, False) | {n: p for n, p in top.items() if n != name}
                elif top.keys().isdisjoint(parts):
                    spelled = self.spell_out(top, name, parts, key)
                    top = {n: p for n, p in spelled.items() if n not in parts or sources.get(n) is not False}
        return top

    def labels(self, name: str) -> list[Any] | None:
        entry = self.inputs.get(name, self.nodes.get(name))
        if not isinstance(entry, dict):
            return None
        if entry.get("sequence"):
            with suppress(ValueError):
                return Input.model_validate(entry).labels
        labels = entry.get("categories") or entry.get("columns") or entry.get("members")
        if isinstance(labels, list) and entry.get("categories"):
            return with_empty_word(labels, entry.get("missing"))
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
        shaped = [name for name in SHAPED_KEYS if isinstance(parameter.get(name), list | dict)]
        if (
            is_one_to_one(parameter.get("connect"))
            or any(isinstance(parameter[name], dict) for name in shaped)
            or (wider == ALL_INPUTS and self.has_edge_file)
        ):
            message = f"an overlay cannot reach one part of {quoted(wider)} in {dotted(key)}"
            raise SpecError(Problem(message, "overlay the whole source, or one member of the target", key))
        pieces, at = {}, 0
        for part, count in parts.items():
            piece = parameter | {name: _columns(parameter[name], at, count, len(parts)) for name in shaped}
            pieces[part] = short_form(piece)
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
