"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from netspec.spec import limits

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="The spec file.", show_default=False)]
Hold = Annotated[list[str] | None, typer.Option(metavar="NODE=VALUE", help="Keep a node at this value.")]
CaseValues = Annotated[list[str] | None, typer.Argument(metavar="[IN=VALUE]...", help="One case.")]
DataPath = Annotated[Path | None, typer.Option("--data", metavar="FILE", help="A table of rows.")]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="Also score each subgroup.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that would otherwise be kept.")]
Theme = Annotated[str, typer.Option(metavar="NAME", help="light or dark.")]

FoldCount = Annotated[int | None, typer.Option(min=2, metavar="K", help="Default: data.folds, or 5.")]
Bootstrap = Annotated[
    int | None,
    typer.Option(
        min=2, max=limits.SAMPLES, metavar="N", help="Validate on N bootstrap samples, not on folds."
    ),
]
Metric = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="rmse, mse, mae, r2, r, accuracy, auc, log_loss, brier or deviance."),
]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use. Default: all.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
PlotPath = Annotated[Path | None, typer.Option(metavar="FILE", help="The plot: svg, png or pdf.")]


def out_option(help: str) -> Any:
    return typer.Option("-o", "--out", metavar="FILE", help=help)
