"""Lowers a network with loops to one step of it, which is acyclic.

Each of the user's nodes gets a generated node for its state, its value at the step before, and every edge from it
leaves that node instead. The state's own edges and bias compute the `start`.
"""

import numpy as np

from netspec.errors import Key, Problem, SpecError, quoted
from netspec.graph.connections import Connections
from netspec.graph.lowering.builder import Builder, constant
from netspec.graph.lowering.formulas import Formulas
from netspec.graph.lowering.records import BIAS
from netspec.spec import limits
from netspec.spec.formula import FormulaError, Term


def add_state(formulas: Formulas, node: int, start: float | str | None) -> None:
    builder = formulas.builder
    builder.lowered.states[node] = state = builder.new()
    if not isinstance(start, str):
        builder.connect(constant(start or 0.0), state)
        return
    term = Term("name", 0, len(start), value=start)
    if formulas.symbols.spans.get(start, range(1)).start >= formulas.symbols.inputs or (
        start in formulas.symbols.spec.parameters
    ):
        raise FormulaError(term, f"is {quoted(start)}, which is not an input", "give a number or an input")
    if formulas.empties(term):
        raise FormulaError(
            term, f"is {quoted(start)}, which may be empty", 'give it missing = "mean", or a number'
        )
    builder.connect(formulas.value(term), state)


def read_states(builder: Builder, connections: Connections) -> None:
    """Move the start of every edge from one of the user's nodes to its state."""
    lowered = builder.lowered

    def moved(source: int, target: int) -> tuple[int, int]:
        return source if source == BIAS else lowered.states.get(source, source), target

    previous = np.arange(len(builder.symbols.names))
    previous[list(lowered.states)] = list(lowered.states.values())
    connections.source = previous[connections.source]
    lowered.fixed = {moved(*ends): value for ends, value in lowered.fixed.items()}
    for numbers in lowered.numbers:
        numbers.ends = [moved(*ends) for ends in numbers.ends]


def refuse_long_history(steps: int, nodes: int, key: Key = ()) -> None:
    if steps * nodes > limits.HISTORY:
        message = (
            f"{steps:,} steps of {nodes:,} nodes are too many to keep: the limit is {limits.HISTORY:,} values"
        )
        raise SpecError(Problem(message, "take fewer steps", key))
