"""A fixed point and its implicit gradient in JAX, in float64, under `jit`. Values are [node, row]."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.sparse import BCSR

from benchmarks.peers import compressed
from benchmarks.rows.loops import Signalling
from benchmarks.timing import CORES

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", CORES)


def _activation(z: jax.Array) -> jax.Array:
    return jnp.where(z < 0, 0.01 * z, jnp.where(z <= 0.5, z, 1 - 0.25 / jnp.maximum(z, 0.5)))


def _csr(row: np.ndarray, column: np.ndarray, nodes: int, w: jax.Array) -> Callable:
    taken, columns, pointers = compressed(row, column, 0, nodes)
    matrix = BCSR((w[taken], columns, pointers), shape=(nodes, nodes))
    return lambda x: matrix @ x


def _segments(row: np.ndarray, column: np.ndarray, nodes: int, w: jax.Array) -> Callable:
    taken, columns, _ = compressed(row, column, 0, nodes)
    weights = w[taken][:, None]
    return lambda x: jax.ops.segment_sum(weights * x[columns], row[taken], nodes, True)


def _iterate(step: Callable, start: jax.Array, has_moved: Callable, most: int) -> jax.Array:
    def body(carry: tuple) -> tuple:
        new = step(carry[0])
        return new, has_moved(new, carry[0]), carry[2] + 1

    return lax.while_loop(lambda carry: carry[1] & (carry[2] < most), body, (start, True, 0))[0]


def _gradient(task: Signalling, product: Callable, tolerance: float, most: int, w, drive, t) -> jax.Array:
    """The stop rules are netspec's. The activation's derivative is computed once, and kept."""
    ahead = product(task.target, task.source, len(drive), w)
    back = product(task.source, task.target, len(drive), w)
    offset, zeros = drive + task.bias[:, None], jnp.zeros_like(drive)
    x = _iterate(
        lambda x: _activation(ahead(x) + offset), zeros, lambda a, b: abs(a - b).max() > tolerance, most
    )
    y, slope = jax.jvp(_activation, (ahead(x) + offset,), (zeros + 1,))
    direct = zeros.at[task.read].set(y[task.read] - t)

    def has_moved(new: jax.Array, old: jax.Array) -> jax.Array:
        return (abs(new - old).sum(axis=0) > tolerance * abs(new).sum(axis=0)).any()

    delta = slope * (direct + _iterate(lambda a: back(slope * (direct + a)), zeros, has_moved, most))
    return (delta[task.target] * x[task.source]).sum(axis=1)


def forms(task: Signalling, tolerance: float, most: int) -> dict[str, Callable[[], np.ndarray]]:
    def form(product: Callable, devices: int) -> Callable[[], np.ndarray]:
        jitted = jax.jit(partial(_gradient, task, product, tolerance, most))
        shares = [
            jax.device_put((task.weight, task.drive[:, at::devices], task.t[:, at::devices]), device)
            for at, device in enumerate(jax.devices()[:devices])
        ]
        return lambda: sum(map(np.asarray, [jitted(*share) for share in shares])) / task.t.shape[1]

    return {
        f"JAX {name}{' on each core' * (devices > 1)}": form(product, devices)
        for name, product in {"CSR": _csr, "segment_sum": _segments}.items()
        for devices in sorted({1, CORES})
    }
