"""The variance of a committee's predictions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array, Numbers, row_blocks
from marquardt._data.columns import Columns
from marquardt._description.committee import Committee
from marquardt._network.network import Network

# Averaging removes most of the members' spread, and their posteriors already hold some of it.
_SPREAD_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Posterior:
    """Laplace's approximation for the last `size` parameters of one member.

    Their covariance is variance·(UᵀU)⁻¹. `factor` holds U's upper triangle column by column, with
    the diagonal inverted: size·(size + 1)/2 values.
    """

    size: int
    factor: Array
    variance: float

    @cached_property
    def _cholesky(self) -> _core.Cholesky:
        return _core.Cholesky(self.size, self.factor)

    def output_variance(self, net: Network, Z: Array) -> Array:
        """jᵀΣj for each output of each row, where j is that output's row of the Jacobian."""
        result = np.empty((len(Z), net.sizes[-1]))
        for block in row_blocks(len(Z), net.x.size * net.sizes[-1] // 4):
            J = np.ascontiguousarray(net.jacobian(Z[block])[:, -self.size :])
            result[block] = self._cholesky.inverse_quadratic(J).reshape(-1, net.sizes[-1])
        return self.variance * result

    def __reduce__(self) -> tuple[Any, ...]:
        return Posterior, (self.size, self.factor, self.variance)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """What error bars need. All is encoded, and for the kept outputs.

    Attributes:
        noise: The variance of the noise.
        posteriors: One for each member.
        degrees_of_freedom: Those of the noise estimate.
        shifts: How far the predicted mean lies above the middle of the observations.
        missing: The variance that a missing cell adds, for each input.
    """

    noise: Array
    posteriors: tuple[Posterior, ...]
    degrees_of_freedom: float
    shifts: Array | None = None
    missing: Array | None = None

    def variance(
        self, committee: Committee, inputs: Columns, table: Numbers, mean: Array, noise: bool
    ) -> Array:
        """Noise, the uncertainty of a typical member's weights, and their spread about `mean`."""
        networks, shares, Z = committee.networks, committee.shares, inputs.encode(table)
        spread = sum(s * (net(Z) - mean) ** 2 for s, net in zip(shares, networks, strict=True))
        members = zip(networks, self.posteriors, strict=True)
        total = np.zeros((len(Z), len(self.noise))) + (self.noise if noise else 0)
        total += typical(shares, (posterior.output_variance(net, Z) for net, posterior in members))
        if self.missing is not None:
            columns = inputs.can_be_missing
            total += inputs.missing(table, columns) @ self.missing[columns]
        return np.asarray(total + _SPREAD_SHARE * spread)


def typical(shares: Array, variances: Iterable[Array]) -> Array:
    """Their geometric mean: a committee's error is not ruled by its weakest member."""
    logs = (np.log(np.maximum(variance, 1e-300)) for variance in variances)
    return np.asarray(np.exp(sum(share * log for share, log in zip(shares, logs, strict=True))))
