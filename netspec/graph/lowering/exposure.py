"""An output's `exposure` multiplies its prediction, so that the node itself gives a rate."""

from netspec.graph.lowering.builder import Builder, value_of
from netspec.graph.lowering.records import BIAS
from netspec.spec.schema import Node


def lower_exposures(builder: Builder) -> None:
    """Before `exp` it is a log offset. A linear node, such as the mean of several fits, is multiplied by it."""
    symbols, lowered = builder.symbols, builder.lowered
    for name, exposure in sorted(symbols.exposures.items()):
        source = symbols.spans[exposure].start
        for node in symbols.spans.get(name, ()):
            settings = symbols.settings[node]
            if node in symbols.dead or not isinstance(settings, Node):
                continue
            builder.owner = node
            lowered.read.add(source)
            if settings.text is None and symbols.activation(settings) == "exp":
                lowered.fixed[builder.node(value_of(source), "log"), node] = 1.0
            elif settings.text is None and node not in lowered.sums:
                rate = lowered.sums[node] = builder.new()
                del lowered.fixed[BIAS, rate]
                builder.connect(builder.product([value_of(rate), value_of(source)]), node)
