"""The parameters that ops declare."""

from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.ops.registry import OpParameter


def op_parameters() -> dict[str, OpParameter]:
    """Of every combiner and activation, by name."""
    declared = [*(op.parameter for op in COMBINERS.ops), *(op.parameter for op in ACTIVATIONS.ops)]
    return {parameter.name: parameter for parameter in declared if parameter}


def node_parameters() -> tuple[str, ...]:
    """The keys of a node that hold a parameter, but for its edges."""
    return ("bias", "threshold", *op_parameters())
