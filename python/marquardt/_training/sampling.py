"""An even sample of a source's rows. It is the same however they are cut into blocks."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from marquardt import _core
from marquardt._base.arrays import Indices, row_blocks
from marquardt._data.rows import Data
from marquardt._optimize.loss import Loss
from marquardt._training.source import Source


def draw_sample(source: Source, rows: int, examples: int, loss: Loss, seed: int) -> Data:
    """About `rows` of the rows that count, with the first `examples` of each output or class."""
    counts, firsts = zip(*source.each(partial(_census, loss, examples)), strict=True)
    total = sum(counts)
    ranks = _by_block(spaced(min(rows, total), total, seed), counts)
    wanted = np.full(len(firsts[0]), examples)
    added = []
    for found in firsts:
        added.append(np.concatenate([_NONE, *(f[:n] for f, n in zip(found, wanted, strict=True))]))
        wanted = np.maximum(wanted - [len(positions) for positions in found], 0)
    return source.gathered(source.each(_chosen, ranks, added))


def spaced(count: int, total: int, seed: int) -> Indices:
    """So many of `total` positions: one from each of as many equal stretches."""
    ends = np.arange(count + 1) * total // max(count, 1)
    offsets = _core.Random(seed, _core.Use.split, 1).uniform(count) * np.diff(ends)
    return ends[:-1] + offsets.astype(np.intp)


_NONE = np.empty(0, dtype=np.intp)


def _by_block(positions: Indices, sizes: Iterable[int]) -> list[Indices]:
    """Positions in blocks that are laid end to end, as positions in each block."""
    ends = pairwise(accumulate(sizes, initial=0))
    return [positions[(first <= positions) & (positions < end)] - first for first, end in ends]


# The rest runs where the blocks lie.


def _counts(data: Data, block: slice) -> NDArray[np.bool_]:
    return np.asarray(data.encoded_targets(block)[1].any(axis=1))


def _census(loss: Loss, examples: int, data: Data, first_row: int) -> tuple[int, list[Indices]]:
    """How many rows count, and the first examples of each output or class."""
    assert data.outputs is not None
    count, firsts = 0, [_NONE] * data.outputs.width
    for block in row_blocks(data.rows, data.T.shape[1]):
        T, weights = data.encoded_targets(block)
        count += int(np.count_nonzero(weights.any(axis=1)))
        shown = loss.examples(T, weights)
        for k, found in enumerate(firsts):
            if len(found) < examples:
                more = block.start + np.flatnonzero(shown[:, k])
                firsts[k] = np.concatenate([found, more])[:examples].copy()
    return count, firsts


def _chosen(data: Data, first_row: int, ranks: Indices, added: Indices) -> Indices:
    """The positions of the rows with these ranks among those that count, and of `added`."""
    positions, before = [added], 0
    for block in row_blocks(data.rows, data.T.shape[1]):
        counted = block.start + np.flatnonzero(_counts(data, block))
        own = slice(*np.searchsorted(ranks, [before, before + len(counted)]))
        positions.append(counted[ranks[own] - before])
        before += len(counted)
    return np.unique(np.concatenate(positions))
