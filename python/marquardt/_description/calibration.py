"""What held-out rows showed of the errors: how their size varies, and their shape."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from marquardt._base.arrays import Array
from marquardt._description.student import student_quantile
from marquardt._network.network import Network

# The quantiles are kept at the probabilities of these normal scores.
SCORES = np.linspace(-4, 4, 33)
# An observed quantile and Student's count equally when so many rows lie beyond it.
_EVEN_TAIL = 3


@dataclass(frozen=True, eq=False)
class Calibration:
    """A factor on the standard deviation, and the quantiles of errors in units of the result.

    Attributes:
        level: The logarithm of the factor, for each output.
        networks: Their outputs add to it. Each sees the prediction, and a wide one the inputs too.
        bounds: The least and the greatest that they add, (2, outputs).
        quantiles: At `SCORES`, for each output: (scores, outputs).
        rows: How many independent errors gave those. With none, errors follow Student's t.
    """

    level: Array
    networks: tuple[Network, ...]
    bounds: Array
    quantiles: Array
    rows: float

    def factors(self, Z: Array, mean: Array) -> Array:
        if not self.networks:
            return np.exp(self.level)
        added = sum(net(seen_by(net, Z, mean)) for net in self.networks)
        return np.asarray(np.exp(self.level + np.clip(added, *self.bounds)))

    def ends(self, level: float, freedom: float) -> Array:
        """Of the central interval with that chance, (2, outputs)."""
        score, tail = -NormalDist().inv_cdf((1 - level) / 2), self.rows * (1 - level) / 2
        observed = np.array([np.interp([-score, score], SCORES, own) for own in self.quantiles.T]).T
        expected = student_quantile(level, freedom) * np.array([[-1], [1]])
        # Beyond the rows, the tail goes on as Student's does from the farthest that they show.
        if 0 < tail < 1 < self.rows / 2:
            reach = student_quantile(1 - 2 / self.rows, freedom)
            return np.asarray(self.ends(1 - 2.000001 / self.rows, freedom) * expected[1] / reach)
        return np.asarray(expected + tail / (tail + _EVEN_TAIL) * (observed - expected))


def seen_by(net: Network, Z: Array, mean: Array) -> Array:
    return mean if net.sizes[0] == mean.shape[1] else np.hstack([Z, mean])
