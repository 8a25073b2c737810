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

    def apart_from(self, other: Fold) -> Fold:
        """These training rows, split again as `other` splits them.

        If that would leave an output without values, they all stand on both sides.
        """
        rows, held = self.training.row_numbers(), other.held.row_numbers()
        kept = np.isin(rows, held, invert=True)
        if not self.training.encoded_targets()[1][kept].any(axis=0).all():
            return Fold(self.training, self.training)
        return Fold(self.training.part(np.flatnonzero(kept)), other.held)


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


@dataclass(frozen=True, eq=False)
class Grouped:
    """Folds of about equal sizes that keep each group whole. `groups` has a number for each row."""

    groups: Indices

    def assign(self, count: int, seed: int) -> Indices:
        _, groups, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        random = _core.Random(seed, _core.Use.split, 2).uniform(len(sizes))
        places = np.arange(len(sizes)) % (2 * count)
        folds = np.empty(len(sizes), dtype=np.intp)
        # From the largest down, forth and back.
        folds[np.lexsort((random, -sizes))] = np.minimum(places, 2 * count - 1 - places)
        return folds[groups]


def in_blocks(rows: int, count: int) -> Indices:
    """Groups of consecutive rows."""
    return np.arange(rows) * count // rows


def split(data: Data, splitter: Splitter, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds. None of them holds out all the values of an output."""
    folds, present = splitter.assign(count, seed), data.encoded_targets()[1] > 0
    for own in present.T[~present.all(axis=0)]:
        if len(np.unique(folds[own])) == 1:
            folds[own.argmax()] = -1
    sides = ((np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(count))
    return [
        Fold(data.part(training), data.part(held))
        for training, held in sides
        if present[held].any() and len(training)
    ]
