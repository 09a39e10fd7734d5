"""One case, as it is typed on the command line."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import TYPE_CHECKING, Any

from netspec.cli import text
from netspec.cli.usage_errors import stray
from netspec.errors import NetspecError, Problem, listed, quoted

if TYPE_CHECKING:
    from netspec.network import Network

_FAR = 10  # standard deviations from an input's mean


def parse_case(values: Sequence[str] | None, net: "Network") -> dict[str, str]:
    """`IN=VALUE` pairs. A name may hold `=` itself, so the split falls after a name that the network knows."""
    known, case = {*net.graph.symbols.spans, *net.encoding.input_columns}, {}
    inputs = {*net.encoding.input_columns, *(field.name for field in net.encoding.fields)}
    predicted = {target.column for target in net.encoding.targets} - inputs
    for pair in values or ():
        cuts = [at for at, character in enumerate(pair) if character == "="]
        if not cuts:
            raise stray(pair, 'write NAME=VALUE, in quotes if it has spaces: "bill length=40"')
        cut = next((at for at in reversed(cuts) if pair[:at] in known), cuts[0])
        if (name := pair[:cut]) in case:
            raise NetspecError(Problem(f"{quoted(name)} is given twice", "give it once"))
        if name in predicted:
            raise NetspecError(Problem(f"{quoted(name)} is predicted, not an input", "leave it out"))
        case[name] = pair[cut + 1 :]
    return case


def parse_holds(pairs: Sequence[str] | None) -> dict[str, Any]:
    """`NODE=VALUE` pairs. The value is a number, so the split falls at the last `=`."""
    for pair in pairs or ():
        if "=" not in pair:
            raise NetspecError(
                Problem(f"{quoted(pair)} has no value to be held at", "write --hold NODE=VALUE")
            )
    return dict(pair.rsplit("=", 1) for pair in pairs or ())


def case_warnings(case: dict[str, str], net: "Network") -> Iterator[Problem]:
    """Warnings that the case may not be the one that the user meant."""
    from netspec.spec.columns import EMPTY_NUMBER

    raw, encoding = net.case(case), net.fitted_encoding
    is_filled = [
        isnan(value) and fill != EMPTY_NUMBER for value, fill in zip(raw, encoding.fill, strict=True)
    ]
    if filled := [field.name for field in encoding.fields if any(is_filled[at] for at in field.features)]:
        yield Problem.warning("filled", f"no value is given for {listed(filled)}, so `missing` fills in")
    for at, (value, center, spread) in enumerate(zip(raw, *net.statistics, strict=True)):
        if spread > 0 and (far := abs((value - center) / spread)) > _FAR:
            name = quoted(net.graph.names[at])
            distance = f"{far:,.0f} standard deviations from its mean of {text.number(center)}"
            message = f"{name} is {text.number(value)}, {distance}"
            yield Problem.warning(
                "far", message, "check its units; far from the rows, an answer means little"
            )
