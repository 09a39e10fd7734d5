"""Fuses one of the spec's [activations] into a single op.

A network with loops runs its activations hundreds of times for one answer. As generated nodes they would cost ten
times as much as its edges.
"""

from netspec.graph.lowering.builder import Builder, value_of
from netspec.graph.lowering.formulas import Formulas
from netspec.graph.lowering.records import BIAS
from netspec.graph.lowering.scope import Scope
from netspec.graph.symbols import SymbolTable
from netspec.ops.composite import Composite, Operation
from netspec.spec.columns import Input
from netspec.spec.formula import FormulaError
from netspec.spec.schema import Node, Spec


def fused(name: str, text: str) -> Composite | None:
    """None if it reads more than z, such as a parameter, or has a mistake."""
    symbols = SymbolTable(Spec.model_construct(inputs={"z": Input()}, activations={name: text}), None, [])
    builder = Builder(symbols)
    try:
        result = Formulas(Scope(builder)).own_activation(name, value_of(0))
    except FormulaError:
        return None
    builder.connect(result, builder.new())
    fixed, operations = builder.lowered.fixed, []
    for node, settings in enumerate(symbols.settings):
        if isinstance(settings, Node):
            weights = tuple((ends[0], w) for ends, w in fixed.items() if ends[1] == node and ends[0] != BIAS)
            kind = settings.combine or "sum", symbols.activation(settings)
            operations.append(Operation(*kind, fixed[BIAS, node], weights))
    return Composite(name, tuple(operations))
