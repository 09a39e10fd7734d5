"""A grid of settings, and the network at each of its points."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

from netspec.errors import Key, NetspecError, Problem, SpecError, quoted
from netspec.network import Network
from netspec.spec.names import dotted
from netspec.spec.source import Source, parse_key, plain
from netspec.training.warm_start import split_columns

Grid = dict[str, list[Any]]
"""Dotted keys, or "variant", to the values to try."""

VARIANT = "variant"
_MOST_POINTS = 100_000
_MAY_VARY = {"row_weight", "validation"}  # in [data]; the rest decides which rows there are, and their splits


def read_grid(net: Network, given: Mapping[str, Any] | Sequence[str] | None) -> Grid:
    """From a mapping, or `KEY=A,B,C` as typed after the command, or else the spec's [sweep]."""
    if not given:
        with net.source.locating():
            return _checked(_flattened(net.spec.sweep), ("sweep",))
    if isinstance(given, Mapping):
        return _checked(_flattened(plain(given)), ())
    return _checked(map(_typed, [given] if isinstance(given, str) else given), ())


def _flattened(table: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """A dotted key without its quotes makes nested tables."""
    for name, values in table.items():
        key = f"{above}.{dotted((name,))}" if above else name
        yield from _flattened(values, key) if isinstance(values, dict) else [(key, values)]


def _typed(text: str) -> tuple[str, list[Any]]:
    """Values are read as those of --set are."""

    def value(word: str) -> Any:
        return Source({}).with_changes([f"value={word}"]).document["value"] if word.strip() else ""

    cuts = [at for at, letter in enumerate(text) if letter == "=" and text[:at].count('"') % 2 == 0]
    if not cuts or not text[cuts[0] + 1 :]:
        raise NetspecError(Problem(f"cannot read {quoted(text)}", "write KEY=A,B,C, as in train.decay=0.1,1"))
    key, words = text[: cuts[0]], text[cuts[0] + 1 :]
    if words[0] not in "[{\"'":
        return key, [value(word) for word in words.split(",")]
    values = value(f"[{words}]")
    return key, values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _checked(pairs: Any, table: Key) -> Grid:
    grid: Grid = {}
    for written, values in pairs:
        key, at = dotted(parse_key(written)), (*table, written) if table else ()
        if not isinstance(values, list) or not values:
            raise SpecError(Problem(f"{key} needs a list of values to try", "write one such as [1, 2]", at))
        if key in grid or len(set(map(repr, values))) < len(values):
            raise SpecError(Problem(f"{key} is in the grid twice, or has a value twice", "keep one", at))
        grid[key] = values
    if not grid:
        hint = 'add [sweep] with "train.decay" = [0.01, 0.1, 1], or give train.decay=0.01,0.1,1'
        raise SpecError(Problem("there is nothing to sweep", hint, table))
    if (size := prod(map(len, grid.values()))) > _MOST_POINTS:
        message = f"the grid has {size:,} points, over the limit of {_MOST_POINTS:,}"
        raise SpecError(Problem(message, "try fewer values", table))
    return grid


def points(grid: Grid) -> list[dict[str, Any]]:
    """The last key changes fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def spelled(value: Any) -> str:
    """As TOML has it, but a word has no quotes."""
    if isinstance(value, list):
        return f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, dict):
        return f"{{ {described(value)} }}"
    return str(value).lower() if isinstance(value, bool) else "(none)" if value == "" else str(value)


def described(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {spelled(value)}" for key, value in point.items())


def at_point(net: Network, point: Mapping[str, Any]) -> Network:
    """The variant is laid over the spec first. The result has no [sweep], and the test rows of `net`."""
    source, changes = net.source, {key: value for key, value in point.items() if key != VARIANT}
    source = source.with_overlays(str(point.get(VARIANT, "")) or None, changes)
    source = replace(
        source, document={key: value for key, value in source.document.items() if key != "sweep"}
    )
    before, after = dict(net.spec.data), dict(source.spec.data)
    if moved := [key for key in before if key not in _MAY_VARY and before[key] != after[key]]:
        message = (
            f"{described(point)} changes data.{moved[0]}, but a sweep compares settings on the same rows"
        )
        raise SpecError(Problem(message, "run one sweep for each, with --set or --variant"))
    edge_list = net.edge_list if source.document.get("edges") == net.source.document.get("edges") else None
    new, data = Network(source, edge_list, net.stored), net.spec.data
    is_drawn = data.split_by is None and data.split is None and data.test_file is None
    if is_drawn and set(new.encoding.input_columns) != set(net.encoding.input_columns):
        return new.overlay({"data.split_by": split_columns(net)})
    return new
