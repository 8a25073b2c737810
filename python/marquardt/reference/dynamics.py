"""The free run of a recurrent network, its sensitivities, and the filter that finds its state.

    z = [x; u; 1],   a = [z; tanh(Wz)],   [x⁺; y] = Na,   N = [K 0] + GM

A state-space model has K = [I 0 0; 0 0 0] and a diagonal G. In a NARX model x holds past outputs,
K shifts them, and G feeds the new one in.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def recurrent_step(W: Array, N: Array, x: Array, u: Array) -> tuple[Array, Array]:
    """[x⁺; y], and its derivative with respect to x."""
    z = np.r_[x, u, 1]
    units = np.tanh(W @ z)
    slopes = N[:, : len(z)] + N[:, len(z) :] @ np.diag(1 - units**2) @ W
    return N @ np.r_[z, units], slopes[:, : len(x)]


def free_run(W: Array, M: Array, K: Array, G: Array, x0: Array, u: Array) -> tuple[Array, Array]:
    """y at each step, and ∂y/∂θ as (steps, outputs, parameters), where θ is W, M and x₀ by rows."""
    n, N = len(x0), np.c_[K, np.zeros((len(K), len(W)))] + G @ M
    x, S = x0, np.c_[np.zeros((n, W.size + M.size)), np.eye(n)]
    outputs, jacobians = [], []
    for inputs in u:
        z = np.r_[x, inputs, 1]
        units = np.tanh(W @ z)
        result, slopes = recurrent_step(W, N, x, inputs)
        by_W = np.kron(N[:, len(z) :] * (1 - units**2), z)
        by_M = np.kron(G, np.r_[z, units])
        total = slopes @ S + np.c_[by_W, by_M, np.zeros((len(N), n))]
        x, S = result[:n], total[:n]
        outputs.append(result[n:])
        jacobians.append(total[n:])
    return np.array(outputs), np.array(jacobians)


def kalman_filter(
    W: Array, N: Array, noise: Array, x: Array, P: Array, u: Array, y: Array
) -> tuple[Array, Array]:
    """The state before each row and after the last, and −2·log likelihood of the rows before it.

    `noise` is the covariance of what disturbs [x⁺; y], and NaN in y is a gap.
    """
    n, states, deviances = len(x), [x], [0.0]
    for inputs, measured in zip(u, y, strict=True):
        mean, F = recurrent_step(W, N, x, inputs)
        joint = F @ P @ F.T + noise
        seen = n + np.flatnonzero(~np.isnan(measured))
        surprise, variance = measured[seen - n] - mean[seen], joint[np.ix_(seen, seen)]
        gain = joint[:n, seen] @ np.linalg.inv(variance)
        x, P = mean[:n] + gain @ surprise, joint[:n, :n] - gain @ joint[seen, :n]
        misfit = surprise @ np.linalg.solve(variance, surprise) + np.linalg.slogdet(variance)[1]
        states.append(x)
        deviances.append(deviances[-1] + misfit)
    return np.array(states), np.array(deviances)
