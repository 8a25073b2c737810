"""Networks with the same inputs and outputs, and their weighted sum."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array
from marquardt._data.columns import Columns
from marquardt._data.rows import Data
from marquardt._network.network import Network


@dataclass(frozen=True, eq=False)
class Committee:
    """a = Σ_k shares[k]·networks[k](z). Only the core computes that.

    Where the members disagree, a plainer `fallback` takes over. With their variance v for each
    output, their trust is w = 1/(1 + (gains·v)²), and the result w·a + (1 − w)·fallback(z).
    """

    networks: tuple[Network, ...]
    shares: Array
    fallback: Committee | None = None
    gains: Array | None = None

    @classmethod
    def of_equals(cls, networks: Iterable[Network]) -> Committee:
        members = tuple(networks)
        return cls(members, np.ones(len(members)) / len(members))

    @property
    def alone(self) -> Committee:
        return Committee(self.networks, self.shares)

    def compiled(self, inputs: Columns, outputs: Columns | None = None) -> _core.Committee:
        """A view that takes the user's rows. Without `outputs`, its results stay encoded."""
        return _core.Committee(
            self._members(),
            () if self.fallback is None else self.fallback._members(),
            [] if self.gains is None else self.gains.tolist(),
            inputs._encoder,
            (outputs or _unscaled(self.networks[0].sizes[-1]))._encoder,
        )

    def moments(self, Z: Array) -> tuple[Array, Array]:
        """The members' mean and variance for encoded rows, each (rows, outputs)."""
        mean = self.alone.compiled(_unscaled(Z.shape[1])).predict(Z)
        members = zip(self.shares, self.networks, strict=True)
        return mean, np.sum([share * (net(Z) - mean) ** 2 for share, net in members], axis=0)

    def _members(self) -> tuple[tuple[_core.Layout, Array, float], ...]:
        members = zip(self.networks, self.shares.tolist(), strict=True)
        return tuple((net._layout, net.x, share) for net, share in members)

    def outputs_for(self, data: Data) -> Array:
        """The encoded outputs for each row."""
        assert data.inputs is not None
        predict = self.compiled(data.inputs).predict
        return np.vstack([predict(data.read(data.P, block)) for block in data.blocks()])


def trust(variances: Array, gains: Array) -> Array:
    """For each row: (rows, 1)."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.sum(variances * gains, axis=1, keepdims=True) ** 2))


@cache
def _unscaled(columns: int) -> Columns:
    return Columns.identity(columns)
