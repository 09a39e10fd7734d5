from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.options import DataPath, SpecPath
from netspec.cli.results import Result


@command("eval")
def evaluate(call: Call, spec: SpecPath, data: DataPath = None) -> Result:
    """Score the network as it stands: on the splits of its own data, or on all of --data."""
    from netspec.model import rows

    call.mention_trained(spec)
    net = call.load(spec)
    net.require_outputs()
    net.require_weights()
    if data is not None:
        given = net.dataset(data)
        parts, scored = {"all": given}, f"all rows of {data}"
        problems = list(rows.no_positives(net.encoding, given))
    else:
        split = net.split()
        parts = {name: part for name, part in split.named().items() if len(part)}
        scored = f"the rows of {split.train.table.origin}, split as the spec says"
        problems = list(split.problems)
    splits = {name: net.scores(part) for name, part in parts.items()}
    if dropped := sum(next(iter(scores.values())).get("dropped", 0) for scores in splits.values()):
        scored += f", less {text.count(dropped, 'row')} with an empty input"
    lines = [f"Scored {scored}.", *text.metrics(splits)]
    return Result({"scored": scored, "dropped": dropped, **splits}, lines, problems)
