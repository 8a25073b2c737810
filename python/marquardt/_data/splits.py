"""Rows into folds, for cross-validation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array, Indices
from marquardt._data.rows import Data


class Fold(NamedTuple):
    """The rows to train on, and those that are held out. Both are views."""

    training: Data
    held: Data


class Splitter(Protocol):
    """A rule for which rows are held out together."""

    def assign(self, count: int, seed: int) -> Indices:
        """One of `count` folds for each row."""


@dataclass(frozen=True, eq=False)
class Stratified:
    """Random folds that each span `values`, which has a target or a class for each row."""

    values: Array | Indices

    def assign(self, count: int, seed: int) -> Indices:
        rows = len(self.values)
        random = _core.Random(seed, _core.Use.split, 2).uniform(2 * rows).reshape(2, -1)
        ranked, places = np.lexsort((random[0], self.values)), np.arange(rows)
        folds = np.empty(rows, dtype=np.intp)
        folds[ranked[np.lexsort((random[1], places // count))]] = places % count
        return folds


def split(data: Data, splitter: Splitter, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds. None of them holds out all the values of an output."""
    folds, present = splitter.assign(count, seed), data.encoded_targets()[1] > 0
    folds[present.argmax(axis=0)[~present.all(axis=0)]] = -1
    sides = ((np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(count))
    return [Fold(data.part(training), data.part(held)) for training, held in sides if len(held)]
