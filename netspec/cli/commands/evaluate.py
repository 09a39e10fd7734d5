from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import By, DataPath, SpecPath
from netspec.cli.results import Result
from netspec.errors import NetspecError, Problem, quoted

if TYPE_CHECKING:
    from netspec.data.targets import Target
    from netspec.training.uncertainty import Uncertainty

_MOST_WEIGHTS = 100


@command("eval")
def evaluate(
    call: Call,
    spec: SpecPath,
    data: DataPath = None,
    by: By = None,
    costs: Annotated[
        str | None,
        typer.Option(
            metavar="FP,FN", help="Costs of a false yes and a false no. Chooses the cheapest cutoff."
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option(metavar="NODE", help="For --costs. Default: the first.")
    ] = None,
    weights: Annotated[bool, typer.Option("--weights", help="Also give the weights' 95% intervals.")] = False,
) -> Result:
    """Score the network as it stands: on the splits of its own data, or on all of --data."""
    from netspec.model import evaluation, rows

    if output is not None and costs is None:
        raise NetspecError(Problem("--output is only for --costs", "leave it out"))
    call.mention_trained(spec)
    net = call.load(spec)
    net.require_outputs()
    net.require_weights()
    found = net.uncertainty() if weights else None
    if costs is not None:
        net = net.with_cutoff(*(prices := _costs(costs)), output=output)
    if data is not None:
        given = evaluation.with_groups(net, net.dataset(data))
        parts, scored = {"all": given}, f"all rows of {data}"
        problems = list(rows.no_positives(net.encoding, given))
    else:
        split = net.split()
        parts = {name: part for name, part in split.named().items() if len(part)}
        scored = f"the rows of {split.train.table.origin}, split as the spec says"
        problems = list(split.problems)
    splits = evaluation.evaluate(net, parts, by, intervals=True)
    if dropped := sum(next(iter(scores.values())).get("dropped", 0) for scores in splits.values()):
        scored += f", less {text.count(dropped, 'row')} with an empty input"
    lines = [f"Scored {scored}.", *text.metrics(splits, net.encoding.targets, by)]
    document: dict[str, Any] = {"scored": scored, "dropped": dropped, **splits}
    if costs is not None:
        document["cutoff"], said = _cutoff(net.target(output), splits, *prices)
        lines += ["", *said]
    if found:
        document["uncertainty"] = found.as_json()
        lines += _weights(found)
    return Result(document, lines, problems)


def _costs(stated: str) -> tuple[float, float]:
    try:
        false_positive, false_negative = map(float, stated.split(","))
    except ValueError:
        hint = "write the cost of a false yes and of a false no, as in --costs 1,5"
        raise NetspecError(Problem(f"cannot read the costs {quoted(stated)}", hint)) from None
    return false_positive, false_negative


def _cutoff(
    target: "Target", splits: dict[str, Any], false_positive: float, false_negative: float
) -> tuple[dict[str, Any], list[str]]:
    """The cutoff with the mean cost of a row in each split, as JSON and as lines."""
    from netspec.spec.names import dotted

    means = {}
    for split, scores in splits.items():
        if confusion := scores[target.name].get("confusion"):
            no, yes = confusion["counts"]
            means[split] = (false_positive * no[1] + false_negative * yes[0]) / sum(no + yes)
    each = ", ".join(f"{split} {text.number(mean)}" for split, mean in means.items())
    return {"output": target.name, "value": target.cutoff, "cost": means}, [
        f"These scores use the cutoff {target.cutoff}, at which the mistakes on the training rows cost least.",
        f"Mean cost of a row: {each}.",
        f"To keep it, write {dotted(('outputs', target.name, 'cutoff'))} = {target.cutoff} in the spec.",
    ]


def _weights(found: "Uncertainty") -> Iterator[str]:
    numbers = found.parameters | {f"{source} -> {target}": w for (source, target), w in found.weights.items()}
    if all(effect.shape == "line" for effect in found.effects) and not found.hidden:
        numbers |= {f"bias of {name}": bias for name, bias in found.biases.items()}
    if numbers:
        rows = [[name, each.value, each.stderr, each.low, each.high] for name, each in numbers.items()]
        head, remarks = (
            ["weight", "value", "standard error", "95% from", "to"],
            [w.note for w in numbers.values()],
        )
        yield from ("", *text.top_rows(head, rows, top=_MOST_WEIGHTS, remarks=["", *remarks]))
    elif not found.effects:
        yield from ("", "Every trained weight belongs to a hidden node, so none has an interval of its own.")
    if any(effect.shape in ("curve", "bands") for effect in found.effects):
        yield from ("", "The plot `effects` has the bands of the curves.")
    yield from ["", *found.notes] if found.notes else []
