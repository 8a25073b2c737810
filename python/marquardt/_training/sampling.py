"""An even sample of a source's rows. It is the same however they are cut into blocks."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array, Indices, Mask, row_blocks
from marquardt._data.rows import Data
from marquardt._optimize.loss import Loss
from marquardt._training.source import Source


class Drawn(NamedTuple):
    """Some rows in this process, their numbers in the source, and how many count there."""

    data: Data
    numbers: Indices
    total: int


def draw_sample(source: Source, rows: int, examples: int, loss: Loss, seed: int) -> Drawn:
    """About `rows` of the rows that count, with the first `examples` of each output or class.

    It also has the rows with each column's first gap, and with values far beyond the sample's.
    """
    counts, firsts = zip(*source.each(partial(_census, loss, examples)), strict=True)
    total = sum(counts)
    ranks = _by_block(spaced(min(rows, total), total, seed), counts)
    wanted = np.full(len(firsts[0]), examples)
    added = []
    for found in firsts:
        added.append(np.concatenate([_NONE, *(f[:n] for f, n in zip(found, wanted, strict=True))]))
        wanted = np.maximum(wanted - [len(positions) for positions in found], 0)
    positions = source.each(partial(_chosen, loss), ranks, added)
    data = source.gathered(positions)
    if total > rows and any(map(len, unseen := _unseen(source, data, loss))):
        positions = list(map(np.union1d, positions, unseen))
        data = source.gathered(positions)
    return Drawn(data, np.concatenate(source.each(_numbers, positions)), total)


def _unseen(source: Source, sample: Data, loss: Loss) -> list[Indices]:
    """For each block, the positions of extremes and gaps that the sample has nothing like."""
    parts = zip(*source.each(partial(_keys, loss)), strict=True)
    of_all, places = map(np.array, parts)  # by block, then as `_keys` has them
    block, keys = of_all.argmax(axis=0), np.arange(of_all.shape[1])
    seen = _keys(loss, sample, 0)[0].reshape(3, -1)
    # Quartiles give the reach, since a wild value in the sample would stretch its range.
    few = sample.part(spaced(min(sample.rows, _ROWS_FOR_QUARTILES), sample.rows, 0))
    rising = np.sort(np.hstack([few.read(few.P), few.read(few.T)]).astype(float), axis=0)
    ranks = np.count_nonzero(~np.isnan(rising), axis=0) * np.array([[1], [3]]) // 4
    lower, upper = np.take_along_axis(rising, ranks, axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        reach = np.nan_to_num(2 * (upper - lower)) * [[1], [1], [0]]
        is_unseen = of_all.max(axis=0) > (seen + reach).ravel()
    found = places[block, keys]
    return [found[is_unseen & (block == k)] for k in range(len(of_all))]


def spaced(count: int, total: int, seed: int) -> Indices:
    """So many of `total` positions: one from each of as many equal stretches."""
    ends = np.arange(count + 1) * total // max(count, 1)
    offsets = _core.Random(seed, _core.Use.split, 1).uniform(count) * np.diff(ends)
    return ends[:-1] + offsets.astype(np.intp)


_NONE = np.empty(0, dtype=np.intp)
_ROWS_FOR_QUARTILES = 200


def _by_block(positions: Indices, sizes: Iterable[int]) -> list[Indices]:
    """Positions in blocks that are laid end to end, as positions in each block."""
    ends = pairwise(accumulate(sizes, initial=0))
    return [positions[(first <= positions) & (positions < end)] - first for first, end in ends]


# The rest runs where the blocks lie.


def _counts(loss: Loss, data: Data, block: slice) -> Mask:
    return np.asarray(loss.examples(*data.encoded_targets(block)).any(axis=1))


def _numbers(data: Data, first_row: int, positions: Indices) -> Indices:
    return first_row + (positions if data.subset is None else data.subset[positions])


def _keys(loss: Loss, data: Data, first_row: int) -> tuple[Array, Indices]:
    """The greatest of x in each column, then of −x, then of whether x is NaN; with positions."""
    columns = data.P.shape[1] + data.T.shape[1]
    greatest, places = np.full(3 * columns, -np.inf), np.zeros(3 * columns, dtype=np.intp)
    for block in data.blocks():
        counted = np.flatnonzero(_counts(loss, data, block))
        if not len(counted):
            continue
        cells = np.empty((columns, len(counted)))
        np.concatenate([data.read(side, block)[counted].T for side in data[:2]], out=cells)
        gaps = np.isnan(cells)
        found = np.concatenate([np.fmax.reduce(cells, 1), -np.fmin.reduce(cells, 1), gaps.any(1)])
        for key in np.flatnonzero(found > greatest):
            kind, j = divmod(key, columns)
            is_it = gaps[j] if kind == 2 else cells[j] == (-found[key] if kind else found[key])
            greatest[key], places[key] = found[key], block.start + counted[is_it.argmax()]
    return greatest, places


def _census(loss: Loss, examples: int, data: Data, first_row: int) -> tuple[int, list[Indices]]:
    """How many rows count, and the first examples of each output or class."""
    assert data.outputs is not None
    count, firsts = 0, [_NONE] * data.outputs.width
    for block in row_blocks(data.rows, data.T.shape[1]):
        shown = loss.examples(*data.encoded_targets(block))
        count += int(np.count_nonzero(shown.any(axis=1)))
        for k, found in enumerate(firsts):
            if len(found) < examples:
                more = block.start + np.flatnonzero(shown[:, k])
                firsts[k] = np.concatenate([found, more])[:examples].copy()
    return count, firsts


def _chosen(loss: Loss, data: Data, first_row: int, ranks: Indices, added: Indices) -> Indices:
    """The positions of the rows with these ranks among those that count, and of `added`."""
    positions, before = [added], 0
    for block in row_blocks(data.rows, data.T.shape[1]):
        counted = block.start + np.flatnonzero(_counts(loss, data, block))
        own = slice(*np.searchsorted(ranks, [before, before + len(counted)]))
        positions.append(counted[ranks[own] - before])
        before += len(counted)
    return np.unique(np.concatenate(positions))
