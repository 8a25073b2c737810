"""Free runs over the training records, as a user would make them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from marquardt._base.arrays import Array
from marquardt._data.columns import Columns
from marquardt._description.dynamics import Ensemble, median_of
from marquardt._description.free_run import BLOWN_UP
from marquardt._description.system import longest_lag
from marquardt._dynamics.race import Course
from marquardt._dynamics.signals import weighted_squares
from marquardt._models.free_runs import window_of


def _openings(ensemble: Ensemble, course: Course) -> Iterator[tuple[slice, int]]:
    """The rows of each record that can be scored, and how many of them set the state."""
    lag = max(longest_lag(system.taps) for system in ensemble.systems)
    for first, size in course.signals.records.tolist():
        known = np.flatnonzero(~np.isnan(course.signals.y[first : first + size]).all(axis=1))
        if len(known) > 1:
            yield slice(first, first + size), int(known[window_of(None, len(known), lag)])


def _runs(ensemble: Ensemble, u: Array, y0: Array, course: Course) -> Array:
    if len(u) < course.policy.race.sample_rows:
        return ensemble.runs(lambda system: system.simulate(u, y0))
    return np.array(course.each(lambda _, system: system.simulate(u, y0), ensemble.systems, 1))


def free_run(ensemble: Ensemble, course: Course) -> Array:
    """Shaped as y: NaN where it is not scored, and infinite where it has blown up."""
    signals = course.signals
    result = np.full(signals.y.shape, np.nan)
    for rows, window in _openings(ensemble, course):
        run = median_of(_runs(ensemble, signals.u[rows], signals.y[rows][:window], course))
        result[rows][window:] = np.where(np.isnan(run), np.inf, run)[window:]
    return result


def mean_squares(run: Array, course: Course) -> Array:
    signals = course.signals
    return weighted_squares(run - signals.y, signals.weights) + course.policy.prior.least_noise


def in_units(squares: Array, outputs: Columns) -> tuple[float, ...]:
    """Encoded mean squares as a report's RMSEs."""
    return tuple(np.minimum(outputs.in_units(np.sqrt(squares)), BLOWN_UP).tolist())


def probed(ensemble: Ensemble, course: Course) -> Array:
    """Each member's run on the longest record, with some blocks of its input replaced by those of
    another time. How they differ there is a guess at what they do not know of a new record."""
    rule, signals = course.policy.caution, course.signals
    openings = [*_openings(ensemble, course), (slice(0, 2), 1)]
    rows, window = max(openings, key=lambda opening: opening[0].stop - opening[0].start)
    u = signals.u[rows][: window + rule.rows]
    steps = np.arange(len(u))
    is_swapped = (steps >= window) & (steps // rule.block % rule.every == rule.every // 2)
    probe = np.where(is_swapped[:, None], np.roll(u, round(0.382 * len(u)), axis=0), u)
    return _runs(ensemble, probe, signals.y[rows][:window], course)[:, window:]
