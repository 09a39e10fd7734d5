"""Things that a valid spec may say, but that its author seldom means."""

from collections.abc import Iterator

import numpy as np

from netspec.analysis import domain
from netspec.analysis.outcomes import aimed_at
from netspec.analysis.space import Space, shown
from netspec.arrays import Bools, Floats
from netspec.data.tables.missing_codes import Codes, likely_codes
from netspec.data.tables.spelling import spelled
from netspec.engine import Executor, Scored, usual_steps
from netspec.errors import Key, Problem, listed, quoted
from netspec.graph.wiring import has_text
from netspec.model.model import Model
from netspec.ops.activations import ACTIVATIONS
from netspec.sparse import Matrix
from netspec.spec.names import dotted
from netspec.spec.overlay import stated_values

_MOST_SEPARATE = 10
_CELLS = 1 << 21  # node and edge values computed for the saturation lint
_SATURATED_SHARE = 0.99


def lint_wiring(model: Model) -> list[Problem]:
    """The lints that need no data."""
    if not model.encoding.scored:
        problem = Problem.warning("no outputs", "there are no outputs", 'add outputs = ["y"]')
        return [model.source.located(problem)]
    return model.source.locate_all(
        [*_edge_files(model), *_loose_ends(model), *_unused_parameters(model)]
    ) + lint_overlays(model)


def lint_overlays(model: Model) -> list[Problem]:
    """A trained spec's scales never change, so a number laid over it refers to scaled values."""
    layers, encoding, names = model.source.layers, model.encoding, model.graph.names
    last = max((at for at, layer in enumerate(layers) if "trained" in layer.document), default=len(layers))
    scalings = ((encoding.inputs, range(len(encoding.fill))), (encoding.outputs, encoding.scored))
    scaled = {n for s, nodes in scalings for at, n in enumerate(nodes) if s.method[at] != "none"}
    valued = {key for layer in layers[last + 1 :] for key in stated_values(layer.document)}
    found, plan = [], model.graph.plan
    hint = "a trained spec keeps its scales, (x - center) / spread; see its [inputs] and [outputs]"
    for declared in model.graph.declarations.declared if valued and scaled else ():
        if declared.key in valued:
            params = declared.params[declared.params >= 0]
            ends = set(model.graph.owner[[*plan.owner[params], *plan.source[params[params < plan.edges]]]])
            if touched := [names[node] for node in sorted(scaled & ends)]:
                message = f"this number refers to scaled values of {listed(touched)}"
                found.append(Problem.warning("scaled", message, hint, declared.key))
    return model.source.locate_all(found)


def lint(model: Model, inputs: Matrix | None = None) -> list[Problem]:
    """All lints. `inputs` are the training rows, if there are any."""
    return [*lint_wiring(model), *model.source.locate_all(list(_saturation(model, inputs)))]


def lint_rows(model: Model, inputs: Matrix, targets: Floats) -> list[Problem]:
    """Numbers that may be codes for an empty cell. The arrays are those of a dataset."""
    found: list[tuple[Codes | None, Key, str]] = []
    for field in model.encoding.fields:
        for column, feature in zip(field.columns, () if field.words else field.features, strict=False):
            fill = ' and missing = "mean"' if field.missing == "error" else ""
            found.append((likely_codes(column, inputs[feature]), ("inputs", field.name), fill))
    for target in model.encoding.targets:
        if not (target.classes or target.positive):
            found.append((likely_codes(target.column, targets[target.rows[0]]), target.key, ""))
    problems = []
    for codes, key, fill in found:
        if codes:
            numbers = ", ".join(map(spelled, codes.values))
            hint = f"if that means no value, give {dotted(key)} missing_codes = [{numbers}]{fill}"
            problems.append(Problem.warning("missing code", codes.evidence, hint, key))
    return model.source.locate_all(problems[:_MOST_SEPARATE])


def _named(model: Model, chosen: Bools) -> dict[str, Key]:
    """The chosen nodes in declared order, with a whole group under its own name."""
    graph, found = model.graph, dict[str, Key]()
    for entry in graph.symbols.entries if chosen.any() else ():
        nodes = graph.nodes(entry.name)
        if (members := nodes[chosen[nodes]]).size:
            names = [entry.name] if len(members) == len(nodes) else [graph.names[n] for n in members]
            found |= dict.fromkeys(names, graph.key(int(nodes[0])))
    return found


def _each(model: Model, chosen: Bools, kind: str, one: str, many: str, hint: str) -> Iterator[Problem]:
    named = _named(model, chosen)
    if len(named) > _MOST_SEPARATE:
        yield Problem.warning(
            kind, f"{len(named):,} {many}: {listed(list(named))}", hint, next(iter(named.values()))
        )
    else:
        yield from (Problem.warning(kind, one.format(quoted(name)), hint, key) for name, key in named.items())


def _loose_ends(model: Model) -> Iterator[Problem]:
    plan, loose = model.graph.plan, ~model.graph.upstream(aimed_at(model))
    is_input = np.arange(plan.nodes) < plan.inputs
    # Leaving one category out is how a reference level is written.
    for field in model.encoding.fields:
        if field.words and not loose[list(field.features)].all():
            loose[list(field.features)] = False
    hint = "connect it towards an output, or remove it"
    yield from _each(
        model, loose & is_input, "unused input", "input {} is not used", "inputs are not used", hint
    )
    yield from _each(
        model, loose & ~is_input, "dead end", "node {} reaches no output", "nodes reach no output", hint
    )


def _unused_parameters(model: Model) -> Iterator[Problem]:
    """A parameter is used if a formula reads it, or a tie names it. One member stands for its group."""
    graph, tie = model.graph, model.graph.declarations.tie
    uses = {
        param: numbers
        for numbers in graph.lowered.numbers
        if numbers.key[0] == "parameters"
        for param in numbers.params.tolist()
    }
    params = np.array(list(uses), int)
    is_use = tie >= 0
    is_use[params] = np.isin(graph.plan.target[params], graph.plan.source)
    used = {uses[param].key for param in params[np.isin(tie[params], tie[is_use])].tolist()}
    for name, parameter in model.spec.parameters.items():
        if parameter is not None and (key := ("parameters", name)) not in used:
            hint = "name it in a formula or a tie, or remove it"
            yield Problem.warning("unused parameter", f"parameter {quoted(name)} is not used", hint, key)


def _edge_files(model: Model) -> Iterator[Problem]:
    """Signal gathers from many sources into few outputs; an ontology is often listed parent first."""
    edges = model.edge_list
    if edges is not None:
        yield from edges.warnings
        starts = len(edges.sources())
        ends = {edges.names[at] for at in edges.roots().tolist()}
        unused = ends.difference(
            model.spec.outputs, *(node.sources for node in model.spec.nodes.values() if node)
        )
        if len(unused) > starts and 2 * len(unused) > len(ends):
            message = (
                f"the edge file looks reversed: {starts:,} names lead to {len(unused):,} that feed nothing"
            )
            yield Problem.warning("reversed", message, "swap source and target in [edges]", ("edges",))


def _rows_to_run(model: Model) -> int:
    plan = model.graph.plan
    return min(max(_CELLS // ((plan.nodes + plan.edges) * usual_steps(plan)), 32), 1000)


def typical_cases(model: Model, inputs: Matrix | None) -> Floats:
    """[input, row]: some of the training rows, or else cases spread over the inputs' values."""
    count = _rows_to_run(model)
    if inputs is not None and inputs.shape[1]:
        return np.asarray(inputs[:, :: -(-inputs.shape[1] // count)])
    space = Space.of(model)
    return space.near(space.centre()).cover(count)


def lint_settling(model: Model, cases: Floats) -> list[Problem]:
    """Of a network with loops. `cases` are unscaled."""
    loops = model.graph.plan.loops
    if not loops or not loops.tolerance or np.isnan(model.values).any() or not model.encoding.is_fitted:
        return []
    values = model.run(cases, loops.feeds)
    failing = np.flatnonzero(~np.isfinite(values).all(axis=0))
    if not len(failing):
        if not 0 < (largest := np.abs(values).max(initial=0)) < 1000 * loops.tolerance:
            return []
        message = (
            f"no node exceeds {largest:.2g}, so a tolerance of {loops.tolerance:g} may end the steps early"
        )
        hint = "lower tolerance in [loops], or use units in which the values are larger"
        return [model.source.located(Problem.warning("tolerance", message, hint, ("loops",)))]
    space, raw = Space.of(model), cases[:, failing[:1]]
    cells = space.case(space.locate(raw)[:, 0])
    case = [f"{name}={shown(x) if isinstance(x, str) else f'{x:.6g}'}" for name, x in cells.items()]
    example = " ".join([*case[:8], *["..."] * (len(case) > 8)])
    message = f"there is no answer in {len(failing):,} of {cases.shape[1]:,} cases tried"
    message += f"; with {example}," * bool(case) or ":"
    hint = "see its steps with netspec simulate; if such cases cannot occur, give the inputs a range"
    problem = Problem.warning("unsettled", f"{message} {model.blame(raw[:, 0])}", hint, ("loops",))
    return [model.source.located(problem)]


def _saturation(model: Model, inputs: Matrix | None) -> Iterator[Problem]:
    graph, plan = model.graph, model.graph.plan
    by_hand = np.zeros(plan.nodes, bool)
    by_hand[plan.owner[~np.isnan(graph.declarations.stated)]] = True
    by_hand &= ~graph.is_generated & ~has_text(graph)
    if model.spec.trained or not by_hand.any():
        return
    if plan.loops and np.isnan(model.values).any():  # nothing settles
        return
    if inputs is None or not inputs.shape[1]:
        inputs, encoding = domain.spread_evenly(model, _rows_to_run(model)), model.encoding
    else:
        inputs, encoding = typical_cases(model, inputs), model.fitted_encoding
    # What is unset or has no range is NaN, and so is everything after it.
    executor = Executor(plan, Scored(), "numpy", float)
    executor.weights[:] = model.values
    values = executor.run(encoding.inputs.apply(inputs), np.arange(plan.nodes))
    stuck = np.zeros(plan.nodes, bool)
    for block in plan.blocks:
        op, nodes = ACTIVATIONS[block.activation], slice(block.first, block.last)
        if op.flat_beyond < np.inf:
            below, above = sorted(op.value(np.array([-op.flat_beyond, op.flat_beyond])))
            ends = [values[nodes] < below, *([values[nodes] > above] if op.increasing else [])]
            stuck[nodes] = np.mean(ends, axis=2).max(axis=0) >= _SATURATED_SHARE
    stuck &= by_hand & (np.diff(plan.start) > 0)
    one = "the hand numbers saturate node {}: it hardly changes over its inputs' range"
    hint = "hand numbers refer to raw values; use smaller weights, move the threshold, or give the inputs a scale"
    yield from _each(model, stuck, "saturated", one, "nodes are saturated by their hand numbers", hint)
