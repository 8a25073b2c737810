"""A system's linearisation at a steady state."""

from __future__ import annotations

import numpy as np

from marquardt._base.arrays import Array
from marquardt._description.system import System

_SETTLING_STEPS, _NEWTON_STEPS = 2000, 100
# A mode that leaks less than this in a step is an integrator, and stays at whatever level it has.
_LEAK = 1e-9


def steady_state(system: System, inputs: Array) -> Array | None:
    """For constant tapped inputs: by Newton's method from where a run leads, or else from the
    middle of the training states. None if there is none."""
    held, none = np.tile(inputs, (_SETTLING_STEPS, 1)), np.empty((0, system.outputs))
    settled = system.track(held, none, with_states=True)[1][-1]
    with np.errstate(all="ignore"):
        found = (_newton(system, x, inputs) for x in (settled, system.starts.mean(axis=0)))
        return next((x for x in found if x is not None), None)


def _newton(system: System, x: Array, inputs: Array) -> Array | None:
    n = system.states
    for _ in range(_NEWTON_STEPS):
        result, slopes = system.step(x, inputs)
        if not np.isfinite(result).all():
            return None
        left, sizes, right = np.linalg.svd(np.eye(n) - slopes[:n, :n])
        leaks = sizes > _LEAK
        step = right[leaks].T @ (left[:, leaks].T @ (result[:n] - x) / sizes[leaks])
        reach = 1 + np.linalg.norm(x)
        if np.linalg.norm(step) < 1e-7 * reach:
            return np.asarray(x + step)
        x = x + step * min(1, reach / np.linalg.norm(step))
    return None


def state_space(system: System, x: Array, u: Array) -> tuple[Array, Array, Array, Array]:
    """A, B, C and D for the encoded u and y. Each step of an input's lag adds a state."""
    n, (columns, lags) = system.states, np.array(system.taps, dtype=np.intp).reshape(-1, 2).T
    slopes = system.step(x, u[columns])[1]
    depths = np.zeros(len(u), dtype=np.intp)
    np.maximum.at(depths, columns, lags)
    firsts, size = n + np.cumsum(depths) - depths, n + int(depths.sum())
    # [x⁺; y] from [x; u]
    whole = np.zeros((size + system.outputs, size + len(u)))
    own = np.r_[:n, size : len(whole)]
    whole[own, :n] = slopes[:, :n]
    for tap, (column, lag) in enumerate(system.taps):
        whole[own, firsts[column] + lag - 1 if lag else size + column] += slopes[:, n + tap]
    for column, (first, depth) in enumerate(zip(firsts, depths, strict=True)):
        sources = np.r_[size + column, first : first + depth][:depth]
        whole[np.arange(first, first + depth), sources] = 1
    return whole[:size, :size], whole[:size, size:], whole[size:, :size], whole[size:, size:]
