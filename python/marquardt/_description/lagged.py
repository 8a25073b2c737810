"""A NARX network as a `System`, whose state is its past outputs, the oldest first."""

from __future__ import annotations

import numpy as np

from marquardt._base.arrays import Array, Indices
from marquardt._data.columns import Columns
from marquardt._data.lags import Lags
from marquardt._description.free_run import NarxNoise
from marquardt._description.system import System, Taps
from marquardt._network.network import Network


def shifting(states: int, outputs: int, columns: int) -> tuple[Array, Array]:
    """K, which moves each past output one step back, and G, which feeds the new ones in."""
    K, G = np.zeros((states + outputs, columns)), np.zeros((states + outputs, outputs))
    K[:states, :states] = np.eye(states, k=outputs)
    G[max(states - outputs, 0) :] = np.tile(np.eye(outputs), (2 if states else 1, 1))
    return K, G


def lagged_system(
    net: Network, places: Indices, taps: Taps, states: int, noise: NarxNoise
) -> System:
    """For a network with one layer or with one hidden layer of tansig units, whose inputs are the
    entries `places` of z."""
    outputs, columns = net.sizes[-1], states + len(taps) + 1
    first = np.zeros((net.sizes[1], columns))
    first[:, places], first[:, -1] = net.W[1], net.b[1]
    if len(net.sizes) == 2:
        W, M = first[:0], first
    else:
        W, M = first, np.c_[np.zeros((outputs, columns - 1)), net.b[2], net.W[2]]
    K, G = shifting(states, outputs, M.shape[1])
    covariance = G * noise.process @ G.T
    covariance[states:, states:] += np.diag(noise.sensor)
    return System(W, K + G @ M, taps, covariance, np.zeros((1, states)), np.eye(states))


def places_in_z(lags: Lags, regressors: Columns, outputs: Columns) -> tuple[Indices, Taps, int]:
    """Where each of a network's inputs lies in z, the taps, and the number of states.

    A tap's column counts the features of u, which every lag must share.
    """
    rows, channels = np.divmod(lags.columns[regressors.sources[regressors.kept]], lags.channels)
    delays, is_input = lags.largest - rows, channels < lags.inputs
    depth = max(lags.output_lags, default=0)
    states, own = depth * outputs.width, delays[is_input]
    places = (depth - delays) * outputs.width + np.searchsorted(
        outputs.kept, channels - lags.inputs
    )
    places[is_input] = states + np.arange(len(own))
    taps = tuple((int(np.sum(own[:j] == lag)), lag) for j, lag in enumerate(own.tolist()))
    return places, taps, states
