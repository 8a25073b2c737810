"""All that the file of a dynamic model holds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from marquardt._base.arrays import Array
from marquardt._data.columns import Columns
from marquardt._description.description import Description
from marquardt._description.free_run import FreeRunReport
from marquardt._description.system import System

# Of a standard normal variable.
_MEDIAN_SQUARE = 0.455


@dataclass(frozen=True, eq=False)
class Ensemble:
    """State-space models, the best first. Each runs alone, so one that blows up spoils no other."""

    systems: tuple[System, ...]

    def runs(self, run: Callable[[System], Array]) -> Array:
        """(members, rows, outputs)"""
        return np.array([run(system) for system in self.systems])


def median_of(runs: Array) -> Array:
    """The best member breaks the tie of an even number. An overflowed run counts as the highest."""
    votes = runs if len(runs) % 2 else np.concatenate([runs, runs[:1]])
    return np.array(np.sort(votes, axis=0)[len(runs) // 2])


def spread_of(runs: Array) -> Array:
    """Their variance, from their median distance to their middle."""
    ordered, count = np.sort(runs, axis=0), len(runs)
    with np.errstate(all="ignore"):
        middle = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
        squares = np.sort((runs - middle) ** 2, axis=0)
        return np.asarray(squares[count // 2] / _MEDIAN_SQUARE)


@dataclass(frozen=True, eq=False)
class Dynamics:
    """An ensemble between the columns of u and those of y.

    Attributes:
        ensemble: The systems. With none, every output is constant.
        inputs: How u becomes their inputs.
        outputs: How their outputs become y.
        flat: Whether results are 1-D, as y was.
        noise: The variance of a free run's errors, apart from the members' spread; encoded.
        report: What the fit found.
        narx: A NARX model that was trained one step ahead, if it helps.
        shares: Its share of each column of y.
    """

    ensemble: Ensemble
    inputs: Columns
    outputs: Columns
    flat: bool
    noise: Array
    report: FreeRunReport
    narx: Description | None = None
    shares: Array | None = None
