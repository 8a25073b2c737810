"""From a trained draft to a system that can find its state in a new record."""

from __future__ import annotations

import numpy as np

from marquardt._base.arrays import Array
from marquardt._description.system import System, longest_lag
from marquardt._dynamics.shooting import Draft, Trainer


def tracked(trainer: Trainer, draft: Draft) -> System:
    """With starts among its training states, and the process noise that predicts best."""
    rule = trainer.policy.tracking
    states = trainer.states(draft)[:: max(trainer.signals.rows // rule.rows, 1)]
    states = states[np.isfinite(states).all(axis=1)]
    starts, spread = _clusters(states, rule.starts if draft.hidden else 1)
    systems = [draft.system(noise, starts, spread) for noise in rule.disturbances]
    if trainer.turn.seconds_left() == 0:
        return systems[len(systems) // 2]
    return min(systems, key=lambda system: _prediction_error(trainer, system))


def _clusters(states: Array, count: int) -> tuple[Array, Array]:
    """Centres by a few rounds of k-means from far-apart states, and the covariance about them."""
    n = states.shape[1]
    if len(states) == 0:
        return np.zeros((1, n)), np.eye(n)
    centers = states.mean(axis=0, keepdims=True)
    distances = np.sum((states - centers) ** 2, axis=1)
    for _ in range(count - 1):
        centers = np.vstack([centers, states[distances.argmax()]])
        distances = np.minimum(distances, np.sum((states - centers[-1]) ** 2, axis=1))
    for _ in range(4):
        nearest = (np.sum(centers**2, axis=1) - 2 * states @ centers.T).argmin(axis=1)
        used, nearest = np.unique(nearest, return_inverse=True)
        centers = np.array([states[nearest == k].mean(axis=0) for k in range(len(used))])
    misses = states - centers[nearest]
    return centers, misses.T @ misses / len(states) + 1e-4 * np.eye(n)


def _prediction_error(trainer: Trainer, system: System) -> float:
    """Σ log MSE over the outputs and some horizons."""
    rule = trainer.policy.tracking
    signals = trainer.signals.sample(rule.rows, 2)
    inputs, total = signals.inputs(system.taps), 0.0
    for ahead in rule.horizons:
        squares = np.full(system.outputs, trainer.policy.prior.least_noise)
        for first, size in signals.trimmed(longest_lag(system.taps)):
            rows = slice(first, first + size)
            y = signals.y[rows]
            errors = np.where(np.isnan(y), 0, system.track(inputs[rows], y, ahead)[0] - y)
            squares += np.sum((signals.weights[rows] * errors**2)[min(rule.window, size // 2) :], 0)
        total += np.log(squares).sum()
    return total if np.isfinite(total) else np.inf
