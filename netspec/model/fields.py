"""How each input and output of a spec reads its columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from netspec.data.encoding import Field
from netspec.data.sequences import SequenceColumn
from netspec.data.tables import fold
from netspec.data.targets import Target
from netspec.errors import Key, Problem, quoted, suggest
from netspec.graph.graph import Graph
from netspec.ops.activations import ACTIVATIONS
from netspec.spec.columns import EMPTY_NUMBER, EMPTY_WORD, Input
from netspec.spec.names import member
from netspec.spec.outputs import Output
from netspec.spec.values import word

_POLICIES = ("error", "drop", "mean")


def fields_of(name: str, entry: Input, features: list[int], missing: Any) -> list[Field]:
    """One for an input; for a sequence, an input of categories for each position."""
    if not entry.sequence:
        return [_field_of(name, entry, features, missing)]
    parts, count = tuple(member(name, place) for place in entry.places), len(entry.letters)
    sequence = SequenceColumn(
        name, entry.column or name, entry.sequence, tuple(entry.places), parts, tuple(entry.missing_codes)
    )
    each = entry.model_copy(update={"sequence": None, "column": None, "categories": list(entry.sequence)})
    return [
        _field_of(part, each, features[at * count : (at + 1) * count], missing)._replace(sequence=sequence)
        for at, part in enumerate(parts)
    ]


def _field_of(name: str, entry: Input, features: list[int], missing: Any) -> Field:
    words, numbers = tuple(entry.words or ()), tuple((entry.levels or {}).values())
    policy: Any = fold(str(missing))
    # An input's own `missing = "mean"` is one of its words, if it has that word.
    if policy not in _POLICIES or (entry.missing and policy in map(fold, words)):
        policy = "value"
    says_own = fold(str(missing)) == "own" and "own" not in map(fold, words)
    own = words.index(EMPTY_WORD) if EMPTY_WORD in words and (says_own or missing == EMPTY_WORD) else None
    return Field(
        name,
        tuple(entry.columns or [entry.column or name]),
        tuple(features),
        words,
        numbers,
        policy,
        tuple(entry.missing_codes),
        entry.unit,
        own,
    )


def fill_of(field: Field, missing: Any, problems: list[Problem]) -> Any:
    key, name = ("inputs", field.input, "missing"), quoted(field.input)
    if field.own is not None:
        return field.encode([field.own])[:, 0]
    if fold(str(missing)) == "own" and "own" not in map(fold, field.words):
        if not field.words:
            return EMPTY_NUMBER
        if field.numbers:
            cause, hint = (
                "has levels, and an empty cell has no place in their order",
                "make them `categories`",
            )
        else:
            cause, hint = "takes it from [defaults]", 'write missing = "own" on the input itself'
        problems.append(Problem(f'missing = "own" adds a category, but input {name} {cause}', hint, key))
    elif field.words:
        codes = {fold(each): at for at, each in enumerate(field.words)}
        codes |= {each: at for at, each in enumerate(field.words)}
        text = str(word(missing))
        if (code := codes.get(text, codes.get(fold(text)))) is not None:
            return field.encode([code])[:, 0]
        hint = suggest(text, [*field.words, *_POLICIES])
        problems.append(Problem(f"missing is {quoted(text)}, which is not a word of input {name}", hint, key))
    elif isinstance(missing, str) or np.size(missing) not in (1, len(field.features)):
        message = f"missing is {quoted(missing)}, but input {name} holds numbers"
        problems.append(Problem(message, suggest(str(missing), _POLICIES), key))
    else:
        return missing
    return np.nan


def targets_of(graph: Graph, name: str, key: Key, output: Output, row: dict[int, int]) -> Iterator[Target]:
    """One for a node or a softmax; for any other group, one for each member."""
    nodes = graph.nodes(name).tolist()
    is_softmax = graph.plan.block_of(nodes[0]).is_softmax
    is_whole = is_softmax or output.column or len(graph.symbols.spans[name]) == 1
    exposure = graph.symbols.exposures.get(name)
    for part in [nodes] if is_whole else [[node] for node in nodes]:
        yield Target(
            name=name if is_whole else graph.names[part[0]],
            key=key,
            column=output.column or (name if is_whole else str(graph.label(part[0]))),
            rows=tuple(row[node] for node in part),
            activation=graph.plan.block_of(part[0]).activation,
            classes=tuple(str(graph.label(node)) for node in part) if is_softmax else (),
            positive=tuple(output.positive or ()),
            cutoff=output.cutoff,
            loss=output.loss,
            importance=output.importance,
            class_weights=output.class_weights,
            missing_codes=tuple(output.missing_codes),
            unit=output.unit,
            negative=tuple(output.negative or ()),
            exposure=None if exposure is None else graph.index[exposure],
        )


def output_faults(
    graph: Graph, name: str, nodes: list[int], output: Output, taken: set[int]
) -> Iterator[tuple[str, str, str]]:
    """What is wrong with an output, the fix, and the key to point at."""
    if not nodes:
        return
    if nodes[0] < graph.plan.inputs:
        hint = "name a node that the inputs lead to"
        if graph.from_file.any():
            hint += "; if the edge file runs the other way, swap its source and target"
        yield "is an input", hint, ""
        return
    if taken.intersection(nodes):
        yield "is named twice, once through its group", "keep one", ""
    block = graph.plan.block_of(nodes[0])
    if block.is_softmax:
        if len(nodes) != block.last - block.first:
            yield "is one member of a softmax", f"name the group, {quoted(graph.entry(nodes[0]).name)}", ""
        for key in sorted(output.model_fields_set & {"positive", "negative", "cutoff"}):
            yield f"is a softmax, which takes no {key}", "its members are its classes", key
    elif len(nodes) > 1 and output.column:
        hint = 'make it activation = "softmax", or name each member'
        yield "is a group, and cannot share one column", hint, "column"
    if output.negative and not output.positive and block.activation != "softmax":
        yield "has words that mean no, but none that mean yes", "add `positive`", "negative"
    if output.scale not in (None, "none") and (output.positive or block.is_softmax):
        yield "is a class, which cannot be scaled", "remove the scale", "scale"
    if output.loss == "poisson":
        yield from _count_faults(graph, name, nodes[0], output)


def _count_faults(graph: Graph, name: str, node: int, output: Output) -> Iterator[tuple[str, str, str]]:
    """A formula answers for its own sign. So does a fixed sum, such as the mean of several fits."""
    plan, hint = graph.plan, 'give the node activation = "exp"'
    op, is_formula = ACTIVATIONS[plan.block_of(node).activation], getattr(graph.settings(node), "text", None)
    is_fixed = not graph.parameters.moves()[graph.owner[plan.owner] == node].any()
    is_mean = op.name == "linear" and is_fixed
    if not (is_formula or is_mean or (op.low, op.high) == (0, np.inf)):
        yield f"has the poisson loss, but a {op.name} node does not give counts from 0 up", hint, "loss"
    elif output.exposure is None:
        return
    elif output.exposure != getattr(graph.symbols.spec.outputs.get(name), "exposure", None):
        yield "has an exposure in one stage only", "state it under [outputs]", "exposure"
    elif is_formula:
        yield "is a formula, which takes no exposure", "multiply by the column in the formula", "exposure"
    elif not is_mean and (op.name, plan.block_of(node).combiner) != ("exp", "sum"):
        yield "has an exposure, which needs the exp of a sum", hint, "exposure"
