"""From an edited document back to text: in place, or as an overlay in a variant or over another spec."""

from typing import Any

from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.spec.editing import rewrite
from netspec.spec.names import looks_like_member
from netspec.spec.overlay import entries
from netspec.spec.source import from_document
from netspec.spec.text import Document
from netspec.spec.values import is_number, short_form


def written(design: Design, document: Document) -> str:
    """The text that resolves to `document`. Under a variant, or over another spec, the change is an overlay."""
    assert design.plain is not None
    own, variant = design.plain.layers[-1].text.parse(), design.variant  # type: ignore[union-attr]
    if variant is not None:
        layer = _layer(part(own, "variants", variant), design.plain.document, design.document, document)
        own["variants"] = {**part(own, "variants"), variant: _without_harmful_removals(layer, document)}
    elif "extends" in own:
        base = from_document({"extends": own["extends"]}, design.workspace.folder, (design.workspace.path,))
        own = _without_harmful_removals(_layer(own, base.document, design.document, document), document)
    else:
        return rewrite(design.text, document)
    text = rewrite(design.text, own)
    reached = design.workspace.source(text).with_overlays(variant, ()).document
    got, wanted = (
        _canonical({**each, "variants": {}, "trained": {}}, "fixed") for each in (reached, document)
    )
    if got != wanted:
        where = "the spec that this one extends" if variant is None else "the spec under this variant"
        raise refusal("an overlay cannot say that", f"change it in {where}")
    return text


def _layer(layer: Document, base: Document, old: Document, new: Document) -> Document:
    """`layer`, which takes `base` to `old`, changed so that it takes it to `new`."""
    result = {name: value for name, value in layer.items() if name in new or name not in old}
    result |= {name: False for name in old if name not in new and name in base}
    for name, value in new.items():
        if name in old and _canonical(old[name]) == _canonical(value):
            continue
        merges = isinstance(value, dict) or (isinstance(base.get(name), dict) and _is_value(value))
        if merges and name in base and not _is_names(layer.get(name)):
            versions = (layer.get(name, {}), base[name], old.get(name, {}), value)
            value = _layer(*(_opened(name, each) for each in versions))
            if name != "from" and list(value) == ["value"] and _is_value(value["value"]):
                value = value["value"]
        result[name] = value
    return result


def _without_harmful_removals(layer: Document, wanted: Document) -> Document:
    for name, node in part(layer, "nodes").items():
        # These take no `false`: a mask goes with its group, and members give way to a size.
        for key in ("mask", "members"):
            if entries(node).get(key) is False:
                del node[key]
        # Over an edge file or a group, `false` for a source that was spelled out would remove its parts too.
        sources = part(wanted, "nodes", name, "from")
        if ("edges" in wanted or looks_like_member(name)) and isinstance(entries(node).get("from"), dict):
            node["from"] = {s: p for s, p in node["from"].items() if p is not False or s in sources}
    return layer


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_value(value: Any) -> bool:
    return is_number(value) or (isinstance(value, list) and not _is_names(value))


def _opened(name: str, value: Any) -> Document:
    """The table that an overlay's table is merged into. Any other word, such as a scale's, is replaced."""
    if _is_value(value):
        return {"value": value}
    return {} if isinstance(value, str) and name not in ("from", "inputs", "outputs") else entries(value)


def _canonical(value: Any, ignored: str | None = None) -> Any:
    """One form for all the ways to write a value. The key `ignored` is dropped where it is false."""
    if _is_names(value):
        return entries(value)
    if not isinstance(value, dict):
        return None if value is False else value  # which Python would take for 0
    table = {k: _canonical(item, ignored) for k, item in value.items() if item is not False or k != ignored}
    return short_form(table)
