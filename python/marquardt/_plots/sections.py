"""The rows of a response: one input varies, and the others stay at values that go together."""

from __future__ import annotations

import numpy as np

from marquardt._base.arrays import Array, Indices
from marquardt._models.model import Model
from marquardt._plots.columns import honest


class Section:
    """Numbers are held at their medians, and categories at the commonest mix that a row has.

    A column with two values counts as a category, since it may be one of a one-hot set.
    """

    def __init__(self, model: Model, table: Array, along: int) -> None:
        cells = honest(model, table, range(table.shape[1]))
        self.along, self.held = along, np.full(table.shape[1], np.nan)
        discrete = []
        for j, (column, encoding) in enumerate(zip(cells.T, model.inputs.encodings, strict=True)):
            if len(values := column[~np.isnan(column)]):
                self.held[j] = np.median(values)
                if encoding.categories or len(np.unique(values)) == 2 < len(values):
                    discrete.append(j)
        self.discrete = np.array(discrete, dtype=np.intp)
        # The distinct mixes, from the most complete and then the commonest. A gap is infinite.
        mixes, counts = np.unique(
            np.nan_to_num(cells[:, discrete], nan=np.inf), axis=0, return_counts=True
        )
        self.mixes = mixes[np.lexsort((-counts, np.isinf(mixes).sum(axis=1)))]
        self.held[self.discrete] = _with_gaps(self.mixes[0])

    def rows(self, values: Array) -> Array:
        """With the other categories as they are held, whatever the value."""
        rows = np.tile(self.held, (len(values), 1))
        rows[:, self.along] = values
        return rows

    def possible_rows(self, levels: Array) -> Array:
        """Where a level does not go with the held mix, the nearest mix that has it steps in."""
        rows = self.rows(levels)
        if self.along not in self.discrete:
            return rows
        (own,), usual = np.flatnonzero(self.discrete == self.along), self.mixes[0]
        is_one_hot = self._excludes_another(int(own))
        for row, level in zip(rows, levels, strict=True):
            mixes = self.mixes[self.mixes[:, own] == level]
            agree = np.delete(mixes == usual, own, axis=1)
            if len(mixes) and (is_one_hot or not agree.any(axis=0).all()):
                row[self.discrete] = _with_gaps(mixes[agree.sum(axis=1).argmax()])
        return rows

    def changed(self, row: Array) -> Indices:
        """The other columns in which a row departs from the held values."""
        differs = (row != self.held) & ~(np.isnan(row) & np.isnan(self.held))
        return np.setdiff1d(np.flatnonzero(differs), [self.along])

    def _excludes_another(self, own: int) -> bool:
        """Whether it and another column are never both at their greatest."""
        is_on = self.mixes == np.nanmax(_with_gaps(self.mixes), axis=0)
        return not is_on[is_on[:, own]].any(axis=0).all()


def _with_gaps(mixes: Array) -> Array:
    return np.where(np.isinf(mixes), np.nan, mixes)
