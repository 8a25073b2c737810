"""Checked rows of inputs and targets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import (
    Array,
    Indices,
    Mask,
    Numbers,
    as_inputs,
    as_targets,
    as_weights,
    row_blocks,
)
from marquardt._data.columns import Columns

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

    def blocks(self) -> list[slice]:
        """Positions of so few rows that NumPy's temporary copies of them stay in the cache."""
        width = max(self.P.shape[1], 0 if self.inputs is None else self.inputs.width)
        return row_blocks(self.rows, 4 * (width + self.T.shape[1]))

    def column(self, array: Numbers, column: int) -> Array:
        """A copy of one column of `P` or `T`, for the rows in use."""
        return np.array(self.read(array[:, column]), dtype=np.float64)

    def missing(self, columns: Indices) -> Mask:
        """For these inputs of each row in use."""
        assert self.inputs is not None
        blocks = self.blocks() if len(columns) else []
        parts = [self.inputs.missing(self.read(self.P, block), columns) for block in blocks]
        return np.vstack(parts) if parts else np.empty((self.rows, 0), dtype=bool)

    def row_numbers(self) -> Indices:
        """Where the rows in use are in the arrays."""
        return np.arange(len(self.P)) if self.subset is None else self.subset
