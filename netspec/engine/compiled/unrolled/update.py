"""One SGD or Adam step on one row, unrolled, and vectorised across fits like `vmap`."""

from collections import defaultdict
from itertools import compress
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from netspec.arrays import Floats
from netspec.engine.buffers import FlatPlan, register_lanes
from netspec.engine.compiled.unrolled import traced
from netspec.engine.compiled.unrolled.straight import Code, Straight, once
from netspec.engine.compiled.vectors import Value
from netspec.engine.steps import Descent

TABLE, ORDER, RATE_SCALES, FEED = range(4)
"""A lane's feed is three addresses: of its rows (row-major), their order, and each update's rate scale."""

_WORD = ir.IntType(64)
_RUN = 4  # columns of a row that are loaded at once

# A fit's state: vectors with a number for every parameter, then single numbers, then the factors of ties.
# Beside each is the value that has no effect.
_MOVING = {"w": np.nan, "memory": np.nan, "more_memory": np.nan}
_VECTORS = _MOVING | {"strength": 0, "toward": 0, "lower": -np.inf, "upper": np.inf}
_SCALARS = {"per_weight": 1, "momentum": 0, "rate": np.nan}


def state_of(job: Descent) -> Floats:
    parts = job._asdict() | job.objective_state._asdict() | {"w": job.objective_state.w.lanes}
    vectors = (parts[name].ravel()[: job.objective_state.w.size] for name in _VECTORS)
    return np.concatenate([*vectors, [parts[name] for name in _SCALARS], job.objective_state.sign.ravel()])


class Kind(NamedTuple):
    """All that the code of an update depends on. Fits of one kind can form a batch."""

    net: FlatPlan
    dtype: np.dtype[Any]
    rule: int
    has_rate_scale: int
    follower: tuple[int, ...]
    leader: tuple[int, ...]
    moves: tuple[bool, ...]  # [parameter]
    idle: tuple[float | None, ...]  # [state]: the numbers that have no effect, and can be left out


def kind_of(job: Descent) -> Kind:
    state, size = job.objective_state, job.objective_state.w.size
    vectors = np.repeat(list(_VECTORS.values()), size)
    idle = np.concatenate([vectors, list(_SCALARS.values()), np.sign(state.sign).ravel()])
    return Kind(
        traced.frozen(job.whole.net),
        state.w.flat.dtype,
        job.rule,
        job.has_rate_scale,
        follower=tuple(state.follower.tolist()),
        leader=tuple(state.leader.tolist()),
        moves=tuple((state.lower != state.upper).ravel()[:size].tolist()),
        idle=tuple(np.where(state_of(job) == idle, idle, np.array(None)).tolist()),
    )


def update_code(kind: Kind, fits: int) -> Code:
    """The code takes the state as [place, lane], the feeds as [lane, FEED], and how far along them to read."""
    return once(_make, kind, fits)


def _make(kind: Kind, fits: int) -> Code:
    code, net, size = Straight(kind.dtype, fits, pointers=2, integers=1), kind.net, len(kind.moves)
    states, columns = code.arguments[0], _columns(code, fits, 2 * net.outputs + net.first[1])
    rate_scale = code.tracer(_rate_scales(code, fits)) if kind.has_rate_scale else 1
    read: defaultdict[int, set[int]] = defaultdict(set)

    def stored(at: int) -> Value:
        if (idle := kind.idle[at]) is not None:
            return code.vectors.constant(idle)
        read[at].add(id(value := code.load(states, at * fits)))
        return value

    state = code.registers(stored)
    job = SimpleNamespace(
        **kind._asdict(),
        **{name: state.starting(at * size) for at, name in enumerate(_VECTORS)},
        **{name: state[len(_VECTORS) * size + at] for at, name in enumerate(_SCALARS)},
        sign=state.starting(len(_VECTORS) * size + len(_SCALARS)),
        ties=len(kind.follower),
        **dict.fromkeys(("has_penalty", "has_centers", "has_bounds"), True),
    )
    job.objective_state = job
    job.w, job.g = (traced.numbers(net, flat, size) for flat in (job.w, code.registers()))

    traced.passes.score_tile(net, job.w, job.g, traced.tile(code, net, columns.__getitem__), False, True)
    with code.deferring():
        traced.steps.tie_gradients(job)
        traced.steps.move_all(job, 1, job.rate * rate_scale)
        traced.steps.tie_weights(job)
        # Memory that nothing depends on, such as the velocity without momentum, need not be kept.
        used = code.operands()
        kept = [
            [at for at in range(param, len(_MOVING) * size, size) if used & read[at]] for param in range(size)
        ]
        results = [{at * fits: state[at].value for at in places} for places in compress(kept, kind.moves)]
    for result in results:
        code.store_now(states, result)
    return code.compile()


def _fed(code: Straight, part: int, kind: Any, at: Value, lane: int) -> Value:
    """The address of number `at` in one part of a lane's feed."""
    builder = code.builder
    start = code.load(builder.bitcast(code.arguments[1], _WORD.as_pointer()), lane * FEED + part, _WORD)
    return builder.gep(builder.inttoptr(start, kind.as_pointer()), [at])


def _rate_scales(code: Straight, fits: int) -> Value:
    places = (_fed(code, RATE_SCALES, code.element, code.arguments[2], lane) for lane in range(fits))
    return code.vectors.joined([code.load(place, 0, ir.VectorType(code.element, 1)) for place in places])


def _columns(code: Straight, fits: int, count: int) -> list[Value]:
    """Of each lane's next row."""
    builder, rows, columns = code.builder, [], []
    for lane in range(fits):
        row = builder.load(_fed(code, ORDER, ir.IntType(32), code.arguments[2], lane))
        rows.append(
            _fed(code, TABLE, code.element, builder.mul(builder.zext(row, _WORD), _WORD(count)), lane)
        )
    run = 1 if fits == 1 else min(_RUN, 1 << (count.bit_length() - 1))
    lanes = register_lanes(code.dtype)
    for first in range(0, count, run):
        begin = min(first, count - run)  # the last run is moved back to end with the row
        loaded = [code.load(row, begin, ir.VectorType(code.element, run)) for row in rows]
        parts = [
            code.vectors.dealt(code.vectors.joined(loaded[at : at + lanes]), run)
            for at in range(0, fits, lanes)
        ]
        columns += list(map(code.vectors.joined, zip(*parts, strict=True)))[first - begin :]
    return columns
