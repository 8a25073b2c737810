"""Means and standard deviations of columns, added up over blocks of rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from marquardt._base.arrays import Array, Numbers, row_blocks

# A column that varies by less than this, relative to its size, varies only by rounding.
_ROUNDING = 8 * np.finfo(np.float64).eps
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Moments:
    """The weight, mean and standard deviation of each column. Those of two sets of rows add."""

    weight: Array
    mean: Array
    deviation: Array

    @classmethod
    def of(cls, table: Numbers, weights: Numbers | None) -> Moments:
        """Reads a block of rows at a time, and leaves out NaN. Bits do not depend on the layout."""
        parts = (
            cls._of_block(table[block], None if weights is None else weights[block])
            for block in row_blocks(*table.shape)
        )
        return reduce(cls.__add__, parts, cls(*np.zeros((3, table.shape[1]))))

    @classmethod
    def _of_block(cls, table: Numbers, weights: Numbers | None) -> Moments:
        values = np.array(table.T, dtype=np.float64, order="C")
        counts = np.where(np.isnan(values), 0.0, 1.0 if weights is None else weights.T)
        counts = np.ascontiguousarray(counts, dtype=np.float64)
        weight = counts.sum(axis=1, keepdims=True)
        # Sums are taken about one of the values and within ±1, so an offset cancels nothing,
        # nothing overflows, and a constant comes out exactly.
        origin = np.take_along_axis(values, counts.argmax(axis=1)[:, None], axis=1)
        origin[weight == 0] = 0
        offsets = np.where(counts > 0, values - origin, 0.0)
        reach = np.maximum(np.abs(offsets).max(axis=1, keepdims=True), _TINY)
        offsets /= reach
        counts /= np.maximum(weight, _TINY)
        mean = (counts * offsets).sum(axis=1, keepdims=True)
        variance = (counts * (offsets - mean) ** 2).sum(axis=1, keepdims=True)
        return cls(weight[:, 0], (origin + reach * mean)[:, 0], (reach * np.sqrt(variance))[:, 0])

    def __add__(self, other: Moments) -> Moments:
        """Chan, Golub and LeVeque's update."""
        weight = self.weight + other.weight
        ours, theirs = (part.weight / np.maximum(weight, _TINY) for part in (self, other))
        gap = other.mean - self.mean
        within = np.hypot(np.sqrt(ours) * self.deviation, np.sqrt(theirs) * other.deviation)
        between = np.sqrt(ours * theirs) * gap
        return Moments(weight, self.mean + theirs * gap, np.hypot(within, between))

    def scale(self, resolution: Array | float = 0.0) -> Array:
        """The deviations, but 0 for a column that varies only by rounding."""
        rounding = np.maximum(_ROUNDING, resolution) * np.abs(self.mean)
        return np.where(self.deviation > np.maximum(rounding, _TINY), self.deviation, 0.0)


def root_mean_squares(errors: Array, weights: Array) -> Array:
    """Of each column, without overflow. An error of weight 0 may be NaN."""
    moments = Moments.of(errors, weights)
    return np.where(moments.weight > 0, np.hypot(moments.mean, moments.deviation), np.nan)
