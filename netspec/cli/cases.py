"""One case, as it is typed on the command line."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from netspec.errors import NetspecError, Problem, quoted

if TYPE_CHECKING:
    from netspec.network import Network


def parse_case(values: Sequence[str] | None, net: "Network") -> dict[str, str]:
    """`IN=VALUE` pairs. A name may hold `=` itself, so the split falls after a name that the network knows."""
    known, case = {*net.graph.roster.spans, *net.encoding.input_columns}, {}
    for pair in values or ():
        cuts = [at for at, character in enumerate(pair) if character == "="]
        if not cuts:
            raise NetspecError(
                Problem(f"cannot read {quoted(pair)}", "write NAME=VALUE; a file goes after --data")
            )
        cut = next((at for at in reversed(cuts) if pair[:at] in known), cuts[0])
        if pair[:cut] in case:
            raise NetspecError(Problem(f"{quoted(pair[:cut])} is given twice", "give it once"))
        case[pair[:cut]] = pair[cut + 1 :]
    return case
