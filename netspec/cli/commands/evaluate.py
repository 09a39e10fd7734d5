from netspec.cli import text
from netspec.cli.app import Call, DataPath, Result, SpecPath, command
from netspec.errors import Problem


@command("eval")
def evaluate(call: Call, spec: SpecPath, data: DataPath = None) -> Result:
    """Score the network as it stands: on the sides of its own data, or on all of --data."""
    from netspec.rows import usable

    net, problems = call.load(spec), []
    if data is not None:
        sides, scored = net.evaluate(data), f"all rows of {data}"
    else:
        split = net.split()
        sides = {side: net.scores(rows) for side, rows in split._asdict().items() if len(rows)}
        scored = f"the rows of {split.train.table.origin}, split as the spec says"
        trained_on = net.spec.trained and net.spec.trained.data_hash
        if trained_on and trained_on != usable(net.encoding, split.train).digest():
            message = "these training rows are not the ones that the network was trained on"
            hint = "so it may have seen some of these test rows"
            problems.append(
                net.source.located(Problem(message, hint, ("data",), None, "warning", "other rows"))
            )
    return Result({"scored": scored, **sides}, [f"Scored {scored}.", *text.metrics(sides)], problems)
