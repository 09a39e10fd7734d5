"""The JSON Schema that lets editors complete and validate specs."""

from typing import Any

from netspec.ops.activations import ACTIVATIONS
from netspec.spec.schema import Spec


def json_schema() -> dict[str, Any]:
    """Describe the spec format, for editors and validators.

    Returns
    -------
    dict
        A JSON Schema, draft 2020-12.

    Examples
    --------
    >>> "nodes" in netspec.json_schema()["properties"]
    True
    """
    schema: dict[str, Any] = _without_null(Spec.model_json_schema())
    built_in = {"properties": {"activation": {"enum": list(ACTIVATIONS)}}}
    schema["if"] = {"anyOf": [{"required": ["activations"]}, {"required": ["extends"]}]}
    schema["else"] = {"properties": {"nodes": {"additionalProperties": built_in}, "defaults": built_in}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _without_null(part: Any) -> Any:
    """TOML has no null, so a key is optional by being left out."""
    if isinstance(part, list):
        return [_without_null(item) for item in part if item != {"type": "null"}]
    if isinstance(part, dict):
        return {key: _without_null(item) for key, item in part.items() if (key, item) != ("default", None)}
    return part
