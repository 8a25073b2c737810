"""Checked rows of inputs and targets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import (
    Array,
    Indices,
    Numbers,
    as_inputs,
    as_targets,
    as_weights,
    row_blocks,
)
from marquardt._data.columns import Columns
from marquardt._data.moments import Moments

ColumnCounts = tuple[int | None, int | None]


class Data(NamedTuple):
    """Views of the user's arrays. The core applies the subset and the columns as it reads."""

    P: Numbers
    T: Numbers
    weights: Numbers | None = None
    subset: Indices | None = None
    inputs: Columns | None = None
    outputs: Columns | None = None

    @classmethod
    def checked(
        cls, P: object, T: object, sample_weight: object, columns: ColumnCounts = (None, None)
    ) -> Data:
        """`columns` has the numbers of inputs and of outputs, where they are known."""
        inputs, _ = as_inputs(P, columns[0])
        targets = as_targets(T, inputs.shape, columns[1])
        return cls(inputs, targets, as_weights(sample_weight, targets.shape))

    @property
    def rows(self) -> int:
        return len(self.P if self.subset is None else self.subset)

    def part(self, positions: Indices) -> Data:
        """Some of the rows in use, as a view."""
        return self._replace(subset=positions if self.subset is None else self.subset[positions])

    def read(self, array: Numbers, positions: slice = slice(None)) -> Numbers:
        """Of `P`, `T` or `weights`: the rows in use at these positions."""
        return array[positions if self.subset is None else self.subset[positions]]

    def encoded_inputs(self, positions: slice = slice(None)) -> Array:
        """A copy of some rows' inputs, as networks see them."""
        assert self.inputs is not None
        return self.inputs.encode(self.read(self.P, positions))

    def encoded_targets(self, positions: slice = slice(None)) -> tuple[Array, Array]:
        """Likewise their targets, with the weight of each. A gap is 0, with weight 0."""
        assert self.outputs is not None
        T = self.outputs.encode(self.read(self.T, positions))
        weights = np.where(np.isnan(T), 0.0, 1.0)
        if self.weights is not None:
            weights *= self.of_kept_outputs(self.read(self.weights, positions))
        return np.where(weights > 0, T, 0.0), weights

    def of_kept_outputs(self, weights: Numbers) -> Numbers:
        """Without the columns of outputs that networks do not have."""
        if self.outputs is None or weights.shape[1] in (1, self.outputs.width):
            return weights
        return weights[:, self.outputs.kept]

    def moments(self) -> tuple[Moments, Moments]:
        """Of the inputs and of the targets. An input counts as much as its weightiest target."""
        of_inputs = Moments.of(self.P[:0], None)
        for block in row_blocks(len(self.P), max(self.P.shape[1], self.T.shape[1])):
            given = 1.0 if self.weights is None else self.weights[block]
            weights = np.where(np.isnan(self.T[block]), 0.0, given).max(axis=1, keepdims=True)
            of_inputs += Moments.of(self.P[block], weights)
        return of_inputs, Moments.of(self.T, self.weights)
