"""The only forward and backward loops. They run as they stand under numpy, and numba compiles them too.

An expression such as `y[n]` is a node's values over a tile of rows.
"""

import numpy as np

from netspec.engine.buffers import (
    BUNDLED,
    DENSE,
    FOLD,
    TILE_GRADIENT,
    TILE_LOSS,
    FlatPlan,
    Numbers,
    OutputBuffer,
    Pass,
    Tile,
)
from netspec.engine.dropout import draw_masks, undropped
from netspec.engine.fixed_point import advance, carry_back, rewind
from netspec.engine.primitives import (
    Dispatch,
    across,
    activate_composite,
    call_unrolled,
    each,
    each_back,
    finish_gradient,
    gather_deltas,
    gather_gradient,
    load,
    look_up,
    look_up_gradient,
    scatter_deltas,
    segment,
    store,
    total,
    weighted_sum,
)
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.ops.losses import LOSSES
from netspec.ops.registry import Real
from netspec.ops.softmax import masked, normalise, normalise_back

activate = Dispatch(ACTIVATIONS, "forward")
activation_derivative = Dispatch(ACTIVATIONS, "backward")
activation_by_parameter = Dispatch(ACTIVATIONS, "by_parameter")
begin = Dispatch(COMBINERS, "begin")
join = Dispatch(COMBINERS, "join")
join_derivatives = Dispatch(COMBINERS, "join_derivatives", results=3)
finish = Dispatch(COMBINERS, "finish")
finish_derivatives = Dispatch(COMBINERS, "finish_derivatives", results=2)
loss_value = Dispatch(LOSSES, "value")
loss_derivatives = Dispatch(LOSSES, "derivatives", results=2)


def forward(net: FlatPlan, w: Numbers, tile: Tile, first_block: int, last_block: int) -> None:
    y = tile.y
    for block in range(first_block, last_block):
        first, last = net.first[block], net.first[block + 1]
        z = tile.z if net.keeps_sum[block] else y
        if net.form[block] == FOLD:
            combiner, p = net.combiner[block], segment(w.flat, net.combiner_parameter[block])
            for n in range(first, last):
                z[n] = w.bias[n] + finish(combiner, fold(net, combiner, n, w, tile), p[n])
        else:
            weighted_sum(net, block, w, y, z)
        if net.softmax[block]:
            for n in range(first, last):
                if net.mask[n] >= 0:
                    z[n] = masked(z[n], y[net.mask[n]])
            normalise(z, first, last)
        activation, p = net.activation[block], segment(w.flat, net.activation_parameter[block])
        if not (net.has_loops and activate_composite(net, block, z, y)):
            for n in each(first, last):
                y[n] = activate(activation, z[n], p[n])
        override(net, block, tile)


def override(net: FlatPlan, block: int, tile: Tile) -> None:
    """Apply dropout to the values of a block, and clamp those that are held."""
    y = tile.y
    if net.has_dropout and net.drops[block]:
        for n in each(net.first[block], net.first[block + 1]):
            y[n] = y[n] * tile.kept[n]
    for k in range(net.held_start[block], net.held_start[block + 1]):
        y[net.held_node[k]] = net.held_value[k]


def settle(net: FlatPlan, w: Numbers, tile: Tile, record: bool) -> int:
    """Compute every node: in one pass, or with loops in one for each step. Gives the number of steps."""
    override(net, 0, tile)
    step = 0
    while True:
        forward(net, w, tile, 2 if step else 1, net.blocks)
        if not (net.has_loops and advance(net, w, tile, step, record)):
            return step + 1
        step += 1


def backpropagate(net: FlatPlan, w: Numbers, g: Numbers, tile: Tile) -> None:
    """Carry the derivatives in `tile.direct` back to every weight, adding to `g`.

    At a settled state, the adjoint is iterated to its own fixed point (Almeida and Pineda's recurrent
    backpropagation). After a set number of steps, it is backpropagation through time.
    """
    through_time, step, is_last = net.tolerance == 0, net.steps - 1, not net.has_loops or net.steps == 1
    if net.has_loops:
        for k in each(0, net.states):
            tile.adjoint[k] = 0.0
    while True:
        learn = not net.has_loops or is_last or through_time
        backward(net, w, g, tile, learn, learn or step == net.steps - 1)
        if not net.has_loops or is_last:
            return
        step, has_changed = step - 1, carry_back(net, w, tile)
        is_last = step == 0 or not (has_changed or through_time)
        if through_time:
            replay(net, w, tile, step)


def replay(net: FlatPlan, w: Numbers, tile: Tile, step: int) -> None:
    rewind(net, tile, step)
    forward(net, w, tile, 2, net.blocks)


def backward(net: FlatPlan, w: Numbers, g: Numbers, tile: Tile, learn: bool, is_new: bool) -> None:
    """One pass from the derivatives in `tile.direct` and `tile.adjoint`. If it is to `learn`, it adds to `g`.

    Unless the state `is_new`, the activations' derivatives are those of the pass before.
    """
    y, d = tile.y, tile.d
    if not net.in_place:  # all but sparse blocks add to their sources' derivatives
        for n in each(net.first[1], net.nodes):
            d[n] = 0.0
    if net.has_loops:
        for k in each(0, net.states):
            d[net.feeds[k]] = tile.adjoint[k]
    for block in range(net.blocks - 1, 0, -1):
        first, last = net.first[block], net.first[block + 1]
        z, activation = tile.z if net.keeps_sum[block] else y, net.activation[block]
        at = net.activation_parameter[block]
        p, by_p = segment(w.flat, at), segment(g.flat, at)
        for n in each_back(first, first if is_new else last):
            by_y = gather_deltas(net, n, w, g, tile, False)
            d[n] = by_y if block == 1 else by_y * tile.slope[n]  # block 1, the state, is linear
        for n in each_back(first, last if is_new else first):
            by_y, value = gather_deltas(net, n, w, g, tile, learn), y[n]
            if net.has_dropout and net.drops[block]:
                by_y, value = by_y * tile.kept[n], undropped(value, tile.kept[n])
            if learn and net.has_parameter[block]:
                by_p[n] += across(by_y * activation_by_parameter(activation, z[n], value, p[n]))
            slope = activation_derivative(activation, z[n], value, p[n])
            d[n] = by_y * slope
            if not learn:
                tile.slope[n] = slope * tile.kept[n] if net.has_dropout and net.drops[block] else slope
        for k in range(net.output_start[block], net.output_start[block + 1]):
            d[net.output_node[k]] += tile.direct[k]
        if net.softmax[block]:
            normalise_back(d, y, first, last)
        for n in each(first, last if learn else first):
            g.bias[n] += across(d[n])
        if net.form[block] == DENSE or net.form[block] == BUNDLED:
            scatter_deltas(net, block, w, g, tile, learn)
        elif net.form[block] == FOLD:
            for n in range(first, last):
                unfold(net, block, n, w, g, tile, learn)
    for n in each_back(0, net.first[1] if learn else 0):
        gather_gradient(net, n, g, tile)


def fold(net: FlatPlan, combiner: int, n: int, w: Numbers, tile: Tile) -> Real:
    """Join a node's edges one by one, keeping the total before each."""
    running, start = tile.running, net.start[n]
    edges = net.start[n + 1] - start
    running[0] = begin(combiner, running[0])
    for k in range(edges):
        running[k + 1] = join(combiner, running[k], w.edge[start + k], tile.y[net.source[start + k]])
    return running[edges]


def unfold(net: FlatPlan, block: int, n: int, w: Numbers, g: Numbers, tile: Tile, learn: bool) -> None:
    combiner, at = net.combiner[block], net.combiner_parameter[block] + n
    by_total, by_p = finish_derivatives(combiner, fold(net, combiner, n, w, tile), w.flat[at])
    if learn:
        g.flat[at] += across(tile.d[n] * by_p)
    derivative, start = tile.d[n] * by_total, net.start[n]
    for e in range(net.start[n + 1] - 1, start - 1, -1):
        source = net.source[e]
        by_total, by_w, by_x = join_derivatives(combiner, tile.running[e - start], w.edge[e], tile.y[source])
        if learn:
            g.edge[e] += across(derivative * by_w)
        tile.d[source] += derivative * by_x
        derivative = derivative * by_total


def counted(cost: Real, amount: Real) -> Real:
    """A row without a label counts for nothing, even where its loss is not a number."""
    return np.where(cost > 0, cost * amount, 0.0)


def seed(net: FlatPlan, w: Numbers, g: Numbers, tile: Tile) -> None:
    """Start the backward pass from the derivatives of the losses."""
    for k in range(net.outputs):
        n, block = net.output_node[k], net.output_block[k]
        z, y = tile.z[n], tile.y[n]
        activation, at = net.activation[block], net.activation_parameter[block] + n
        by_z, by_y = loss_derivatives(net.output_loss[k], z, y, tile.target[k])
        if net.has_parameter[block]:
            g.flat[at] += across(
                counted(tile.cost[k], by_y * activation_by_parameter(activation, z, y, w.flat[at]))
            )
        by_z = by_z + by_y * activation_derivative(activation, z, y, w.flat[at])
        tile.direct[k] = counted(tile.cost[k], by_z)


def score_tile(
    net: FlatPlan, w: Numbers, g: Numbers, tile: Tile, want_loss: bool, want_gradient: bool
) -> float:
    settle(net, w, tile, want_gradient)
    loss = 0.0
    for k in range(net.outputs if want_loss else 0):
        n = net.output_node[k]
        loss += total(
            counted(tile.cost[k], loss_value(net.output_loss[k], tile.z[n], tile.y[n], tile.target[k]))
        )
    if want_gradient:
        seed(net, w, g, tile)
        backpropagate(net, w, g, tile)
    return loss


def score_rows(job: Pass, start: int, stop: int, want_loss: bool, want_gradient: bool) -> float:
    """The summed loss of rows start..stop-1. Its gradient goes to `job.g`."""
    net, loss = job.net, 0.0
    if want_gradient:
        for i in each(0, job.g.vectors):
            job.g.lanes[i] = 0.0
    for at in range(start, stop, job.tile.rows):
        end = min(at + job.tile.rows, stop)
        tile = load(job, net.outputs, at, end)
        if net.has_lookups:
            look_up(net, job, tile, at, end)
        if net.has_dropout:
            draw_masks(job, tile, end)
        if job.code[TILE_GRADIENT if want_gradient else TILE_LOSS]:
            loss += call_unrolled(job, want_gradient)
        else:
            loss += score_tile(net, job.w, job.g, tile, want_loss, want_gradient)
        if net.has_lookups and want_gradient:
            look_up_gradient(net, job, tile, at, end)
    if want_gradient:
        finish_gradient(job)
    return loss


def run_rows(job: Pass, output: OutputBuffer, start: int, stop: int) -> None:
    """Put the values that `output` asks for, on rows start..stop-1, in `output.out`."""
    for at in range(start, stop, job.tile.rows):
        end = min(at + job.tile.rows, stop)
        tile = load(job, 0, at, end)
        if job.net.has_lookups:
            look_up(job.net, job, tile, at, end)
        settle(job.net, job.w, tile, False)
        store(output, tile, at, end)
