"""A recurrent network, with what it takes to find its state from measurements."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array

# Each is (column of u, lag).
Taps = tuple[tuple[int, int], ...]

# So many measurements decide among the starting states.
TRIAL_ROWS = 64


def tapped(u: Array, taps: Taps) -> Array:
    """A column for each tap. Before the first row, u is taken to have been constant."""
    result = np.empty((len(u), len(taps)))
    for place, (column, lag) in enumerate(taps):
        result[:lag, place] = u[:1, column]
        result[lag:, place] = u[: max(len(u) - lag, 0), column]
    return result


def longest_lag(taps: Taps) -> int:
    return max((lag for _, lag in taps), default=0)


@dataclass(frozen=True, eq=False)
class System:
    """[x⁺; y] = N·[z; tanh(Wz)], where z = [x; taps of u; 1]. u and y are encoded.

    Attributes:
        W: A row for each hidden unit.
        N: A row for each state, and then for each output.
        taps: Which inputs it takes, and how late.
        noise: The covariance of what disturbs [x⁺; y], for the Kalman filter.
        starts: States from which to try filters, one in each row.
        spread: The covariance of the true state about the nearest start.
    """

    W: Array
    N: Array
    taps: Taps
    noise: Array
    starts: Array
    spread: Array

    @property
    def states(self) -> int:
        return len(self.spread)

    @property
    def outputs(self) -> int:
        return len(self.N) - self.states

    def skipped(self, y0: Array) -> int:
        """The first rows respond to inputs from before the record, so a filter is better off
        without them, as long as each output has enough other measurements."""
        known = ~np.isnan(y0)
        is_needed = known & (np.cumsum(known[::-1], axis=0)[::-1] <= 2 * self.states)
        return min(longest_lag(self.taps), int(is_needed.any(axis=1).argmax()))

    def run(self, u: Array, y: Array, ahead: int = 1, skipped: int = 0) -> Array:
        """Each output from the measurements up to `ahead` rows before it, but for the first
        `skipped`. Where y has ended, that is a free run."""
        result = np.full((len(u), self.outputs), np.nan)
        result[skipped:] = self.track(tapped(u, self.taps)[skipped:], y[skipped:], ahead)[0]
        return result

    def simulate(self, u: Array, y0: Array) -> Array:
        return self.run(u, y0, skipped=self.skipped(y0))

    def track(
        self, inputs: Array, y: Array, ahead: int = 1, with_states: bool = False
    ) -> tuple[Array, Array]:
        """The outputs for inputs that are already tapped, and the states if they are wanted."""
        arrays = self.W, self.N, self.noise, self.starts, self.spread
        return _core.track(*arrays, TRIAL_ROWS, inputs, y, min(ahead, len(inputs) + 1), with_states)

    def step(self, x: Array, inputs: Array) -> tuple[Array, Array]:
        """[x⁺; y], and its derivative with respect to x and the tapped inputs."""
        z = np.r_[x, inputs, 1]
        units = np.tanh(self.W @ z)
        slopes = self.N[:, : len(z)] + (self.N[:, len(z) :] * (1 - units**2)) @ self.W
        return self.N @ np.r_[z, units], slopes[:, :-1]
