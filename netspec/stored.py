"""A network's numbers by name, and the table that holds them beside a large trained spec."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.encoding import Encoding
from netspec.errors import Place, Problem, SpecError
from netspec.files import digest
from netspec.graph.edgelist import EdgeList
from netspec.graph.graph import Graph, Layout

KINDS = ("edge", "weight", "bias", "width", "center", "spread", "fill")
"""An "edge" is a weight that also declares its edge, as a row of an edge file does."""
EDGE, WEIGHT, BIAS, WIDTH, CENTER, SPREAD, FILL = range(len(KINDS))

# A spreadsheet would run a name that starts like a formula. An apostrophe stops that, and is itself escaped.
_NEEDS_APOSTROPHE = re.compile(r"[=+\-@'\t\r]")


@dataclass(frozen=True, eq=False)
class Stored:
    """One row for each number. A row about a node names it as both source and target."""

    names: list[str]
    kind: Ints
    source: Ints
    target: Ints
    value: Floats

    @classmethod
    def of(cls, graph: Graph, given: Floats, encoding: Encoding) -> "Stored":
        plan, inputs = graph.plan, np.arange(graph.plan.inputs)
        kinds = [np.where(graph.from_file, EDGE, WEIGHT), np.repeat([BIAS, WIDTH], plan.nodes)]
        kinds = [np.concatenate(kinds)[: plan.size], np.repeat([CENTER, SPREAD, FILL], plan.inputs)]
        weights = np.where(graph.slots.exists & ~graph.slots.unit, given, np.nan)
        value = np.concatenate([weights, encoding.inputs.center, encoding.inputs.spread, encoding.fill])
        target = np.concatenate([plan.owner, inputs, inputs, inputs])
        source = np.concatenate([plan.source, target[plan.edges :]])
        kind = np.concatenate(kinds)
        return cls(graph.names, kind, source, target, value).rows(~np.isnan(value) | (kind == EDGE))

    def rows(self, chosen: Any) -> "Stored":
        return Stored(
            self.names, self.kind[chosen], self.source[chosen], self.target[chosen], self.value[chosen]
        )

    def renamed(self, rename: Callable[[str], str]) -> "Stored":
        return replace(self, names=[rename(name) for name in self.names])

    @classmethod
    def joined(cls, parts: Sequence["Stored"]) -> "Stored":
        index: dict[str, int] = {}
        codes = [np.array([index.setdefault(name, len(index)) for name in part.names]) for part in parts]
        rows = [
            (p.kind, code[p.source], code[p.target], p.value) for p, code in zip(parts, codes, strict=True)
        ]
        return cls(list(index), *map(np.concatenate, zip(*rows, strict=True)))

    def edge_list(self) -> EdgeList:
        """The wiring alone. The weights come through `slots`, as they are no hand numbers."""
        edges = self.rows(self.kind == EDGE)
        used, codes = np.unique(np.concatenate([edges.source, edges.target]), return_inverse=True)
        source, target = codes.reshape(2, -1)
        return EdgeList(
            [self.names[at] for at in used.tolist()], source, target, np.full(len(source), np.nan)
        )

    def slots(self, layout: Layout) -> Floats:
        """The values that this network has a slot for, and NaN in its other slots."""
        plan, number = layout.plan, self._numbers(layout)
        source, target = number[self.source], number[self.target]
        at_node = np.where(self.kind == BIAS, plan.bias_at, plan.width_at) + target
        slot = np.where(self.kind <= WEIGHT, plan.find_edges(source, target), at_node)
        known = (self.kind <= WIDTH) & (source >= 0) & (target >= 0) & (slot >= 0) & (slot < plan.size)
        values = np.full(plan.size, np.nan)
        values[slot[known]] = self.value[known]
        return values

    def per_input(self, layout: Layout) -> Floats:
        """[3, input]: centers, spreads and fills, NaN where there is none."""
        node = self._numbers(layout)[self.target]
        known = (self.kind >= CENTER) & (node >= 0) & (node < layout.plan.inputs)
        values = np.full((3, layout.plan.inputs), np.nan)
        values[self.kind[known] - CENTER, node[known]] = self.value[known]
        return values

    def _numbers(self, layout: Layout) -> Ints:
        return np.array([layout.index.get(name, -1) for name in self.names], np.int64)

    def to_csv(self) -> bytes:
        import polars as pl

        names = pl.Series(
            ["'" + name if _NEEDS_APOSTROPHE.match(name) else name for name in self.names], dtype=pl.String
        )
        columns = {
            "kind": pl.Series(KINDS).gather(self.kind),
            "source": names.gather(self.source).set(pl.Series(self.kind > WEIGHT), None),
            "target": names.gather(self.target),
            "value": pl.Series(self.value, nan_to_null=True),
        }
        return pl.DataFrame(columns).write_csv().encode()


def read_stored(path: Path) -> Stored:
    """Only netspec writes this table, so anything but its own form is refused, not guessed at."""
    import polars as pl

    hint = "it must stay beside the spec, as it was saved; to change a value, set it in the spec"
    try:
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        cause = f"cannot read the spec's table of values: {getattr(error, 'strerror', error)}"
        raise SpecError(Problem(cause, hint, place=Place(str(path)))) from None
    changed = SpecError(Problem("the table of values was changed after saving", hint, place=Place(str(path))))
    if digest(content) not in path.name:
        raise changed
    try:
        schema: dict[str, Any] = {
            "kind": pl.Enum(KINDS),
            "source": pl.String,
            "target": pl.String,
            "value": pl.Float64,
        }
        table = pl.read_csv(io.BytesIO(content), schema=pl.Schema(schema))
    except pl.exceptions.PolarsError:
        raise changed from None
    ends = pl.concat([table["source"].fill_null(table["target"]), table["target"]])
    names = ends.unique(maintain_order=True)
    source, target = ends.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64).reshape(2, -1)
    kind = table["kind"].to_physical().to_numpy().astype(np.int64)
    return Stored([name.removeprefix("'") for name in names], kind, source, target, table["value"].to_numpy())
