"""Linear state-space models, from which networks start: a subspace estimate, then its free run."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from marquardt._base.arrays import Array, Indices
from marquardt._description.system import Taps, longest_lag
from marquardt._dynamics.shooting import Draft, Trainer
from marquardt._dynamics.signals import Signals

# Relative to the largest, a variance below this is rounding.
_FLOOR = 1e-12


def least_squares(X: Array, Y: Array) -> Array:
    """B for which XB ≈ Y. Columns may repeat one another."""
    return solve_gram(X.T @ X, X.T @ Y)


def solve_gram(gram: Array, right: Array) -> Array:
    ridge = _FLOOR * max(gram.diagonal().max(initial=0), 1)
    return np.asarray(np.linalg.solve(gram + ridge * np.eye(len(gram)), right), dtype=np.float64)


def lagged(table: Array, steps: Indices, lags: Iterable[int]) -> Array:
    """The rows steps − lag, side by side."""
    rows = steps[:, None] - np.fromiter(lags, dtype=np.intp)
    return table[rows].reshape(len(steps), rows.shape[1] * table.shape[1])


def whitening(x: Array) -> Array:
    """T for which centred rows xTᵀ have the covariance I."""
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    floor = 1e-10 * max(variances.max(initial=0), _FLOOR)
    return np.asarray(axes.T / np.sqrt(np.maximum(variances, floor))[:, None])


def linear_models(trainer: Trainer, taps: Taps, orders: Iterable[int]) -> dict[int, Draft]:
    """The best of a few estimates for each order."""
    signals, rule = trainer.signals, trainer.policy.start
    channels = len(taps) + signals.y.shape[1]
    room = min(signals.longest - longest_lag(taps), signals.rows // (2 * channels)) // 3
    subspaces: dict[int, Array] = {}
    models = {}
    for n in orders:
        drafts = []
        for horizon in {max(min(h, room), 1) for h in (n + 1, 2 * n + 8, rule.longest_horizon)}:
            if horizon not in subspaces:
                subspaces[horizon] = _subspace(signals, taps, horizon)
            draft = _from_states(signals, taps, subspaces[horizon], horizon, n, rule.segment)
            drafts.append(trainer.train(draft, rule.segment, rule.epochs))
        models[n] = min(drafts, key=lambda draft: draft.misfit)
    return models


def _past(signals: Signals, taps: Taps, steps: Indices, horizon: int) -> Array:
    lags = range(1, horizon + 1)
    return np.hstack([lagged(side, steps, lags) for side in (signals.filled, signals.inputs(taps))])


def _subspace(signals: Signals, taps: Taps, horizon: int) -> Array:
    """The combinations of the past that say most about the future outputs, the best first."""
    steps = signals.steps(horizon + longest_lag(taps), horizon - 1)
    past, coming = _past(signals, taps, steps, horizon), range(0, -horizon, -1)
    X = np.c_[past, lagged(signals.inputs(taps), steps, coming), np.ones(len(steps))]
    effect = least_squares(X, lagged(signals.filled, steps, coming))[: past.shape[1]]
    explained = (past - past.mean(axis=0)) @ effect
    return np.asarray(effect @ np.linalg.eigh(explained.T @ explained)[1][:, ::-1])


def _from_states(
    signals: Signals, taps: Taps, subspace: Array, horizon: int, n: int, length: int
) -> Draft:
    """A, B, C and D by least squares, with unstable poles reflected into the unit circle."""
    basis = np.pad(subspace[:, :n], ((0, 0), (0, max(n - subspace.shape[1], 0))))
    steps = signals.steps(horizon + longest_lag(taps), 1)
    x, following = (_past(signals, taps, steps + k, horizon) @ basis for k in (0, 1))
    center = x.mean(axis=0)
    T = whitening(x - center)
    x, following = (x - center) @ T.T, (following - center) @ T.T
    z = np.c_[x, signals.inputs(taps)[steps], np.ones(len(steps))]
    K = least_squares(z, np.c_[following, signals.filled[steps]]).T.copy()
    K[:n, :n] = stabilized(K[:n, :n])
    bounds = signals.segments(taps, length)[0]
    x0 = x[np.minimum(np.searchsorted(steps, bounds[:, 0]), len(steps) - 1)]
    return _state_space(K, following - x, taps, bounds, x0, np.ones(signals.y.shape[1]))


def stabilized(A: Array) -> Array:
    poles, modes = np.linalg.eig(A)
    if (np.abs(poles) <= 1).all() or np.linalg.cond(modes) > 1 / _FLOOR:
        return A
    poles = poles / np.maximum(np.abs(poles), 1) ** 2
    return np.asarray(((modes * poles) @ np.linalg.inv(modes)).real)


def _state_space(
    K: Array, increments: Array, taps: Taps, bounds: Indices, x0: Array, noise: Array
) -> Draft:
    """Each state is driven in units of its usual increment."""
    sizes = np.clip(np.sqrt(np.mean(increments**2, axis=0)), 1e-6, 2)
    G = np.diag(np.r_[sizes, np.ones(len(noise))])
    return Draft(K, G, np.empty((0, K.shape[1])), np.zeros(K.shape), taps, bounds, x0, noise)


def balanced(draft: Draft, trainer: Trainer) -> Draft:
    """The same model, in states of mean 0 and covariance I with uncorrelated increments.

    Its present linear part becomes the one that it is drawn back to.
    """
    n, steps = draft.states, trainer.signals.within(draft.bounds).steps()
    x = trainer.states(draft)[steps]
    if not (np.isfinite(draft.misfit) and np.abs(x).max() < 1 / _FLOOR):
        return draft
    z = np.c_[x, trainer.signals.inputs(draft.taps)[steps], np.ones(len(x))]
    center = x.mean(axis=0)
    T = whitening(x - center)
    increments = (np.c_[z, np.tanh(z @ draft.W.T)] @ draft.N[:n].T - x) @ T.T
    rotation = np.linalg.eigh(increments.T @ increments)[1]
    T = rotation.T @ T
    # The old z in terms of the new.
    back = np.eye(z.shape[1])
    back[:n, :n], back[:n, -1] = np.linalg.inv(T), center
    K, bent = np.split(draft.N, [z.shape[1]], axis=1)
    K = K @ back
    K[:n, -1] -= center
    K[:n], bent[:n] = T @ K[:n], T @ bent[:n]
    x0 = (draft.x0 - center) @ T.T
    linear = _state_space(K, increments @ rotation, draft.taps, draft.bounds, x0, draft.noise)
    M = np.c_[linear.M, bent / linear.G.diagonal()[:, None]]
    return replace(draft, K=K, G=linear.G, W=draft.W @ back, M=M, x0=x0)


def deepened(draft: Draft, random: np.random.Generator) -> Draft:
    """With one more state, which follows a mixture of the others and the inputs, to no effect."""
    n, columns = draft.states, draft.K.shape[1]
    rate = min(1.5 * float(np.median(draft.G.diagonal()[:n])), 0.8)
    mixture = random.normal(0, (columns - 1) ** -0.5, columns)
    mixture[-1] = 0
    K, W, M = (np.insert(part, n, 0, axis=1) for part in (draft.K, draft.W, draft.M))
    return replace(
        draft,
        K=np.insert(K, n, np.insert(rate * mixture, n, 1 - rate), axis=0),
        G=np.diag(np.insert(draft.G.diagonal(), n, rate)),
        W=W,
        M=np.insert(M, n, 0, axis=0),
        x0=np.c_[draft.x0, draft.x0 @ mixture[:n]],
        mu=None,
    )


def integrating(draft: Draft, leak: float) -> Draft | None:
    """The linear model with an exact integrator in place of a mode that leaks less than this in a
    step, if it has one. Nothing but the outputs depends on that state, so a network cannot tie its
    behaviour to the levels that training happened to visit."""
    n = draft.states
    _, sizes, axes = np.linalg.svd(draft.K[:n, :n] - np.eye(n))
    if not sizes[-1] < leak:
        return None
    K, axes = draft.N, axes[::-1]
    K[:, :n] = K[:, :n] @ axes.T
    K[:n] = axes @ K[:n]
    K[:n, 0] = np.eye(n)[0]
    increments = math.sqrt(n) * draft.G[:n, :n] @ axes.T
    fresh = _state_space(K, increments, draft.taps, draft.bounds, draft.x0 @ axes.T, draft.noise)
    return replace(fresh, seen=1 - np.eye(K.shape[1])[0])
