"""An additive model of piecewise-linear curves in JAX, in float64, with the whole fit under `jit`."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

jax.config.update("jax_enable_x64", True)

_MOST_STEPS = 2000


def _ramps(x: jax.Array, knots: jax.Array) -> jax.Array:
    """[row, curve * segment]"""
    return jnp.clip((x[:, :, None] - knots[:, :-1]) / jnp.diff(knots), 0, 1).reshape(len(x), -1)


def _by_lbfgs(predictor: Callable, x: jax.Array, t: jax.Array, knots: jax.Array, goal: float) -> jax.Array:
    """The parameters are the heights, which L-BFGS finds far sooner than their differences."""
    predict, solver = predictor(x, knots), optax.lbfgs()

    def mse(heights: jax.Array) -> jax.Array:
        return jnp.mean((predict(heights) - t) ** 2)

    def step(carry: tuple) -> tuple:
        heights, state = carry
        value, gradient = optax.value_and_grad_from_state(mse)(heights, state=state)
        change, state = solver.update(gradient, state, heights, value=value, grad=gradient, value_fn=mse)
        return heights + change, state

    def goes_on(carry: tuple) -> jax.Array:
        count, value = (optax.tree_utils.tree_get(carry[1], key) for key in ("count", "value"))
        return (value > goal) & (count < _MOST_STEPS)

    start = jnp.zeros(knots.shape)
    return mse(jax.lax.while_loop(goes_on, step, (start, solver.init(start)))[0])


def _interpolated(x: jax.Array, knots: jax.Array) -> Callable:
    return lambda heights: jax.vmap(jnp.interp)(x.T, knots, heights).sum(axis=0)


def _from_basis(x: jax.Array, knots: jax.Array) -> Callable:
    basis = _ramps(x, knots)
    return lambda heights: basis @ jnp.diff(heights).ravel() + heights[:, 0].sum()


def _solved(x: jax.Array, t: jax.Array, knots: jax.Array, goal: float) -> jax.Array:
    design = jnp.c_[_ramps(x, knots), jnp.ones(len(x))]
    return jnp.mean((design @ jnp.linalg.solve(design.T @ design, t @ design) - t) ** 2)


def forms(x: np.ndarray, t: np.ndarray, knots: np.ndarray, goal: float) -> dict[str, Callable[[], float]]:
    """Each trains until the mean squared error is at most `goal`, and gives that error. The knots are given."""

    def run(compiled: Callable) -> float:
        return float(compiled(x, t, knots, goal))

    fits = {
        "JAX, L-BFGS on `interp`": partial(_by_lbfgs, _interpolated),
        "JAX, L-BFGS on a stored basis": partial(_by_lbfgs, _from_basis),
        "JAX, normal equations": _solved,
    }
    return {name: partial(run, jax.jit(fit)) for name, fit in fits.items()}
