"""What the models that run free share: their warning, and the scores of a run."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from marquardt._base import checks
from marquardt._base.arrays import Array, Numbers, row_blocks
from marquardt._base.warn import warn
from marquardt._data.columns import Columns
from marquardt._description.dynamics_summary import figures

# In standard deviations of the training outputs: a free run that strays so far has blown up.
_FARTHEST = 100
_USUAL_WINDOW = 50


def sane_range(outputs: Columns) -> Array:
    """(2, outputs)"""
    return np.sort(outputs.decode(np.outer([-_FARTHEST, _FARTHEST], np.ones(outputs.width))), 0)


def warn_if_blown_up(run: Array, first_step: int, limits: Array) -> None:
    for block in row_blocks(*run.shape):
        inside = (run[block] >= limits[0]) & (run[block] <= limits[1])
        if not inside.all():
            step = first_step + block.start + np.argwhere(~inside)[0, 0]
            warn(
                f"the simulation blew up: at step {step} it is over {_FARTHEST} standard "
                "deviations from the training outputs. The model is unstable there, or u is "
                "far outside the training data",
                RuntimeWarning,
            )
            return


def window_of(given: object, rows: int, lag: int) -> int:
    """How many of a record's first rows set the state, and are not scored."""
    if given is not None:
        return checks.integer(given, "window", at_least=1, below=rows)
    window = max(min(lag + _USUAL_WINDOW, rows // 2), 1)
    if rows <= window:
        raise ValueError(f"a record needs at least 2 rows to be scored, got {rows}")
    return window


@dataclass(frozen=True, eq=False)
class RunEvaluation:
    """A free run against the measurements. Each figure is an array with a value for each output.

    Attributes:
        rmse: In the outputs' own units.
        r2: One less the squared error over the variance of the measurements.
        coverage: The share of them inside the 95% intervals; None for a NARX model.
        rows: The steps that were scored.
        window: The steps before those, from which the state was found.
    """

    rmse: Array
    r2: Array
    coverage: Array | None
    rows: int
    window: int
    _outputs: Columns = field(repr=False)

    @classmethod
    def _of(
        cls, run: Array, y: Numbers, bounds: Array | None, window: int, outputs: Columns
    ) -> RunEvaluation:
        run, y = run[window:], y[window:].astype(float)
        known = ~np.isnan(y)
        if not known.any():
            raise ValueError(f"y has no value to score after its first {window} row(s)")

        def mean(values: Numbers) -> Array:
            return np.asarray(np.where(known, values, 0).sum(axis=0) / known.sum(axis=0))

        with np.errstate(all="ignore"):
            squares = mean(np.where(np.isnan(run), np.inf, run - y) ** 2)
            r2 = 1 - squares / mean((y - mean(y)) ** 2)
            inside = None
            if bounds is not None:
                inside = mean((bounds[0, window:] <= y) & (y <= bounds[1, window:]))
        return cls(np.sqrt(squares), r2, inside, len(y), window, outputs)

    def __str__(self) -> str:
        lines = [f"Free run of {self.rows:,} steps, after {self.window:,} that set the state"]
        entries = ("RMSE", self.rmse, ".4g"), ("R²", self.r2, ".6g"), ("95% covers", self.coverage, ".1%")
        for label, values, style in entries:
            if values is not None:
                lines.append(f"  {label:<12}{figures(tuple(values), self._outputs, style)}")
        return "\n".join(lines)
