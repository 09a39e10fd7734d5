"""A network as an ONNX model. It works on whole blocks of nodes, as arrays of [node, row]."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from netspec.arrays import Ints
from netspec.codegen.empty_cells import missing_codes
from netspec.codegen.program import from_scale, members, refuse_loops, runnable, to_scale
from netspec.data.encoding import Field
from netspec.data.tables.notation import meaning
from netspec.data.tables.spelling import MARKERS, by_fold, fold, spelled
from netspec.data.targets import Target
from netspec.errors import NetspecError, Problem, listed
from netspec.graph.walk import Walk
from netspec.model.model import Model
from netspec.ops import series
from netspec.ops.combiners import Combiner
from netspec.ops.tracing import trace
from netspec.version import __version__

_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8
_OPERATORS = {
    **{name: name.title() for name in ("add", "sqrt", "exp", "log", "sin", "cos", "tanh", "where")},
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "negative": "Neg",
    "positive": "Identity",
    "power": "Pow",
    "absolute": "Abs",
    "maximum": "Max",
    "minimum": "Min",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "less": "Less",
    "less_equal": "LessOrEqual",
}
_MOST_PER_ROW, _BATCH_VALUES = 1024, 2**20
"""A network that holds more values than the first for each row is run in batches of about the second."""


def to_onnx(model: Model) -> bytes:
    """An input for each column, of doubles or strings, and an output for each column that `predict` gives."""
    refuse_loops(model, "an ONNX model")
    return _Builder(model).build()


def _spellings(words: Sequence[str], codes: Sequence[str]) -> dict[str, int]:
    """Texts to their positions among the words; an empty cell comes after the last.

    ONNX's own way to ignore letter case depends on the machine's locales, so the usual cases are listed.
    """
    meanings: dict[str | float, list[int]] = {}
    for at, word in enumerate(words):
        meanings.setdefault(meaning(word), []).append(at)
    folded, found = by_fold(words), {}
    usual = [
        case(text) for text in (*words, *codes) for case in (str.lower, str.upper, str.title, str.capitalize)
    ]
    numbers = [number for text in (*words, *codes) if isinstance(number := meaning(text), float)]
    floats = [*map(repr, numbers), *map(spelled, numbers)]
    empty = {"", *MARKERS, *(text for text in (*usual, *floats) if meaning(text) in map(meaning, codes))}
    for text in sorted({*usual, *floats, *empty}):
        matches = folded.get(fold(text)) or meanings.get(meaning(text)) or [len(words)] * (text in empty)
        if len(matches) == 1:
            found[text] = matches[0]
    return found | {word: at for at, word in enumerate(words)}


class _Builder(Walk[str]):
    def __init__(self, model: Model) -> None:
        self.model, self.plan, self.encoding = model, model.graph.plan, runnable(model)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.outputs: list[Any] = []
        self.blocks: list[str] = []
        self.prefix = "/"
        while any(
            name.startswith(self.prefix) for name in [*model.graph.names, *self.encoding.input_columns]
        ):
            self.prefix += "/"
        self.numbers = count()
        self.per_row = self.plan.nodes
        """How many values are held for each row."""
        self.primitives = {
            **{name: partial(self.op, operator) for name, operator in _OPERATORS.items()},
            "square": lambda x: self.op("Mul", x, x),
            # onnxruntime's Atan takes no doubles.
            "arctan": lambda x: trace(self.primitives, series.arctan, x),
            "log1p": lambda x: self.op("Log", self.op("Add", x, self.tensor(1.0))),
            "constant": self.tensor,
        }

    def op(self, operator: str, *arguments: str, into: str | None = None, **attributes: Any) -> str:
        name = into or f"{self.prefix}{next(self.numbers)}"
        self.nodes.append(helper.make_node(operator, arguments, [name], **attributes))
        return name

    def tensor(self, value: Any) -> str:
        name = f"{self.prefix}{next(self.numbers)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def column(self, values: Any) -> str:
        return self.tensor(np.asarray(values, float)[:, None])

    def stack(self, parts: list[str], positions: Any) -> str:
        """Join arrays, and sort their rows by `positions`."""
        joined = parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=0)
        is_sorted = (np.diff(positions) > 0).all()
        return joined if is_sorted else self.op("Gather", joined, self.tensor(np.argsort(positions)))

    def _sorted_values(self, nodes: Ints) -> str:
        """The values of some nodes, which are in rising order, from whichever blocks hold them."""
        bounds, parts = self.plan.bounds, []
        block = bounds.searchsorted(nodes, side="right") - 1
        for at in np.unique(block).tolist():
            rows, whole = nodes[block == at] - bounds[at], self.blocks[at]
            is_all = len(rows) == bounds[at + 1] - bounds[at]
            parts.append(whole if is_all else self.op("Gather", whole, self.tensor(rows)))
        return self.stack(parts, nodes)

    def values(self, nodes: Ints) -> str:
        """The values of nodes in any order and shape, with the rows as one more axis."""
        self.per_row += nodes.size
        unique, inverse = np.unique(nodes, return_inverse=True)
        return self.op("Gather", self._sorted_values(unique), self.tensor(inverse.reshape(nodes.shape)))

    def build(self) -> bytes:
        encoding, kinds = self.encoding, dict[str, set[int]]()
        for field in encoding.fields:
            for column in field.columns:
                kinds.setdefault(column, set()).add(TensorProto.STRING if field.words else TensorProto.DOUBLE)
        answers = [t.name for t in encoding.targets] + [self.model.graph.names[n] for n in encoding.scored]
        if not kinds:
            raise NetspecError(Problem("an ONNX model needs at least one input"))
        if twice := [column for column in kinds if len(kinds[column]) > 1 or column in answers]:
            message = f"ONNX has one name for one thing, but {listed(twice)} would stand for two"
            raise NetspecError(Problem(message, "give the input another column"))
        scored = self._forward(self._inputs())
        for target in encoding.targets:
            self._output(target, scored)
        every_node = [*self.nodes, *(n for node in self.nodes for a in node.attribute for n in a.g.node)]
        inputs = [helper.make_tensor_value_info(name, kind.pop(), ["rows"]) for name, kind in kinds.items()]
        used = {name for node in every_node for name in node.input}
        constants = [constant for constant in self.constants if constant.name in used]
        graph = helper.make_graph(
            self.nodes, self.model.spec.name or "network", inputs, self.outputs, constants
        )
        made: onnx.ModelProto = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="netspec",
            producer_version=__version__,
            doc_string="It needs onnxruntime 1.20 or later.",
        )
        return bytes(made.SerializeToString())

    def _inputs(self) -> str:
        """[input, row], filled and scaled; NaN for a cell that cannot be read."""
        encoding, first_axis = self.encoding, self.tensor([0])
        parts = [part for field in encoding.fields for part in self._field(field, first_axis)]
        x = self.stack(parts, [feature for field in encoding.fields for feature in field.features])
        if not encoding.inputs.is_identity:
            scale = self.column(encoding.inputs.center), self.column(encoding.inputs.spread)
            x = trace(self.primitives, to_scale, x, *scale)
        return x

    def _zero_if_finite(self, x: str) -> str:
        """[1, row]: 0 for a row whose values are all finite, and NaN for the rest."""
        return self.op("ReduceSum", self.op("Sub", x, x), self.tensor([0]))

    def _forward(self, x: str) -> str:
        """[output, row], in the order of `encoding.scored`; all NaN for a row that has no answer."""
        first = len(self.nodes)
        batch = self.op("Identity", x)
        self.blocks.append(batch)
        self.zero = zero = self._zero_if_finite(batch)
        self.walk()
        y = self.op("Add", self._sorted_values(np.array(self.encoding.scored)), zero)
        y = self.op("Add", y, self._zero_if_finite(y))
        if self.per_row <= _MOST_PER_ROW:
            return y
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, None])] for name in (batch, y)
        ]
        body = helper.make_graph(self.nodes[first + 1 :], "batch", ends[0], ends[1])
        del self.nodes[first:]
        return self._in_batches(x, body, max(_BATCH_VALUES // self.per_row, 1))

    def _in_batches(self, x: str, body: onnx.GraphProto, most: int) -> str:
        """Run `body` on at most `most` rows at a time, as sparse edges each hold a value for every row."""
        one, rows = self.tensor([1]), self.op("Shape", x, start=1)
        last = self.op("Sub", self.op("Max", rows, one), one)
        count = self.op("Add", self.op("Div", last, self.tensor([most])), one)
        size = self.op("Add", self.op("Div", last, count), one)
        spare = self.op("Sub", self.op("Mul", count, size), rows)
        padded = self.op("Pad", x, self.op("Concat", self.tensor([0, 0, 0]), spare, axis=0))
        shape = self.op("Concat", self.tensor([self.plan.inputs]), count, size, axis=0)
        axes: dict[str, Any] = {"num_scan_inputs": 1, "scan_input_axes": [1], "scan_output_axes": [1]}
        y = self.op("Scan", self.op("Reshape", padded, shape), body=body, **axes)
        return self.op("Slice", self.op("Flatten", y, axis=1), self.tensor([0]), rows, one)

    def _field(self, field: Field, first_axis: str) -> list[str]:
        fill = self.encoding.fill[list(field.features)]
        codes = missing_codes(self.model, field)
        if not field.words:
            columns = [self._filled(c, f, codes.numbers) for c, f in zip(field.columns, fill, strict=True)]
            return [self.op("Unsqueeze", column, first_axis) for column in columns]
        spellings = _spellings(field.words, codes.words)
        labels: dict[str, Any] = {
            "keys_strings": list(spellings),
            "values_int64s": list(spellings.values()),
            "default_int64": len(field.words) + 1,
        }
        code = self.op("LabelEncoder", field.columns[0], domain="ai.onnx.ml", **labels)
        known = np.zeros(len(fill)) if field.is_category else field.encode()
        table = self.tensor(np.column_stack([known, fill, np.full(len(fill), np.nan)]))
        if not field.is_category:
            return [self.op("Gather", table, code, axis=1)]
        last = self.tensor([len(fill) - 1])
        no_word = self.op("Gather", table, self.op("Sub", self.op("Max", code, last), last), axis=1)
        is_set = self.op("Equal", self.tensor(np.arange(len(fill))[:, None]), code)
        return [self.op("Where", is_set, self.tensor(1.0), no_word)]

    def _filled(self, x: str, fill: float, codes: list[float]) -> str:
        for code in codes:
            x = self.op("Where", self.op("Equal", x, self.tensor(code)), self.tensor(np.nan), x)
        return x if np.isnan(fill) else self.op("Where", self._is_nan(x), self.tensor(fill), x)

    def _is_nan(self, x: str) -> str:
        return self.op("Not", self.op("Equal", x, x))

    def parameters(self, params: Ints) -> str:
        return self.tensor(self.model.values[params][..., None])

    def constant(self, value: float, nodes: Ints) -> str:
        return self.op("Add", self.zero, self.column(np.full(len(nodes), value)))

    def log_softmax(self, z: str, nodes: Ints) -> str:
        return self.op("LogSoftmax", z, axis=0)

    def keep(self, nodes: Ints, z: str, y: str) -> None:
        self.blocks.append(y)

    def combine(self, combiner: Combiner, nodes: Ints, edges: Ints) -> str:
        sources = self.plan.source[edges]
        if combiner.name != "sum" or not edges.size:
            return super().combine(combiner, nodes, edges)
        if (sources == sources[0]).all():
            return self.op("MatMul", self.tensor(self.model.values[edges]), self._sorted_values(sources[0]))
        terms = self.op("Mul", self.parameters(edges), self.values(sources))
        return self.op("ReduceSum", terms, self.tensor([1]), keepdims=0)

    def _output(self, target: Target, scored: str) -> None:
        nodes, classes = members(self.encoding, target)
        y = self.op("Gather", scored, self.tensor(sorted(target.rows)))
        center, spread = (
            part[target.rows[0]] for part in (self.encoding.outputs.center, self.encoding.outputs.spread)
        )
        if (center, spread) != (0, 1):
            y = trace(self.primitives, from_scale, y, self.tensor(center), self.tensor(spread))
        if classes:
            is_void = self._is_nan(self.op("Gather", y, self.tensor(0)))
            best = self.op("Where", is_void, self.tensor(-1), self.op("ArgMax", y, axis=0, keepdims=0))
            labels = {"keys_int64s": range(len(classes)), "values_strings": classes, "default_string": ""}
            self.op("LabelEncoder", best, into=target.name, domain="ai.onnx.ml", **labels)
            self.outputs.append(helper.make_tensor_value_info(target.name, TensorProto.STRING, ["rows"]))
        for at, node in enumerate(nodes):
            name = self.model.graph.names[node] if classes else target.name
            self.op("Gather", y, self.tensor(at), into=name)
            self.outputs.append(helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows"]))
