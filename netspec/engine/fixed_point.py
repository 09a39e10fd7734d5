"""What happens between two passes over a network with loops. Like the passes, it runs plain or compiled.

Block 1 holds the state: each node's value at the step before. `net.feeds` names the node that each part of it copies.
"""

import numpy as np

from netspec.engine.buffers import FlatPlan, Numbers, Tile
from netspec.engine.primitives import each, filled, largest, over_nodes, window
from netspec.ops.registry import Real

_RUN = 32  # nodes between two looks at whether the answer is known


def has_moved(new: Real, old: Real, tolerance: Real, rounding: Real) -> Real:
    """1 or 0. A value that is not finite never rests."""
    return np.where(abs(new - old) <= tolerance + rounding * np.minimum(abs(new), abs(old)), 0.0, 1.0)


def chosen(count: Real, if_any: Real, otherwise: Real) -> Real:
    return np.where(count > 0, if_any, otherwise)


def advance(net: FlatPlan, w: Numbers, tile: Tile, step: int, record: bool) -> bool:
    """Make the values of `step` the state for the next. False if there is none.

    A row that has settled keeps its state, so that the other rows of its tile cannot change its answer. One that has
    not settled by the last step becomes NaN.
    """
    y, state, is_last = tile.y, window(tile.y, net.first[1], net.states), step == net.steps - 1
    if net.tolerance == 0:
        for k in each(0, net.states if record else 0):
            window(tile.history, step * net.states, net.states)[k] = state[k]
        for k in each(0, 0 if is_last else net.states):
            state[k] = y[net.feeds[k]]
        return not is_last
    moving = rows_in_motion(net, w, tile, step)
    if largest(moving) == 0:
        return False
    if is_last:
        for k in each(0, net.states):
            n = net.feeds[k]
            y[n], tile.z[n] = chosen(moving, np.nan, y[n]), chosen(moving, np.nan, tile.z[n])
        return False
    for k in each(0, net.states):
        state[k] = chosen(moving, y[net.feeds[k]], state[k])
    return True


def rows_in_motion(net: FlatPlan, w: Numbers, tile: Tile, step: int) -> Real:
    """Above 0 for each row in which a node has moved. A row that has settled stays so, and one node is proof enough."""
    y, state = tile.y, window(tile.y, net.first[1], net.states)
    moving, run = filled(0.0, y), _RUN if net.fused else net.states
    if step == 0:
        tile.moving[0] = 1.0
    for first in range(0, net.states, run):
        for k in each(first, min(first + run, net.states)):
            moving = moving + over_nodes(has_moved(y[net.feeds[k]], state[k], net.tolerance, w.rounding))
        if largest(chosen(moving, 0.0, tile.moving[0])) == 0:
            break
    tile.moving[0] = moving
    return moving


def distance(new: Real, old: Real) -> Real:
    return abs(new - old)


def carry_back(net: FlatPlan, w: Numbers, tile: Tile) -> bool:
    """Make the derivatives by the state the adjoint of the step before. Whether that changed it for any row."""
    found = window(tile.d, net.first[1], net.states)
    change, size = filled(0.0, found), filled(0.0, found)
    for k in each(0, net.states):
        change = change + over_nodes(distance(found[k], tile.adjoint[k]))
        size = size + over_nodes(distance(found[k], 0.0))
        tile.adjoint[k] = found[k]
    return largest(chosen(change - (net.tolerance + w.rounding) * size, 1.0, 0.0)) > 0


def rewind(net: FlatPlan, tile: Tile, step: int) -> None:
    """Restore the state that `step` began with. The loss enters at the last step only."""
    for k in each(0, net.states):
        window(tile.y, net.first[1], net.states)[k] = window(tile.history, step * net.states, net.states)[k]
    for k in each(0, net.outputs):
        tile.direct[k] = 0.0
