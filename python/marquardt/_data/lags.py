"""Which past values a model sees, and how they are read without being copied.

A record is stored as one row [u(t), y(t)] per step. The rows t − L to t, where L is the largest
lag, then lie side by side in memory: that is the window of step t. The regressors are some of the
window's columns, and `Columns` that leave the others unused pick them out.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from marquardt import _core
from marquardt._base import checks
from marquardt._base.arrays import Array
from marquardt._base.names import Names
from marquardt._base.text import counted
from marquardt._data.columns import Columns


@dataclass(frozen=True)
class Lags:
    """The lags, in rising order, and the columns of u and y that they apply to."""

    input_lags: tuple[int, ...]
    output_lags: tuple[int, ...]
    inputs: int
    outputs: int
    input_names: Names | None = None

    @classmethod
    def checked(
        cls,
        input_lags: object,
        output_lags: object,
        inputs: object,
        outputs: object,
        input_names: Names | None,
    ) -> Lags:
        lags = cls(
            _rising(input_lags, "input_lags", 0),
            _rising(output_lags, "output_lags", 1),
            checks.integer(inputs, "inputs"),
            checks.integer(outputs, "outputs", at_least=1),
            input_names,
        )
        if lags.input_lags and not inputs:
            raise ValueError(
                f"there is no u for input_lags={list(lags.input_lags)!r:.80} to act on"
            )
        if not lags.count:
            raise ValueError(
                "there are neither input_lags nor output_lags, so nothing to learn from"
            )
        return lags

    @property
    def largest(self) -> int:
        return max(self.input_lags + self.output_lags)

    @property
    def channels(self) -> int:
        return self.inputs + self.outputs

    @property
    def count(self) -> int:
        """The number of regressors."""
        return len(self.input_lags) * self.inputs + len(self.output_lags) * self.outputs

    @property
    def width(self) -> int:
        """The number of values in a window."""
        return (self.largest + 1) * self.channels

    @property
    def columns(self) -> NDArray[np.intp]:
        """Where each regressor is in the window: the oldest first, and u before y."""
        channels = np.split(np.arange(self.channels), [self.inputs])
        places = [
            np.add.outer((self.largest - np.array(lags, dtype=np.intp)) * self.channels, group)
            for lags, group in zip((self.input_lags, self.output_lags), channels, strict=True)
        ]
        return np.sort(np.concatenate(places, axis=None))

    def new_record(self, steps: int) -> Array:
        _core.require_memory(16.0 * steps * self.channels, "The record", "Use fewer steps.")
        return np.full((steps, self.channels), np.nan)

    def windows(self, record: Array) -> Array:
        """A view with a row for each step from L on."""
        if len(record) <= self.largest:
            return np.empty((0, self.width))
        return sliding_window_view(record.reshape(-1), self.width)[:: self.channels]

    def widened(self, regressors: Columns) -> Columns:
        """The columns of windows, which networks see as they would these regressors."""
        _core.require_memory(100.0 * self.width, "The window of the lags", "Use smaller lags.")
        return regressors.placed(self.columns, self.width)

    def names(self, output_names: Names | None) -> Names:
        """Such as "y[t-2]", for each regressor."""
        channels = (self.input_names or _numbered("u", self.inputs)) + (
            output_names or _numbered("y", self.outputs)
        )
        places = (divmod(column, self.channels) for column in self.columns.tolist())
        return tuple(f"{channels[j]}[t{row - self.largest or ''}]" for row, j in places)

    def __str__(self) -> str:
        sides = (self.inputs, "input", self.input_lags), (self.outputs, "output", self.output_lags)
        return ", ".join(f"{counted(n, noun)} with {_listed(lags)}" for n, noun, lags in sides if n)


def _listed(lags: tuple[int, ...]) -> str:
    if len(lags) > 2 and lags[-1] - lags[0] == len(lags) - 1:
        return f"lags {lags[0]} to {lags[-1]}"
    return f"lags {list(lags)}" if lags else "no lags"


def _numbered(letter: str, count: int) -> Names:
    return (letter,) if count == 1 else tuple(f"{letter}{j}" for j in range(count))


def _rising(lags: object, name: str, least: int) -> tuple[int, ...]:
    if isinstance(lags, str) or not isinstance(lags, Iterable):
        raise TypeError(f"{name} must list every lag, such as range({least}, 4), got {lags!r:.80}")
    checked = (checks.integer(lag, f"each of {name}", at_least=least, below=2**31) for lag in lags)
    return tuple(sorted(set(checked)))
