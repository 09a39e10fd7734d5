"""The defaults that need both the graph and the data: scales, fills and losses."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.data.dataset import Dataset
from netspec.data.encoding import Encoding, Field
from netspec.data.scaling import Scaling
from netspec.data.tables import fold
from netspec.data.targets import Target
from netspec.engine.frames import Scored
from netspec.errors import DataError, Key, Problem, SpecError, quoted, suggest
from netspec.graph.graph import Graph
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.losses import loss_after
from netspec.spec.model import Input, Output
from netspec.spec.values import Affine, word
from netspec.stored import Stored
from netspec.training.examples import Examples

_POLICIES = ("error", "drop", "mean")


def bind(graph: Graph, stored: Stored | None = None) -> Encoding:
    """What the spec settles by itself. Scales and fills that need data are left open."""
    plan, defaults = graph.plan, graph.roster.spec.defaults
    problems: list[Problem] = []
    saved = stored.per_input(graph) if stored else np.full((3, plan.inputs), np.nan)
    scales, fill, fields = _Scales(saved[0], saved[1], problems), np.full(plan.inputs, np.nan), []
    seen_raw = _seen_raw(graph).tolist()
    number = graph.number.tolist()
    for name, span, _, entry in graph.roster.entries:
        if not isinstance(entry, Input):
            break
        features = number[span.start : span.stop]
        words, numbers = tuple(entry.words or ()), tuple((entry.levels or {}).values())
        missing = defaults.missing if entry.missing is None else entry.missing
        policy: Any = fold(str(missing))
        if policy not in _POLICIES or policy in map(fold, words if entry.missing else ()):
            policy = "value"
        field = Field(
            name, tuple(entry.columns or [entry.column or name]), tuple(features), words, numbers, policy
        )
        if policy == "value":
            fill[features] = _fill(field, missing, problems)
        elif policy == "mean":
            fill[features] = saved[2, features]
        raw = bool(words) or any(seen_raw[feature] for feature in features)
        scales.set(features, entry.scale, defaults.scale or ("none" if raw else "standard"), ("inputs", name))
        fields.append(field)
    encoding = Encoding(tuple(fields), (), (), scales.scaling(), _Scales.empty(0, []).scaling(), fill)
    hand_made = bool(graph.slots.has_hand_number().any())
    outputs = graph.roster.spec.outputs
    return with_outputs(encoding, graph, outputs, ("outputs",), problems, standardise=not hand_made)


def _seen_raw(graph: Graph) -> Bools:
    """[nodes]: whether a number that the user wrote refers to this node's own values."""
    plan = graph.plan
    by_hand = np.zeros(plan.nodes, bool)
    by_hand[plan.owner[graph.slots.has_hand_number() | graph.slots.unit]] = True
    raw: Bools = np.bincount(plan.source, minlength=plan.nodes) == 0  # what feeds nothing needs no scale
    raw[plan.source[by_hand[plan.target]]] = True
    raw[plan.mask[plan.mask >= 0]] = True
    return raw


def _fill(field: Field, missing: Any, problems: list[Problem]) -> Any:
    key, name = ("inputs", field.name, "missing"), quoted(field.name)
    if field.words:
        codes = {fold(each): at for at, each in enumerate(field.words)} | {
            w: k for k, w in enumerate(field.words)
        }
        text = str(word(missing))
        if (code := codes.get(text, codes.get(fold(text)))) is not None:
            return field.encode()[:, code]
        hint = suggest(text, [*field.words, *_POLICIES])
        problems.append(Problem(f"missing is {quoted(text)}, which is not a word of input {name}", hint, key))
    elif isinstance(missing, str) or np.size(missing) not in (1, len(field.features)):
        message = f"missing is {quoted(missing)}, but input {name} holds numbers"
        problems.append(Problem(message, suggest(str(missing), _POLICIES), key))
    else:
        return missing
    return np.nan


class _Scales:
    def __init__(self, center: Floats, spread: Floats, problems: list[Problem]) -> None:
        self.center, self.spread, self.problems = center.copy(), spread.copy(), problems
        self.method = ["set"] * len(center)

    @classmethod
    def empty(cls, size: int, problems: list[Problem]) -> "_Scales":
        return cls(np.full(size, np.nan), np.full(size, np.nan), problems)

    def set(self, features: list[int], stated: Any, default: Any, key: Key) -> None:
        """Stated numbers come first, then numbers that were saved, then a method."""
        scale = stated or default
        if isinstance(scale, Affine) and not {np.size(scale.center), np.size(scale.spread)} <= {
            1,
            len(features),
        }:
            message = f"the scale of {quoted(key[-1])} has a list of the wrong length"
            self.problems.append(Problem(message, f"give one number, or {len(features)}", (*key, "scale")))
            return
        for at, feature in enumerate(features):
            if not (np.isnan(self.center[feature]) or stated == "none" or isinstance(stated, Affine)):
                if (self.center[feature], self.spread[feature]) == (0, 1):
                    self.method[feature] = "none"
            elif isinstance(scale, Affine):
                center, spread = (
                    x[at % len(x)] if isinstance(x, list) else x for x in (scale.center, scale.spread)
                )
                self.center[feature], self.spread[feature] = center, spread
            else:
                self.method[feature] = scale
                if scale == "none":
                    self.center[feature], self.spread[feature] = 0, 1

    def scaling(self) -> Scaling:
        return Scaling(tuple(self.method), self.center, self.spread)


def with_outputs(
    encoding: Encoding,
    graph: Graph,
    outputs: Mapping[str, Output],
    at: Key,
    problems: list[Problem],
    *,
    standardise: bool,
) -> Encoding:
    """The same inputs with other outputs. An output that the encoding has already keeps its scale."""
    scored = sorted({node for name in outputs for node in graph.nodes(name).tolist()})
    row = {node: k for k, node in enumerate(scored)}
    scales, targets = _Scales.empty(len(scored), problems), []
    for k, node in enumerate(encoding.scored):
        if node in row:
            scales.center[row[node]], scales.spread[row[node]] = (
                encoding.outputs.center[k],
                encoding.outputs.spread[k],
            )
    inputs, taken = {fold(column) for column in encoding.input_columns}, set[int]()
    for name, output in outputs.items():
        key, nodes = (*at, name), graph.nodes(name).tolist()
        faults = list(_faults(graph, name, nodes, output, taken))
        problems += [
            Problem(f"output {quoted(name)} {fault}", hint, (*key, part)) for fault, hint, part in faults
        ]
        if faults or not nodes:
            continue
        taken.update(nodes)
        blocks = [graph.plan.block_of(node) for node in nodes]
        softmax = blocks[0].activation == "softmax"
        linear = all((block.combiner, block.activation) == ("sum", "linear") for block in blocks)
        is_plain = linear and not output.positive and output.loss != "cross_entropy"
        scales.set(
            [row[n] for n in nodes], output.scale, "standard" if standardise and is_plain else "none", key
        )
        for part, block in zip([nodes] if softmax else [[node] for node in nodes], blocks, strict=False):
            whole = len(part) == len(nodes)
            target = Target(
                name if whole else graph.names[part[0]],
                key,
                output.column or (name if whole else str(graph.label(part[0]))),
                tuple(row[node] for node in part),
                block.activation,
                tuple(str(graph.label(node)) for node in part) if softmax else (),
                tuple(output.positive or ()),
                output.cutoff,
                output.loss,
                output.importance,
                output.class_weights,
            )
            targets.append(target)
            if target.column in encoding.input_columns or (fold(target.column) in inputs and output.column):
                message = f"column {quoted(target.column)} is both an input and the target of {quoted(name)}"
                problems.append(Problem(message, "remove it from the inputs", (*key, "column")))
    if problems:
        raise SpecError(*problems)
    return Encoding(
        encoding.fields, tuple(targets), tuple(scored), encoding.inputs, scales.scaling(), encoding.fill
    )


def _faults(
    graph: Graph, name: str, nodes: list[int], output: Output, taken: set[int]
) -> Iterator[tuple[str, str, str]]:
    """What is wrong with an output, the fix, and the key to point at."""
    if not nodes:
        return
    if nodes[0] < graph.plan.inputs:
        edges = (
            "; if the edge file runs the other way, swap its source and target"
            if graph.from_file.any()
            else ""
        )
        yield "is an input", "name a node that the inputs lead to" + edges, ""
        return
    if taken.intersection(nodes):
        yield "is named twice, once through its group", "keep one", ""
    block = graph.plan.block_of(nodes[0])
    if block.activation == "softmax":
        if len(nodes) != block.last - block.first:
            yield "is one member of a softmax", f"name the group, {quoted(graph.entry(nodes[0]).name)}", ""
        for key in sorted(output.model_fields_set & {"positive", "cutoff"}):
            yield f"is a softmax, which takes no {key}", "its members are its classes", key
    elif len(nodes) > 1 and output.column:
        yield (
            "is a group, and cannot share one column",
            'make it activation = "softmax", or name each member',
            "column",
        )
    if output.scale not in (None, "none") and (output.positive or block.activation == "softmax"):
        yield "is a class, which cannot be scaled", "remove the scale", "scale"


def examples(graph: Graph, encoding: Encoding, data: Dataset, like: Examples | None = None) -> Examples:
    """Rows as the engine reads them. Rows that are `like` the training rows take their losses from them."""
    outputs = len(encoding.scored)
    table = np.empty((2 * outputs + graph.plan.inputs, len(data)))
    targets, cost = encoding.outputs.apply(data.targets), table[outputs : 2 * outputs]
    labelled = ~np.isnan(targets)
    table[:outputs] = np.where(labelled, targets, 0)
    table[2 * outputs :] = encoding.prepare(data.inputs)
    cost[:] = labelled * data.weight
    error_cost = cost * np.square(encoding.outputs.spread)[:, None] / (cost.sum() or 1)
    cost *= data.emphasis
    losses = [""] * outputs
    for target in encoding.targets:
        rows = list(target.rows)
        cost[rows] *= target.importance * _balance(target, data)
        loss = "" if like else _loss(target, data, targets[rows[0]], encoding)
        for row in rows:
            losses[row] = loss
        _refuse_masked_answers(graph, encoding, target, data)
    scored = like.scored if like else Scored(encoding.scored, tuple(losses))
    return Examples(scored, table, float(data.weight.sum()), error_cost, np.argsort(data.rows))


def _balance(target: Target, data: Dataset) -> Any:
    """Row weights under which every class counts the same."""
    if target.class_weights != "balanced":
        return 1.0
    labels = target.labels(data.targets)
    if labels is None:
        message = f"output {quoted(target.name)} has numbers for targets, not classes to balance"
        raise DataError(Problem(message, "remove class_weights", (*target.key, "class_weights")))
    totals = np.bincount(labels + 1, data.weight)
    return (totals[1:].sum() / max(np.count_nonzero(totals[1:]), 1) / np.where(totals, totals, 1))[labels + 1]


def _loss(target: Target, data: Dataset, scaled: Floats, encoding: Encoding) -> str:
    """The name of the loss. Targets that the node or its loss cannot reach are refused."""
    if target.classes:
        return loss_after("softmax", target.loss or "cross_entropy")
    yes_or_no = np.isin(scaled[~np.isnan(scaled)], (0, 1)).all()
    loss = target.loss or ("cross_entropy" if target.activation == "sigmoid" and yes_or_no else "squared")
    activation = ACTIVATIONS[target.activation]
    limits = [(activation.low, activation.high, f"is a {target.activation}, which only reaches")]
    limits += (
        [(0, 1, "has the cross-entropy loss, which needs targets in")] if loss == "cross_entropy" else []
    )
    for low, high, why in limits:
        if (beyond := (scaled < low - 1e-9) | (scaled > high + 1e-9)).any():
            at, row = int(beyond.argmax()), target.rows[0]
            ends = np.array([low, high]) * encoding.outputs.spread[row] + encoding.outputs.center[row]
            message = (
                f"the target {data.targets[row, at]:g} is out of reach:"
                f" output {quoted(target.name)} {why} [{ends.min():g}, {ends.max():g}]"
            )
            hint = 'give the node activation = "linear", or the output scale = "minmax" or positive = [...]'
            raise DataError(data.problem(at, target.column, message, hint))
    return loss_after(target.activation, loss)


def _refuse_masked_answers(graph: Graph, encoding: Encoding, target: Target, data: Dataset) -> None:
    for row, name in zip(target.rows, target.classes, strict=False):
        switch = graph.plan.mask[encoding.scored[row]]
        if 0 <= switch < graph.plan.inputs:
            offered = encoding.inputs.apply(encoding.filled(data.inputs))[switch]
            if (wrong := (data.targets[row] == 1) & (offered <= 0)).any():
                message = (
                    f"{quoted(name)} is the answer, but the mask {quoted(graph.names[switch])} is 0 here"
                )
                raise DataError(
                    data.problem(int(wrong.argmax()), target.column, message, "correct one of them")
                )
