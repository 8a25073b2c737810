"""Gathering the rows that the core reports into a run's history."""

from __future__ import annotations

import numpy as np

from marquardt._base.arrays import Array
from marquardt._optimize.run import Run


class _Growing:
    """Rows in an array that doubles, so that a view after every epoch costs linear time in all."""

    def __init__(self, rows: Array) -> None:
        self._rows, self._count = rows, len(rows)

    def extended(self, rows: Array) -> Array:
        end = self._count + len(rows)
        if end > len(self._rows):
            room = np.empty((max(end, 2 * self._count), rows.shape[1]))
            room[: self._count] = self._rows[: self._count]
            self._rows = room
        self._rows[self._count : end] = rows
        self._count = end
        return self._rows[:end]


def as_reported(
    names: list[str], rows: Array, path: Array
) -> tuple[dict[str, Array], Array | None]:
    """The history and path of a new run that reports once."""
    return {name: rows[:, j] for j, name in enumerate(names)}, path if len(path) else None


class History:
    """The history and path so far, starting with those of a resumed run.

    A quantity that only part of the run has, such as μ after a change of method, is NaN elsewhere.
    """

    def __init__(self, earlier: Run | None) -> None:
        self._earlier = earlier
        self._table: _Growing | None = None
        self._path: _Growing | None = None
        self._names: list[str] = []

    def extended(
        self, names: list[str], rows: Array, path: Array
    ) -> tuple[dict[str, Array], Array | None]:
        if self._table is None:
            self._table = _Growing(self._begin(names, rows, path))
            rows, path = rows[1:], path[1:]
        if len(self._names) > len(names):
            rows = np.hstack([rows, np.full((len(rows), len(self._names) - len(names)), np.nan)])
        if self._path is not None:
            unrecorded = np.full((len(rows) - len(path), path.shape[1]), np.nan)
            path = self._path.extended(path if len(path) else unrecorded)
        return as_reported(self._names, self._table.extended(rows), path)

    def _begin(self, names: list[str], rows: Array, path: Array) -> Array:
        """The rows up to this call's start, for which an earlier run's last row stands."""
        earlier, self._names, rows, path = self._earlier, names, rows[:1], path[:1]
        if earlier is not None:
            self._names = names + [name for name in earlier.history if name not in names]
            unknown = np.full(len(earlier.F), np.nan)
            rows = np.column_stack([earlier.history.get(name, unknown) for name in self._names])
            if earlier.path is not None:
                path = earlier.path
            elif len(path):
                path = np.vstack([np.full((len(rows) - 1, path.shape[1]), np.nan), path])
        self._path = _Growing(path) if len(path) else None
        return rows
