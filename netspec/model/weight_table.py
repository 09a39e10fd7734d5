"""A network's numbers by name, and the table that holds them beside a large trained spec."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.encoding import Encoding
from netspec.errors import Place, Problem, SpecError
from netspec.files import digest
from netspec.graph.edgelist import ATTRIBUTES, Attributes, EdgeList, blank, is_said
from netspec.graph.graph import Graph, NamedPlan
from netspec.ops.parameters import op_parameters

EDGE, WEIGHT, CENTER, SPREAD, FILL = range(5)
"""The kinds of row. An "edge" is a weight that also declares its edge, as a row of an edge file does."""


def kinds() -> list[str]:
    return ["edge", "weight", "center", "spread", "fill", "bias", *op_parameters()]


# A spreadsheet would run a name that starts like a formula. An apostrophe stops that, and is itself escaped.
_NEEDS_APOSTROPHE = re.compile(r"[=+\-@'\t\r]")


@dataclass(frozen=True, eq=False)
class WeightTable:
    """One row for each number. A row about a node names it as both source and target."""

    names: list[str]
    kind: Ints
    source: Ints
    target: Ints
    value: Floats
    attributes: Attributes
    """The hand value that a trained one began as, and what the edge file said beside its weights."""

    @classmethod
    def of(cls, graph: Graph, given: Floats, hand: Floats, encoding: Encoding) -> "WeightTable":
        plan, inputs = graph.plan, np.arange(graph.plan.inputs)
        per_node = np.repeat([kinds().index(name) for name in ("bias", *plan.op_parameters)], plan.nodes)
        parts = [
            np.where(graph.from_file, EDGE, WEIGHT),
            per_node,
            np.repeat([CENTER, SPREAD, FILL], plan.inputs),
        ]
        weights = np.where(
            graph.declarations.exists & ~(graph.declarations.unit | graph.declarations.generated),
            given,
            np.nan,
        )
        scaling = encoding.inputs
        scales = np.where(scaling.internal, np.nan, [scaling.center, scaling.spread])
        value = np.concatenate([weights, *scales, encoding.fill])
        said = graph.listed | {"hand": np.where(np.isnan(weights), np.nan, hand)}
        if "pull" in said:  # it would otherwise follow the value
            said["toward"] = np.where(np.isnan(said["pull"]), np.nan, graph.parameters.toward[: plan.edges])
        attributes = {key: np.append(a, blank(key, len(value) - len(a))) for key, a in said.items()}
        target = np.concatenate([graph.owner[plan.owner], inputs, inputs, inputs])
        source = np.concatenate([graph.owner[plan.source], target[plan.edges :]])
        kind = np.concatenate(parts)
        return cls(graph.names, kind, source, target, value, attributes).rows(
            ~np.isnan(value) | (kind == EDGE)
        )

    @property
    def is_of_input(self) -> Bools:
        return (self.kind >= CENTER) & (self.kind <= FILL)

    def rows(self, chosen: Any) -> "WeightTable":
        kind, source, target, value = (a[chosen] for a in (self.kind, self.source, self.target, self.value))
        attributes = {key: attribute[chosen] for key, attribute in self.attributes.items()}
        return WeightTable(self.names, kind, source, target, value, attributes)

    def renamed(self, rename: Callable[[str], str], tie_suffix: str = "") -> "WeightTable":
        ties = {
            key: np.where(a == "", a, a + tie_suffix) for key, a in self.attributes.items() if key == "tie"
        }
        return replace(self, names=[rename(name) for name in self.names], attributes=self.attributes | ties)

    @classmethod
    def joined(cls, parts: Sequence["WeightTable"]) -> "WeightTable":
        index: dict[str, int] = {}
        codes = [np.array([index.setdefault(name, len(index)) for name in part.names]) for part in parts]
        rows = [
            (p.kind, code[p.source], code[p.target], p.value) for p, code in zip(parts, codes, strict=True)
        ]
        kind, source, target, value = map(np.concatenate, zip(*rows, strict=True))
        attributes = {
            key: np.concatenate([part.attributes[key] for part in parts]) for key in parts[0].attributes
        }
        return cls(list(index), kind, source, target, value, attributes)

    def edge_list(self) -> EdgeList:
        """The wiring alone. The weights come through `params`, as they are no hand numbers."""
        edges = self.rows(self.kind == EDGE)
        used, codes = np.unique(np.concatenate([edges.source, edges.target]), return_inverse=True)
        source, target = codes.reshape(2, -1)
        names, said = [self.names[at] for at in used.tolist()], edges.attributes.keys() - {"hand"}
        attributes = {key: edges.attributes[key] for key in sorted(said)}
        return EdgeList(names, source, target, np.full(len(source), np.nan), attributes=attributes)

    def params(self, named: NamedPlan, column: str = "value") -> Floats:
        """The values, or hand values, that this network has a parameter for, and NaN in its other parameters."""
        plan, numbers = named.plan, {"value": self.value, **self.attributes}.get(column)
        if numbers is None:
            return np.full(plan.size, np.nan)
        number = self._numbers(named)
        source, target = number[self.source], number[self.target]
        first = np.array([plan.index(name, 0) if name in plan.segments else -plan.size for name in kinds()])
        param = np.where(
            self.kind <= WEIGHT, named.find_weights(source, target), first[self.kind] + named.sum_of[target]
        )
        known = (source >= 0) & (target >= 0) & (param >= 0)
        values = np.full(plan.size, np.nan)
        values[param[known]] = numbers[known]
        return values

    def per_input(self, named: NamedPlan) -> Floats:
        """[3, input]: centers, spreads and fills, NaN where there is none."""
        node = self._numbers(named)[self.target]
        known = self.is_of_input & (node >= 0) & (node < named.plan.inputs)
        values = np.full((3, named.plan.inputs), np.nan)
        values[self.kind[known] - CENTER, node[known]] = self.value[known]
        return values

    def _numbers(self, named: NamedPlan) -> Ints:
        return np.array([named.index.get(name, -1) for name in self.names], np.int64)

    def to_csv(self) -> bytes:
        import polars as pl

        def texts(words: Sequence[str]) -> pl.Series:
            escaped = ["'" + word if _NEEDS_APOSTROPHE.match(word) else word or None for word in words]
            return pl.Series(escaped, dtype=pl.String)

        names = texts(self.names)
        columns = {
            "kind": pl.Series(kinds()).gather(self.kind),
            "source": names.gather(self.source).set(pl.Series(self.kind > WEIGHT), None),
            "target": names.gather(self.target),
            "value": pl.Series(self.value, nan_to_null=True),
        }
        for key in ATTRIBUTES:
            if key in self.attributes and is_said(attribute := self.attributes[key]).any():
                columns[key] = (
                    texts(attribute.tolist()) if key == "tie" else pl.Series(attribute, nan_to_null=True)
                )
        return pl.DataFrame(columns).write_csv().encode()


def read_weight_table(path: Path) -> WeightTable:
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
            "kind": pl.Enum(kinds()),
            "source": pl.String,
            "target": pl.String,
            "value": pl.Float64,
        }
        keys = [key for key in ATTRIBUTES if key.encode() in content.partition(b"\n")[0].strip().split(b",")]
        schema |= {key: pl.String if key == "tie" else pl.Float64 for key in keys}
        table = pl.read_csv(io.BytesIO(content), schema=pl.Schema(schema))
    except pl.exceptions.PolarsError:
        raise changed from None
    ends = pl.concat([table["source"].fill_null(table["target"]), table["target"]])
    names = ends.unique(maintain_order=True)
    source, target = ends.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64).reshape(2, -1)
    kind = table["kind"].to_physical().to_numpy().astype(np.int64)
    if "tie" in keys:
        table = table.with_columns(pl.col("tie").fill_null("").str.strip_prefix("'"))
    attributes = {key: table[key].to_numpy() for key in keys}
    unescaped = [name.removeprefix("'") for name in names]
    return WeightTable(unescaped, kind, source, target, table["value"].to_numpy(), attributes)
