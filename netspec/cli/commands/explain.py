from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.cases import case_warnings, parse_case
from netspec.cli.options import CaseValues, DataPath, SpecPath, Theme, out_option
from netspec.cli.outputs import DIAGRAMS, check_output, write_picture
from netspec.cli.results import Result
from netspec.errors import NetspecError, Problem

if TYPE_CHECKING:
    from netspec.analysis.experiments.suggest import Suggestions
    from netspec.analysis.explaining.explain import Explanation
    from netspec.analysis.explaining.overview import Overview


@command("explain")
def explain(
    call: Call,
    spec: SpecPath,
    case: CaseValues = None,
    data: DataPath = None,
    out: Annotated[Path | None, out_option("Also write the diagram.")] = None,
    output: Annotated[str | None, typer.Option(metavar="NODE", help="For a case: what to explain.")] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="IN=VALUE", help="For a case: compare with this value instead."),
    ] = None,
    immutable: Annotated[
        list[str] | None,
        typer.Option(
            metavar="IN", help="For a case: the smallest change leaves this input alone. Repeatable."
        ),
    ] = None,
    restarts: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Train N times to test the named nodes. Default: 5 if quick."),
    ] = None,
    suggest: Annotated[bool, typer.Option("--suggest", help="Rank the edges that are missing.")] = False,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many rows each table shows.")] = 15,
    theme: Theme = "light",
) -> Result:
    """Say why the network gives its answer for a case; with no case, what matters overall."""
    from netspec.analysis.explaining.explain import explain
    from netspec.analysis.explaining.overview import overview

    if case and (suggest or restarts is not None):
        raise NetspecError(Problem("--suggest and --restarts are about all rows", "leave out the case"))
    if not case and (output or baseline or immutable):
        raise NetspecError(
            Problem("--output, --baseline and --immutable are about one case", "give it as IN=VALUE ...")
        )
    if suggest and (out or restarts is not None):
        raise NetspecError(Problem("--suggest only lists edges", "leave out -o and --restarts"))
    net = call.load(spec)
    if suggest:
        from netspec.analysis.experiments.suggest import suggest as suggest_edges

        edges = suggest_edges(net, data, top)
        return Result(edges.as_json(), _suggestions(edges))
    call.mention_trained(spec)
    if out:
        check_output(out, DIAGRAMS, net, read=[data])
    found: Explanation | Overview
    problems = []
    if case:
        values = parse_case(case, net)
        found = explain(
            net,
            values,
            output=output,
            baseline=parse_case(baseline, net),
            rows=data,
            immutable=immutable or (),
        )
        problems = list(case_warnings(values, net))
        lines = [*found.sentences(), *_case_tables(found, top)]
    else:
        found = overview(net, data, restarts=restarts)
        lines = [*found.sentences(), *_overall_tables(found, top)]
    if out:
        write_picture(found.diagram(theme=theme), out)
    return Result(
        {**found.as_json(), "file": out}, [*lines, *(["", f"Wrote {out}."] if out else [])], problems
    )


def _ranking(head: list[str], rows: list[list[Any]], top: int, left: int = 1) -> Iterator[str]:
    """Columns that are empty throughout are left out."""
    if rows:
        used = [at for at in range(len(head)) if any(row[at] is not None for row in rows)]
        yield ""
        head, *rows = ([row[at] for at in used] for row in [head, *rows])
        yield from text.top_rows(head, rows, top, left)


def _case_tables(found: "Explanation", top: int) -> Iterator[str]:
    from netspec.analysis.labels import label_of
    from netspec.analysis.legible import legible

    values = found.network.answer(found.case).values if found.nodes else {}
    given = {n: v or "empty" if isinstance(v, str) else legible(v, digits=7) for n, v in found.case.items()}
    inputs: list[list[Any]] = [
        [label_of(found.network, n), given.get(n, ""), legible(p, sign="+")] for n, p in found.inputs.items()
    ]
    yield from _ranking(["input", "value", "contribution"], inputs, top)
    if found.orders:
        yield f"Estimated from {found.orders:,} orders of the inputs; their sum is exact."
    nodes: list[list[Any]] = [
        [label_of(found.network, name), values[name], legible(part, sign="+")]
        for name, part in found.nodes.items()
    ]
    yield from _ranking(["node", "value", "passes on"], nodes, top)


def _overall_tables(found: "Overview", top: int) -> Iterator[str]:
    total, labels = sum(found.inputs.values()) or 1, found.labels
    shares: list[list[Any]] = [
        [labels[name], f"{part:.3f}", f"{part / total:.1%}"] for name, part in found.inputs.items()
    ]
    yield from _ranking(["input", "importance", "share"], shares, top)
    yield "Importance is how far each moves the answer, where 1 is the usual gap between two rows' answers."
    rows: list[list[Any]] = []
    for k in found.knock_outs:
        show = "{:.1%}".format if k.metric == "accuracy" else text.number
        name = k.label if len(found.network.encoding.targets) == 1 else f"{k.label} → {k.output}"
        flipped = None if k.flipped is None else f"{k.flipped:.1%}"
        scores = k.metric and f"{k.metric.replace('rmse', 'RMSE')} {show(k.before)} → {show(k.after)}"
        rows.append([name, f"{found.nodes[k.node]:.3f}", k.shift, flipped, scores])
    yield from _ranking(["node", "importance", "knocked out: moves by", "flips", "score"], rows, top)
    yield from _ranking(
        ["node", "stability across restarts"],
        [[labels.get(n, n), str(m)] for n, m in found.meanings.items()],
        top,
        2,
    )


def _suggestions(result: "Suggestions") -> Iterator[str]:
    if not result.candidates:
        yield "There is no edge to try: each is there already, would close a cycle, or leads to no sum that can learn."
        return
    yield f"Screened {text.count(result.candidates, 'absent edge')} on {text.count(result.rows, 'training row')}."
    if not result.edges:
        yield "None of them lowers the training objective."
        return
    rows = [
        [f"{e.source} -> {e.target}", f"{e.gain:.1%}", e.weight, f"{e.z:.1f}", "yes" if e.clear else "no"]
        for e in result.edges
    ]
    yield from ("", *text.table([["add", "J falls by", "weight", "z", "beyond chance"], *rows]), "")
    yield "Each was added alone, and trained. Check one on held-out rows with netspec compare."
