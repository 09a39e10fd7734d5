"""Each node's rate of dropout, from the spec."""

import numpy as np

from netspec.arrays import Ints
from netspec.errors import Problem, quoted
from netspec.graph.lowering.records import Lowered
from netspec.graph.plan import Dropout
from netspec.graph.symbols import SymbolTable
from netspec.spec.columns import Input, keeps_empty_numbers
from netspec.spec.names import possible_groups


def dropout_of(symbols: SymbolTable, lowered: Lowered, number: Ints) -> Dropout | None:
    """`number` is the plan's for each of the symbol table's nodes. The default is for hidden nodes with weights."""
    spec = symbols.spec
    stated = [*spec.inputs.values(), *spec.nodes.values(), spec.defaults]
    if not any(entry and entry.dropout for entry in stated):
        return None
    outputs = {*spec.outputs, *(name for stage in spec.train.stages for name in stage.outputs or ())}
    masks = {node.mask for node in spec.nodes.values() if node}
    rates = np.zeros(len(number))
    for entry in symbols.entries:
        for node in entry.nodes:
            settings, name = symbols.settings[node], symbols.names[node]
            names = {name, *possible_groups(name)}
            if isinstance(settings, Input):
                is_exact = node in lowered.read or keeps_empty_numbers(settings, spec.defaults.missing)
                fault, table, usual = "is read by a formula, a rule or a curve" * is_exact, "inputs", 0.0
            else:
                fault = "is a softmax" * (symbols.activation(settings) == "softmax")
                fault = "is an output" if names & outputs else fault
                table, usual = "nodes", spec.defaults.dropout * (settings.text is None)
            fault = fault or "is a mask" * bool(names & masks)
            if fault and settings.dropout:
                message = f"{quoted(entry.name)} {fault}, so it can have no dropout"
                hint = "give the dropout to a hidden node"
                symbols.problems.append(Problem(message, hint, (table, entry.name, "dropout")))
                break
            rates[node] = 0.0 if fault else usual if settings.dropout is None else settings.dropout
    placed = np.zeros(int((number >= 0).sum()))
    placed[number[number >= 0]] = rates[number >= 0]
    return Dropout(placed, np.arange(len(placed))) if placed.any() else None
