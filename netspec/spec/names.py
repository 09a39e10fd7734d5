"""How members of groups are named, and how names are written as TOML keys."""

import re

from netspec.errors import Key, quoted

ALL_INPUTS = "inputs"
_BARE = re.compile(r"[A-Za-z0-9_-]+")


def member(group: str, label: str | int) -> str:
    return f"{group}[{label}]"


def looks_like_member(name: str) -> bool:
    return name.endswith("]") and "[" in name


def possible_groups(name: str) -> list[str]:
    """The groups that a name could be a member of; a group's name and its labels may hold brackets too."""
    return [name[: at.start()] for at in re.finditer(r"\[", name)] if name.endswith("]") else []


def dotted(key: Key) -> str:
    """A key as it is typed after `--set`. Items of a list count from 1."""
    parts = [
        f"[{part + 1}]" if isinstance(part, int) else "." + (part if _BARE.fullmatch(part) else quoted(part))
        for part in key
    ]
    return "".join(parts).removeprefix(".")
