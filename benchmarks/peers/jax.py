"""JAX in float32, with the whole loop under `jit`. Values are [node, row]."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.sparse import BCSR

from benchmarks.graphs import Dag, Task
from benchmarks.peers import compressed, too_sparse
from benchmarks.timing import CORES, Train

jax.config.update("jax_num_cpu_devices", CORES)

Form = tuple[Any, Callable[[Any, jax.Array, jax.Array], tuple[jax.Array, Any]]]
"""The first weights, and a function from weights, inputs and targets to the loss and its gradient."""

_ACTIVATIONS = {"sigmoid": jax.nn.sigmoid, "relu": jax.nn.relu, "linear": lambda z: z}


def _loss(y: jax.Array, t: jax.Array) -> jax.Array:
    return 0.5 * jnp.sum((y - t) ** 2) / t.shape[1]


def _dense(dag: Dag, product: Callable = jnp.matmul) -> Form:
    levels = list(dag.levels())
    blocks = [level.block() for level in levels]

    def loss(weights: Any, x: jax.Array, t: jax.Array) -> jax.Array:
        values = [x]
        for level, (used, matrix), (w, b) in zip(levels, blocks, weights, strict=True):
            oldest = np.searchsorted(dag.bounds, used[0], "right") - 1
            read = jnp.concatenate(values[oldest:])
            read = read if len(used) == len(read) else read[used - dag.bounds[oldest]]
            z = product(w if matrix.all() else w * (matrix != 0), read) + b[:, None]
            values.append(_ACTIVATIONS[level.activation](z))
        return _loss(values[-1], t)

    return [
        (matrix, level.bias) for level, (_, matrix) in zip(levels, blocks, strict=True)
    ], jax.value_and_grad(loss)


def _fused(dag: Dag) -> Form:
    """Tiny products as sums, which XLA can fuse with their neighbours."""
    return _dense(dag, lambda w, values: (w[:, :, None] * values).sum(axis=1))


def _segments(dag: Dag) -> Form:
    def loss(weights: Any, values: jax.Array, t: jax.Array) -> jax.Array:
        for level, (w, b) in zip(dag.levels(), weights, strict=True):
            z = jax.ops.segment_sum(w[:, None] * values[level.source], level.target, level.size, True)
            y = _ACTIVATIONS[level.activation](z + b[:, None])
            values = jnp.concatenate([values, y])
        return _loss(y, t)

    return [(level.weight, level.bias) for level in dag.levels()], jax.value_and_grad(loss)


def _sparse(dag: Dag) -> Form:
    """CSR products on sigmoids. The backward pass is written out, since autodiff copies all values at each level."""
    spans = list(pairwise(dag.bounds[1:]))

    def product(w: jax.Array, ends: tuple, span: tuple[int, int], values: jax.Array) -> jax.Array:
        taken, columns, pointers = compressed(*ends, *span)
        return BCSR((w[taken], columns, pointers), shape=(span[1] - span[0], dag.nodes)) @ values

    def value_and_grad(weights: Any, x: jax.Array, t: jax.Array) -> tuple[jax.Array, Any]:
        (w, b), blank = weights, jnp.zeros((dag.nodes, x.shape[1]))
        values = blank.at[: dag.inputs].set(x)
        for first, stop in spans:
            y = jax.nn.sigmoid(
                product(w, (dag.target, dag.source), (first, stop), values) + b[first:stop, None]
            )
            values = values.at[first:stop].set(y)
        deltas = blank.at[-dag.outputs :].set((y - t) * y * (1 - y) / x.shape[1])
        for first, stop in spans[-2::-1]:
            back, own = product(w, (dag.source, dag.target), (first, stop), deltas), values[first:stop]
            deltas = deltas.at[first:stop].set(back * own * (1 - own))
        return _loss(y, t), ((values[dag.source] * deltas[dag.target]).sum(axis=1), deltas.sum(axis=1))

    return (dag.weight, dag.bias), value_and_grad


def _sgd(rate: Any, count: Any, w: Any, g: Any, *unused: Any) -> tuple:
    return w - rate * g, *unused


def _adam(rate: Any, count: Any, w: Any, g: Any, mean: Any, square: Any) -> tuple:
    mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g
    scaled_rate = rate * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
    return w - scaled_rate * mean / (jnp.sqrt(square) + 1e-8), mean, square


def _rprop(rate: Any, count: Any, w: Any, g: Any, previous: Any, last: Any) -> tuple:
    last, sign = jnp.where(last > 0, last, 0.1), jnp.sign(g)
    turned, kept = previous * sign < 0, previous * sign > 0
    step = jnp.clip(last * jnp.where(turned, 0.5, jnp.where(kept, 1.2, 1)), 1e-10, 0.1)
    return jnp.where(turned, w + previous * last, w - sign * step), jnp.where(turned, 0, sign), step


def _fit(task: Task, value_and_grad: Callable, steps: Any, x: Any, t: Any, start: Any, rate: Any) -> tuple:
    """The loss after `steps` epochs, and the weights, so that no work can be optimised away."""
    rule = {"sgd": _sgd, "adam": _adam, "rprop+": _rprop}[task.optimizer]

    def update(state: tuple, count: Any, x: jax.Array, t: jax.Array) -> tuple:
        moved = jax.tree.map(
            partial(rule, rate, count), state[0], value_and_grad(state[0], x, t)[1], *state[1:]
        )
        return jax.tree.transpose(jax.tree.structure(start), None, moved)

    def epoch(count: Any, state: tuple) -> tuple:
        if not (batch := 1 if task.per_row else task.batch):
            return update(state, count, x, t)
        batches = len(task.x) // batch
        parts = (each.reshape(len(each), batches, batch).swapaxes(0, 1) for each in (x, t))
        counts = (count - 1) * batches + 1 + jnp.arange(batches)
        return lax.scan(lambda now, part: (update(now, *part), None), state, (counts, *parts))[0]

    zeros = jax.tree.map(jnp.zeros_like, start)
    weights = lax.fori_loop(1, steps + 1, epoch, (start, zeros, zeros))[0]
    return value_and_grad(weights, x, t)[0], weights


def _trainer(fit: Callable, shares: Sequence[tuple]) -> Train:
    """Each share of the arguments runs on a device of its own. The loss is that of the first fit."""
    jitted = jax.jit(fit)
    placed = [jax.device_put(share, device) for share, device in zip(shares, jax.devices(), strict=False)]
    return lambda steps: float(
        np.ravel(jax.block_until_ready([jitted(steps, *each) for each in placed])[0][0])[0]
    )


def forms(task: Task) -> dict[str, Train | str]:
    dag = task.dag

    def trainer(form: Callable[[Dag], Form]) -> Train:
        start, value_and_grad = form(dag)
        return _trainer(partial(_fit, task, value_and_grad), [(task.x.T, task.t.T, start, task.rate)])

    found = {"JAX dense": too_sparse(dag) or trainer(_dense)}
    if dag.hidden == "sigmoid":
        found |= {"JAX segment_sum": trainer(_segments), "JAX CSR": trainer(_sparse)}
    return found | ({"JAX fused": trainer(_fused)} if len(dag.source) < 200 else {})


def many_forms(tasks: Sequence[Task]) -> dict[str, Train]:
    """Fits that differ only in their start and rate."""
    task = tasks[0]
    starts = jax.tree.map(lambda *each: np.stack(each), *(_dense(each.dag)[0] for each in tasks))
    varied = (starts, np.array([each.rate for each in tasks]))

    def trainer(form: Callable[[Dag], Form], devices: int, axis: int | None) -> Train:
        def fit(steps: Any, x: Any, t: Any, *varied: Any) -> tuple:
            one = partial(_fit, task, form(task.dag)[1], steps, x, t)
            return lax.map(lambda each: one(*each), varied) if axis is None else jax.vmap(one, axis)(*varied)

        def share(at: int) -> tuple:
            return jax.tree.map(lambda each: np.moveaxis(each[at::devices], 0, axis or 0), varied)

        return _trainer(fit, [(task.x.T, task.t.T, *share(at)) for at in range(devices)])

    return {
        "JAX vmap": trainer(_dense, 1, 0),
        "JAX vmap on each core": trainer(_dense, CORES, 0),
        "JAX fused vmap on each core": trainer(_fused, CORES, -1),
        "JAX map on each core": trainer(_dense, CORES, None),
    }
