"""Bring TOML text into line with a document, touching only what differs, so that comments and layout stay."""

import re
from typing import Any

import tomlrt

from netspec.errors import Key
from netspec.spec.schema import Spec
from netspec.spec.text import STRING, Document

_LINE = 100
_USUAL_ORDER = list(Spec.model_fields)


def rewrite(text: str, document: Document) -> str:
    tree = tomlrt.loads(text)
    old = tree.to_dict()
    _update(tree, old, document, ())
    # New sections land at the end of the text; they belong with their kind.
    kept = [n for n in old if n in document and isinstance(old[n], dict) == isinstance(document[n], dict)]
    if len(kept) < len(document) or _names(document.get("nodes")) - _names(old.get("nodes")):
        tree.sort(key=_in_usual_order(kept, document).index)
    return tomlrt.dumps(tree)


def _in_usual_order(kept: list[str], document: Document) -> list[str]:
    """The keys that are `kept` where they are, with the document's other keys among them."""
    order = list(kept)
    for name in [name for name in document if name not in kept]:
        later = _USUAL_ORDER[_USUAL_ORDER.index(name) + 1 :] if name in _USUAL_ORDER else []
        # Nothing goes above the first key, since the comment there is the file's own.
        places = [at for at, n in enumerate(order) if n in later and (at or isinstance(document[n], dict))]
        order.insert(min(places, default=len(order)), name)
    return order


def _names(table: Any) -> set[str]:
    return set(table) if isinstance(table, dict) else set()


def _same(old: Any, new: Any) -> bool:
    """Python has `False == 0`, but `bias = false` is not `bias = 0`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return list(old) == list(new) and all(_same(old[name], new[name]) for name in old)
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


def _update(table: Any, old: Document, new: Document, key: Key, inline: bool = False) -> None:
    for name, value in new.items():
        if name not in old:
            _put(table, (*key, name), value, inline)
        elif isinstance(value, dict) and isinstance(old[name], dict):
            if not _same(old[name], value):
                _update(table[name], old[name], value, (*key, name), inline or table[name].is_inline)
                _shorten(table, (*key, name), value, inline)
        elif not _same(old[name], value):
            _replace(table, (*key, name), value, inline)
    for name in old.keys() - new.keys():
        del table[name]
    # The order of inputs, and of levels, decides what a list of weights means.
    if key == ("inputs",) and list(table) != list(new):
        table.sort(key=list(new).index)


def _replace(table: Any, key: Key, value: Any, inline: bool) -> None:
    """Comments in and beside the old value move above the new one, where they cannot stay as they are."""
    name, old = key[-1], table[key[-1]]
    inner = _inner_comments(old)
    if _is_section(key, value, inline):
        if key == (next(iter(table)),) and not table.preamble and name in table.leading_comments:
            table.preamble = table.leading_comments.pop(name)  # the comment at the top is the file's own
        above = [*table.leading_comments.get(name, ()), *inner, *filter(None, [table.comments.get(name)])]
        _put(table, key, value, inline)
        if above and isinstance(value, dict):
            table[name].header_leading_comments = above
    else:
        _put(table, key, value, inline)
        if inner:
            table.leading_comments[name] = [*table.leading_comments.get(name, ()), *inner]


def _inner_comments(value: Any) -> list[str]:
    if not isinstance(value, tomlrt.Array) or not value.multiline:
        return []
    alone = tomlrt.loads("")
    alone["value"] = value
    return [
        found.strip() for found in re.findall(rf"#([^\n]*)|{STRING}", tomlrt.dumps(alone)) if found.strip()
    ]


def _shorten(table: Any, key: Key, value: Document, inline: bool) -> None:
    """A line that has grown too long becomes a section, with a line for each entry."""
    name = key[-1]
    is_long = table[name].is_inline and _is_section(key, value, inline) and len(repr(value)) > 2 * _LINE
    if is_long and not table[name].multiline:
        _replace(table, key, value, inline)


def _is_section(key: Key, value: Any, inline: bool) -> bool:
    """Whether a new value is better under a [header] than on one line."""
    if inline:
        return False
    if isinstance(value, list):
        return key in (("checks",), ("train", "stages")) and bool(value) and isinstance(value[0], dict)
    if not isinstance(value, dict):
        return False
    if len(key) == 3 and (key[0], key[2]) == ("nodes", "conditions"):
        return bool(value)
    if len(key) == 1 or (len(key) == 2 and key[0] in ("nodes", "variants", "trained")):
        return True
    return len(repr(value)) > _LINE and ((key[-1] == "from" and len(key) == 3) or key[0] == "trained")


def _break_rows(table: Any, name: Any, value: Any) -> None:
    """A long list of rows, or of a curve's points, gets a line for each."""
    if isinstance(value, dict):
        for part in value.keys() & {"curve", "bands"}:
            _break_rows(table[name], part, value[part])
    elif isinstance(value, list) and value and isinstance(value[0], list | dict) and len(repr(value)) > _LINE:
        table[name].multiline = True


def _put(table: Any, key: Key, value: Any, inline: bool) -> None:
    name = key[-1]
    if not _is_section(key, value, inline):
        table[name] = value
        _break_rows(table, name, value)
    elif isinstance(value, list):
        table[name] = tomlrt.AoT(value)
    elif value and all(
        isinstance(value[part], dict) and _is_section((*key, part), value[part], inline) for part in value
    ):
        for part in value:  # a header with only other sections under it would say nothing
            _update(table.install((name, part), tomlrt.Table.section({})), {}, value[part], (*key, part))
    else:
        table[name] = tomlrt.Table.section({})
        _update(table[name], {}, value, key)
