"""`engine = "auto"` in a process that trains again and again, where many small fits repay compiling."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace

from netspec.engine import EngineName
from netspec.optim.settings import auto_engine
from netspec.optim.stages import Stage

_FEW = 2  # fits: one command may make so many, so they do not suggest that more will follow
_EXPECTED = 10  # further fits, for each that has been made past those
_MOST_CELLS = 1 << 20  # of a table; a larger fit repays compiling by itself

FITS_BY_WIRING: Counter[Hashable] = Counter()
ENGINES: dict[str, list[EngineName]] = {}
"""By the fingerprint of a fit. The engines differ in rounding, so a fit that is repeated keeps its own."""


def with_shared_compiling(stages: list[Stage], fingerprint: Callable[[], str]) -> list[Stage]:
    """Count this fit, and choose its engines as if the fits to come were like it."""
    plan, table = stages[0].standard.plan, stages[0].train.table
    if (
        not any(stage.settings.chooses_engine for stage in stages)
        or len(table) * table.shape[1] > _MOST_CELLS
    ):
        return stages
    if (key := fingerprint()) not in ENGINES:
        wiring = hash((plan.blocks, plan.source.tobytes(), plan.target.tobytes()))
        made = FITS_BY_WIRING[wiring], FITS_BY_WIRING.total()
        alike, fits = (1 + _EXPECTED * max(count - _FEW, 0) for count in made)
        FITS_BY_WIRING[wiring] += 1
        ENGINES[key] = [
            auto_engine(stage.standard.plan, stage.train, stage.settings, alike=alike, fits=fits)
            if stage.settings.chooses_engine and fits > 1
            else stage.settings.engine
            for stage in stages
        ]
    return [
        stage._replace(settings=replace(stage.settings, engine=engine))
        for stage, engine in zip(stages, ENGINES[key], strict=True)
    ]
