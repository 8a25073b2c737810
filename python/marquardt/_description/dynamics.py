"""All that the file of a dynamic model holds, and what a fit found of a free run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from marquardt._base.arrays import Array
from marquardt._data.columns import Columns
from marquardt._description.system import System

# Of a standard normal variable.
_MEDIAN_SQUARE = 0.455


@dataclass(frozen=True)
class FreeRunReport:
    """How well a model simulates the records that it was fitted to.

    Attributes:
        training_error: The free run's RMSE for each output, in its own units.
        linear_error: The same for a linear model.
        rows: The number of training steps.
        suspects: The steps with a value that was set aside as wild, with the records end to end.
        set_aside: What was done about them.
    """

    training_error: tuple[float, ...]
    linear_error: tuple[float, ...]
    rows: int
    suspects: tuple[int, ...] = ()
    set_aside: str = ""


@dataclass(frozen=True)
class NarxNoise:
    """Of a NARX model that was trained on its free run: variances for each encoded output, of what
    disturbs the system and of what disturbs only its measurement."""

    process: tuple[float, ...]
    sensor: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The median of separate runs, which one that blows up cannot spoil, blended with a NARX run.

    Attributes:
        systems: State-space models, the best first.
        narx: A network that was trained one step ahead, if it helps.
        shares: Its share of each output.
    """

    systems: tuple[System, ...]
    narx: System | None = None
    shares: Array | None = None

    @property
    def members(self) -> tuple[System, ...]:
        return self.systems if self.narx is None else (*self.systems, self.narx)

    def runs(self, run: Callable[[System], Array]) -> Array:
        """(members, rows, outputs)"""
        return np.array([run(system) for system in self.members])

    def blend(self, runs: Array) -> Array:
        """A run that has overflowed counts as the highest."""
        count = len(self.systems)
        with np.errstate(all="ignore"):
            ordered = np.sort(runs[:count], axis=0)
            result = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
            if self.shares is not None:
                result += np.where(self.shares > 0, self.shares * (runs[count] - result), 0)
        return np.asarray(result)

    def spread(self, runs: Array) -> Array:
        """The state-space members' variance about the blend, from their median distance."""
        count = len(self.systems)
        with np.errstate(all="ignore"):
            squares = np.sort((runs[:count] - self.blend(runs)) ** 2, axis=0)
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
    """

    ensemble: Ensemble
    inputs: Columns
    outputs: Columns
    flat: bool
    noise: Array
    report: FreeRunReport
