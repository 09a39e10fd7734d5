from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netspec.cli import text
from netspec.cli.app import Call, command
from netspec.cli.cases import case_warnings, parse_case, parse_holds
from netspec.cli.options import CaseValues, Hold, SpecPath, Theme, out_option
from netspec.cli.outputs import PLOTS, TABLES, check_output, write_picture
from netspec.cli.results import DONE, FAILED, Result
from netspec.spec import limits

if TYPE_CHECKING:
    from netspec.network.trajectories import Trajectory

_MOST_COLUMNS, _MOST_ROWS = 10, 40


@command("simulate")
def simulate(
    call: Call,
    spec: SpecPath,
    case: CaseValues = None,
    steps: Annotated[
        int | None, typer.Option(min=0, max=limits.STEPS, metavar="N", help="Default: until it has settled.")
    ] = None,
    hold: Hold = None,
    node: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Show only these nodes.")] = None,
    out: Annotated[Path | None, out_option("A table (csv, tsv, parquet) or a plot (svg, png, pdf).")] = None,
    theme: Theme = "light",
) -> Result:
    """Follow one case step by step, as a table or a plot."""
    call.mention_trained(spec)
    net = call.load(spec)
    if out:
        check_output(out, (*TABLES, *PLOTS), net)
    given = parse_case(case, net)
    found = net.simulate(given, steps, hold=parse_holds(hold))
    shown = found.only(node or ())
    lines = [f"Wrote {out}."] if out else _table(shown)
    if out and out.suffix.lower() in PLOTS:
        from netspec.analysis import plots

        write_picture(plots.trajectory(shown, theme=theme), out)
    elif out:
        from netspec.data.tables import write_table

        write_table([shown.columns()], out)
    problems = list(case_warnings(given, net))
    if found.problem:
        problems.append(found.problem)
    elif found.is_settled:
        lines.append(f"It has settled by step {found.steps:,}.")
    document = {"steps": found.steps, "settled": found.is_settled, "values": dict(shown), "file": out}
    return Result(document, lines, problems, FAILED if found.problem else DONE)


def _table(trajectory: "Trajectory") -> list[str]:
    """Cut to what a terminal can show."""
    names, steps = trajectory.leading(_MOST_COLUMNS), list(range(trajectory.steps + 1))
    rows = [[str(step), *(trajectory[name][step] for name in names)] for step in steps[:_MOST_ROWS]]
    if len(steps) > _MOST_ROWS:
        rows[-2:] = ["...", *[""] * len(names)], [f"{steps[-1]}", *(trajectory[name][-1] for name in names)]
    lines = list(text.table([["step", *names], *rows], left=0))
    if len(names) < len(trajectory):
        lines.append(f"These {len(names)} of {len(trajectory):,} nodes move most. Name others with --node.")
    if len(names) < len(trajectory) or len(steps) > _MOST_ROWS:
        lines.append("-o FILE.csv writes the whole table.")
    return lines
