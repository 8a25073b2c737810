"""Encoded records end to end, and the stretches of them that are trained on."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array, Indices
from marquardt._description.system import Taps, longest_lag, tapped

# The core runs so many segments side by side.
_LANES = 8


@dataclass(frozen=True, eq=False)
class Signals:
    """Attributes:
    u: A row for each step.
    y: Likewise, with NaN for a gap.
    weights: Shaped as y, with a mean of 1.
    records: The first row and the length of each record.
    stretches: Likewise for the parts of the records that count.
    """

    u: Array
    y: Array
    weights: Array
    records: Indices
    stretches: Indices
    _tapped: dict[Taps, Array] = field(default_factory=dict, repr=False)

    @property
    def rows(self) -> int:
        return int(self.stretches[:, 1].sum())

    @property
    def longest(self) -> int:
        return int(self.stretches[:, 1].max())

    @cached_property
    def filled(self) -> Array:
        """y with straight lines across the gaps, for first guesses."""
        if not np.isnan(self.y).any():
            return self.y
        steps = np.arange(len(self.y))
        known = ~np.isnan(self.y)
        return np.column_stack(
            [np.interp(steps, steps[k], y[k]) for y, k in zip(self.y.T, known.T, strict=True)]
        )

    def inputs(self, taps: Taps) -> Array:
        """The taps of u, which never reach from one record into another."""
        found = self._tapped.get(taps)
        if found is None:
            parts = [tapped(self.u[first : first + size], taps) for first, size in self.records]
            found = self._tapped[taps] = parts[0] if len(parts) == 1 else np.vstack(parts)
        return found

    def within(self, stretches: Indices) -> Signals:
        return replace(self, stretches=stretches)

    def apart(self) -> Signals:
        """The same, but the taps that it is asked for are forgotten with it."""
        return replace(self, _tapped={})

    def steps(self, before: int = 0, after: int = 0) -> Indices:
        """The rows of the stretches that have so many rows of their record on each side."""
        return np.concatenate(
            [np.arange(first, first + size) for first, size in self.trimmed(before, after)]
            or [np.empty(0, dtype=np.intp)]
        )

    def trimmed(self, before: int, after: int = 0) -> Indices:
        """Those rows as stretches."""
        first, size = self.stretches.T
        origin, length = self.records[np.searchsorted(self.records[:, 0], first, "right") - 1].T
        begin = np.maximum(first, origin + before)
        end = np.minimum(first + size, origin + length - after)
        return np.compress(end > begin, np.column_stack([begin, end - begin]), axis=0)

    def sample(self, rows: int, pieces: int) -> Signals:
        """About so many rows, in pieces that are spread evenly. Each is the one of its neighbours
        in which y goes farthest, since the extremes say most about what is not linear."""
        if self.rows <= rows:
            return self
        parts = cut(self.stretches, rows // pieces, fill_lanes=False)
        count = min(math.ceil(rows / parts[:, 1].mean() - 0.5), len(parts))
        reach = np.array(
            [np.nan_to_num(self.y[a : a + size] ** 2).max(initial=0) for a, size in parts]
        )
        groups = np.array_split(np.arange(len(parts)), count)
        return self.within(parts[[group[reach[group].argmax()] for group in groups]])

    def segments(self, taps: Taps, length: int) -> tuple[Indices, _core.Segments]:
        """Rows whose taps would reach before their record are left out."""
        bounds = cut(self.trimmed(longest_lag(taps)), length)
        return bounds, self.packed(taps, bounds)

    def packed(self, taps: Taps, bounds: Indices) -> _core.Segments:
        return _core.Segments(self.inputs(taps), self.y, self.weights, bounds)


def cut(stretches: Indices, length: int, fill_lanes: bool = True) -> Indices:
    """Each stretch in equal segments of at most that length."""
    counts = -(-stretches[:, 1] // length)
    if fill_lanes and len(counts) == 1 and counts[0] > _LANES:
        counts = -(-counts // _LANES) * _LANES
    parts = []
    for (first, size), count in zip(stretches.tolist(), counts.tolist(), strict=True):
        edges = first + np.arange(min(count, size) + 1) * size // min(count, size)
        parts.append(np.column_stack([edges[:-1], np.diff(edges)]))
    return np.vstack(parts)


def weighted_squares(errors: Array, weights: Array | float) -> Array:
    """The mean square of each column, without its NaN."""
    weights = np.where(np.isnan(errors), 0, weights)
    with np.errstate(all="ignore"):
        total = np.where(weights > 0, weights * errors**2, 0).sum(axis=0)
    return np.asarray(total / np.maximum(weights.sum(axis=0), 1e-300))
