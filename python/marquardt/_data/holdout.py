"""One fold of any size, for a validation stop. The targets are read a block at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from marquardt import _core
from marquardt._base.arrays import Indices, Numbers, row_blocks
from marquardt._data.rows import Data
from marquardt._data.splits import Fold

_MOST_CLASSES = 1000
_TRAINS, _HELD = 1, 2


def hold_out(data: Data, fraction: float, seed: int) -> Fold:
    """Training and validation rows, drawn from `seed`."""
    training, held = split_rows(data, fraction, seed)
    require_held(len(training), len(held))
    return Fold(data._replace(subset=training), data._replace(subset=held))


def require_held(training: int, held: int) -> None:
    if held == 0:
        raise ValueError(f"{training} row(s) with targets are too few to hold any out")


def split_rows(
    data: Data, fraction: float, seed: int, rows_before: int = 0
) -> tuple[Indices, Indices]:
    """The rows to train on and to hold out, in order. Rows that count for nothing are in neither.

    One row of each class and one value of each output stay. If that leaves any, at least one row is
    held out. `rows_before` is for data that continues other data, whose share it then completes.
    """

    def due(rows: int) -> int:
        return max(min(rows, 1), round(fraction * rows))

    unmet_classes, unmet_outputs = _classes(data), np.ones(data.T.shape[1], dtype=bool)
    roles = np.zeros(len(data.T), dtype=np.uint8)
    seen, held = rows_before, due(rows_before)
    for rows, T, counted in _counted_blocks(data):
        order = _core.Random(seed, _core.Use.split, 2 * seen).permutation(len(rows))
        stays = np.zeros(len(rows), dtype=bool)
        if unmet_classes:
            for label, first in _first_of_each_class(T[order]).items():
                stays[first] = label in unmet_classes
                unmet_classes.discard(label)
        met = unmet_outputs & counted.any(axis=0)
        stays[counted[:, met][order].argmax(axis=0)] = True
        unmet_outputs &= ~met
        seen += len(rows)
        chosen = order[~stays][: due(seen) - held]
        held += len(chosen)
        roles[rows] = _TRAINS
        roles[rows[chosen]] = _HELD
    return np.flatnonzero(roles == _TRAINS), np.flatnonzero(roles == _HELD)


def _counted_blocks(data: Data) -> Iterator[tuple[Indices, Numbers, NDArray[np.bool_]]]:
    """The rows that have an error to count, their targets, and which of those count."""
    subset, temporaries = data.subset, 8
    values_per_row = data.T.shape[1] + temporaries
    for block in row_blocks(data.rows, values_per_row):
        rows = np.arange(block.start, block.stop) if subset is None else subset[block]
        T = data.T[rows]
        counted = ~np.isnan(T)
        if data.weights is not None:
            counted &= data.weights[rows] > 0
        if (used := counted.any(axis=1)).any():
            yield rows[used], T[used], counted[used]


def _classes(data: Data) -> set[bytes]:
    """The distinct rows of targets, if they are labels: two levels, or a few whole numbers."""
    classes: set[bytes] = set()
    rows, two_levels = 0, True
    for _, T, _ in _counted_blocks(data):
        values = T[~np.isnan(T)].astype(np.float64)
        is_extreme = np.isin(values, [values.min(), values.max()])
        if not (is_extreme | (values == np.floor(values))).all():
            return set()
        two_levels &= bool(is_extreme.all())
        classes.update(_first_of_each_class(T))
        rows += len(T)
        if len(classes) > _MOST_CLASSES:
            return set()
    # Counts and prices are whole too, but seldom repeat. One of each would leave none to hold out.
    most = rows - 1 if two_levels and len(classes) <= data.T.shape[1] + 1 else rows // 2
    return classes if len(classes) <= most else set()


def _first_of_each_class(T: Numbers) -> dict[bytes, int]:
    # One pattern of bits for each value: adding 0 turns −0 into 0.
    values = np.where(np.isnan(T), np.nan, np.add(T, 0.0, dtype=np.float64))
    labels = np.ascontiguousarray(values).view(f"V{8 * T.shape[1]}")[:, 0]
    distinct, firsts = np.unique(labels, return_index=True)
    return dict(zip(distinct.tolist(), firsts.tolist(), strict=True))
