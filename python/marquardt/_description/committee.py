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
    """a = Σ_k shares[k]·networks[k](z). Only the core computes that."""

    networks: tuple[Network, ...]
    shares: Array

    @classmethod
    def of_equals(cls, networks: Iterable[Network]) -> Committee:
        members = tuple(networks)
        return cls(members, np.ones(len(members)) / len(members))

    def compiled(self, inputs: Columns, outputs: Columns | None = None) -> _core.Committee:
        """A view that takes the user's rows. Without `outputs`, its results stay encoded."""
        members = zip(self.networks, self.shares.tolist(), strict=True)
        return _core.Committee(
            tuple((net._layout, net.x, share) for net, share in members),
            inputs._encoder,
            (outputs or _unscaled(self.networks[0].sizes[-1]))._encoder,
        )

    def outputs_for(self, data: Data) -> Array:
        """The encoded outputs for each row."""
        assert data.inputs is not None
        predict = self.compiled(data.inputs).predict
        return np.vstack([predict(data.read(data.P, block)) for block in data.blocks()])


@cache
def _unscaled(columns: int) -> Columns:
    return Columns.identity(columns)
