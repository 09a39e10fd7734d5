"""The cost model: how long a pass takes on each engine, and so which is quickest among those that work here."""

from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from netspec.engine import buffers
from netspec.engine.buffers import Scored
from netspec.graph.plan import Plan
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.composite import Composite
from netspec.ops.losses import LOSSES

EngineName = Literal["numpy", "compiled", "unrolled"]

MOST_UNROLLED = 2000  # of `pass_work`; compiling would take too long
MOST_IN_TILES = 350  # a tile's code is then too long for the processor to keep decoded, and loops are quicker
_USUAL_STEPS = 40  # to settle
_ALONE = 8  # a single row costs as much as so many in a tile
_MARGIN = 1.25  # for the first run on a machine, which must compile
_LOAD_SECONDS = 0.7  # to import numba and read its cache

_COSTS: WeakKeyDictionary[Plan, tuple[float, float, float]] = WeakKeyDictionary()


def is_compilable(plan: Plan, scored: Scored) -> bool:
    """Whether every op is built in, or made of those by the spec."""
    activations = {block.activation for block in plan.blocks if not isinstance(block.activation, Composite)}
    return not (
        activations & {op.name for op in ACTIVATIONS.added()}
        or set(scored.losses) & {op.name for op in LOSSES.added()}
    )


def can_unroll(plan: Plan) -> bool:
    """If not, the unrolled engine hands the plan to the compiled one."""
    return not (plan.loops or plan.dropout or plan.lookups)


def pass_work(plan: Plan) -> int:
    """The cost of one row, in edges."""
    return (plan.edges + 8 * plan.nodes) * usual_steps(plan)


def usual_steps(plan: Plan) -> int:
    """How many passes one answer takes."""
    if not plan.loops:
        return 1
    return min(plan.loops.steps, _USUAL_STEPS) if plan.loops.tolerance else plan.loops.steps


def pass_seconds(plan: Plan, scored: Scored, engine: str, rows: int) -> float:
    """Roughly how long a forward and backward pass over `rows` rows takes. Unrolled code counts as compiled."""
    if plan not in _COSTS:
        _COSTS[plan] = _costs(plan)
    numpy_calls, numpy_row, compiled_row = _COSTS[plan]
    if engine == "numpy":
        return 1e-5 * (numpy_calls + len(scored.nodes)) + 1e-8 * plan.size + rows * numpy_row
    return max(rows, _ALONE) * compiled_row


def _costs(plan: Plan) -> tuple[float, float, float]:
    """The calls of numpy in one pass; and the seconds for one row, on numpy and compiled."""
    edges, nodes = np.diff(plan.start[plan.bounds]), plan.nodes - plan.inputs
    folded = int(edges[1:] @ [block.combiner != "sum" for block in plan.blocks])
    dense, large = (int(edges @ buffers.is_dense(plan, large=large)) for large in (False, True))
    by_numpy = 0.07 * dense + 4 * (plan.edges - dense) + 12 * nodes
    by_compiled = 0.07 * large + 0.2 * (plan.edges - large) + 3 * nodes
    calls, steps = 3 * len(plan.blocks) + 2 * folded + 4, usual_steps(plan)
    return steps * calls, steps * 1e-9 * by_numpy, steps * 1e-9 * by_compiled


def _quickest(plan: Plan, scored: Scored, rows: int, passes: float, others: float) -> EngineName:
    plain, compiled = (pass_seconds(plan, scored, engine, rows) for engine in ("numpy", "compiled"))
    saved = (passes + others) * (plain - _MARGIN * compiled)
    if saved <= _MARGIN * _LOAD_SECONDS or not is_compilable(plan, scored):
        return "numpy"
    # Unrolling saves over half of an update by one row, and less of a tile.
    most, gain = (MOST_UNROLLED, 0.6) if rows == 1 else (MOST_IN_TILES, 0.25)
    work = pass_work(plan)
    unrolling = 0.001 * work * (1 + work / 250 if rows == 1 else 1)  # seconds, for a batch of fits
    pays = work <= most and gain * passes * compiled > unrolling
    return "unrolled" if pays and scored.nodes and can_unroll(plan) else "compiled"


def choose_engine(plan: Plan, scored: Scored, rows: int, passes: float, others: float = 0) -> EngineName:
    """The quickest that works on this machine, for `passes` forward and backward passes over `rows` rows.

    So many `others` follow on networks of this size, which share the cost of loading but not that of unrolling.
    """
    if (engine := _quickest(plan, scored, rows, passes, others)) == "numpy":
        return engine
    from netspec.engine.probe import working

    return working(engine, trains_in_tiles=bool(scored.nodes) and rows > 1)
