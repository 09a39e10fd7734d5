"""Single lines of a spec that is being written."""

from typing import Any

import tomlrt

from netspec.spec.names import dotted
from netspec.spec.source import plain


def toml_line(key: str, value: Any) -> str:
    return f"{dotted((key,))} = {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(toml_line(*entry) for entry in value.items())} }}" if value else "{}"
    document = tomlrt.loads("")
    document["key"] = plain(value)
    return tomlrt.dumps(document).rstrip("\n").removeprefix("key = ")


def toml_comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text)
