"""How members of groups are named, and how names are written as TOML keys."""

import re
from collections.abc import Container, Sequence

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


def matching_order(sources: Sequence[str], targets: Sequence[str]) -> list[int]:
    """For each target label, the position of its source: by name if both have the same names, in any case."""
    for spell in (str, str.casefold):
        position = {spell(label): at for at, label in enumerate(sources)}
        if len(position) == len(sources) == len(targets) and position.keys() == set(map(spell, targets)):
            return [position[spell(label)] for label in targets]
    return list(range(len(targets)))


def unused(name: str, mark: str, taken: Container[str]) -> str:
    """The name, with the mark added until it is not taken."""
    while name in taken:
        name += mark
    return name


def dotted(key: Key) -> str:
    """A key as it is typed after `--set`. Items of a list count from 1."""
    parts = [
        f"[{part + 1}]" if isinstance(part, int) else "." + (part if _BARE.fullmatch(part) else quoted(part))
        for part in key
    ]
    return "".join(parts).removeprefix(".")
