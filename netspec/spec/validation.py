"""Pydantic's findings, reworded for someone who is looking at a TOML file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from netspec.errors import Key, Problem, SpecError, quoted, suggest
from netspec.spec import columns, data_sources, outputs, schema, train_settings
from netspec.spec.names import dotted
from netspec.spec.values import Affine, Linspace, NamedParameter, Parameter, Section, Weight

INVALID = "invalid"
STRAY = "stray key"
"""The kind of an unknown key that is neither a misspelling nor misplaced, so that nothing refers to it."""

_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a table",
    "finite_number": "a finite number",
    "float_type": "a number",
    "int_type": "a whole number",
    "list_type": "a list",
    "model_type": "a table",
    "string_type": "text in quotes",
    "greater_than": "more than {gt:,g}",
    "greater_than_equal": "at least {ge:,g}",
    "less_than": "less than {lt:,g}",
    "less_than_equal": "at most {le:,}",
    "literal_error": "{expected}",
    "too_long": "a list of at most {max_length}",
    "too_short": "a list of at least {min_length}",
}
# What other tools, and plain English, call these keys.
_SYNONYMS = {
    "algorithm": "optimizer", "alpha": "decay", "batch_size": "batch", "frozen": "fixed", "inputs": "from",
    "iterations": "epochs", "l2": "decay", "learning_rate": "rate", "lr": "rate", "max_iter": "epochs",
    "path": "file", "rep": "restarts", "solver": "optimizer", "stepmax": "epochs", "target": "column",
    "units": "size", "weight": "value", "weight_decay": "decay", "weights": "from",
}  # fmt: skip
_TABLES: dict[tuple[str, ...], type[Section]] = {
    (): schema.Spec,
    ("checks", "*"): schema.Check,
    ("checks", "*", "decreasing"): schema.Trend,
    ("checks", "*", "increasing"): schema.Trend,
    ("checks", "*", "*", "*"): schema.Span,
    ("data",): data_sources.Data,
    ("defaults",): schema.Defaults,
    ("defaults", "scale"): Affine,
    ("defaults", "size"): schema.SizeByInputs,
    ("edges",): data_sources.Edges,
    ("edges", "*"): data_sources.Edges,
    ("inputs", "*"): columns.Input,
    ("loops",): schema.Loops,
    ("nodes", "*"): schema.Node,
    ("outputs", "*"): outputs.Output,
    ("*", "*", "scale"): Affine,
    ("nodes", "*", "*"): Parameter,
    ("nodes", "*", "from", "*"): Weight,
    ("nodes", "*", "conditions", "*"): schema.Condition,
    ("nodes", "*", "from", "*", "empty"): Parameter,
    ("parameters", "*"): NamedParameter,
    ("nodes", "*", "from", "*", "*"): Linspace,
    ("train",): train_settings.Train,
    ("train", "stages", "*"): train_settings.Stage,
    ("train", "stages", "*", "outputs", "*"): outputs.Output,
    ("trained",): schema.Trained,
}


def validate(document: Mapping[str, Any]) -> schema.Spec:
    try:
        return schema.Spec.model_validate(document, context=document)
    except ValidationError as error:
        problems = (_reword(found["loc"], found) for found in error.errors())
        raise SpecError(*(replace(problem, kind=problem.kind or INVALID) for problem in problems)) from None


def _reword(key: Key, found: Mapping[str, Any]) -> Problem:
    kind, value, context = found["type"], found["input"], found.get("ctx", {})
    if kind == "netspec":
        inner = () if context["at"] is None else (context["at"],)
        return Problem(f"{dotted(key)} {context['message']}", context["hint"], (*key, *inner))
    if kind == "extra_forbidden":
        return _unknown_key(key, value)
    if kind == "missing":
        return Problem(f"{dotted(key[:-1])} needs {quoted(key[-1])}", f"add {key[-1]} = ...", key[:-1])
    if key == ("format",):
        hint = f"this netspec reads format {schema.FORMAT}; a later format needs a newer netspec"
        return Problem(f"the spec has format {_shown(value)}", hint, key)
    expected = _EXPECTED.get(kind, "").format(**context).replace("'", '"')
    if not expected:
        return Problem(f"{dotted(key)}: {found['msg']}", key=key)
    hint = ""
    if kind == "literal_error":
        hint = suggest(str(value), expected.split('"')[1::2])
    elif isinstance(value, str) and kind in ("float_type", "int_type", "bool_type"):
        hint = "write it without quotes"
    elif isinstance(value, dict) and kind == "list_type":
        hint = f"start each with [[{dotted(key)}]], in double brackets"
    inner = (value,) if isinstance(value, str) else ()
    return Problem(f"{dotted(key)} must be {expected}, not {_shown(value)}", hint, (*key, *inner))


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else f"a list of {len(value)}"
    return quoted(value) if isinstance(value, str) else str(value).lower()[:40]


def _keys(table: type[Section]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]


def _tables_at(key: Key) -> Iterator[type[Section]]:
    for pattern, table in _TABLES.items():
        if len(pattern) == len(key) and all(p in ("*", part) for p, part in zip(pattern, key, strict=True)):
            yield table


def _unknown_key(key: Key, value: Any) -> Problem:
    name, table = str(key[-1]), next(_tables_at(key[:-1]), Parameter)
    known = _keys(table)
    hint = suggest(_SYNONYMS[name] if _SYNONYMS.get(name) in known else name, known)
    kind = INVALID
    if not hint.startswith("did you mean"):
        homes = [place for place, other in _TABLES.items() if len(place) <= 1 and name in _keys(other)]
        if homes:
            hint = f"it belongs under [{homes[0][0]}]" if homes[0] else "it belongs above the first [table]"
        elif len(key) > 2 and (issubclass(table, Parameter) or isinstance(value, dict)):
            hint = f"a name with a dot in it needs quotes, as in {quoted(f'{key[-2]}.{name}')}; else {hint}"
        elif len(key) == 1:
            kind = STRAY
    where = f" in {dotted(key[:-1])}" if key[:-1] else ""
    return Problem(f"unknown key {quoted(name)}{where}", hint, key, kind=kind)
