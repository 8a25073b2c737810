"""Free runs over the training records, as a user would make them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import Array
from marquardt._data.columns import Columns
from marquardt._description.dynamics import Ensemble
from marquardt._description.dynamics_summary import BLOWN_UP
from marquardt._description.system import System, longest_lag
from marquardt._dynamics.race import Course
from marquardt._dynamics.signals import weighted_squares
from marquardt._models.free_runs import window_of


def _openings(ensemble: Ensemble, course: Course) -> Iterator[tuple[slice, int]]:
    """The rows of each record that can be scored, and how many of them set the state."""
    lag = max(longest_lag(system.taps) for system in ensemble.members)
    for first, size in course.signals.records.tolist():
        known = np.flatnonzero(~np.isnan(course.signals.y[first : first + size]).all(axis=1))
        if len(known) > 1:
            yield slice(first, first + size), int(known[window_of(None, len(known), lag)])


def _runs(ensemble: Ensemble, u: Array, y0: Array, course: Course) -> Array:
    if len(u) < course.policy.race.sample_rows:
        return ensemble.runs(lambda system: system.simulate(u, y0))
    return np.array(course.each(lambda _, system: system.simulate(u, y0), ensemble.members, 1))


def free_run(ensemble: Ensemble, course: Course) -> Array:
    """Shaped as y: NaN where it is not scored, and infinite where it has blown up."""
    signals = course.signals
    result = np.full(signals.y.shape, np.nan)
    for rows, window in _openings(ensemble, course):
        run = ensemble.blend(_runs(ensemble, signals.u[rows], signals.y[rows][:window], course))
        result[rows][window:] = np.where(np.isnan(run), np.inf, run)[window:]
    return result


def mean_squares(run: Array, course: Course) -> Array:
    signals = course.signals
    return weighted_squares(run - signals.y, signals.weights) + course.policy.prior.least_noise


def in_units(squares: Array, outputs: Columns) -> tuple[float, ...]:
    """Encoded mean squares as a report's RMSEs."""
    return tuple(np.minimum(outputs.in_units(np.sqrt(squares)), BLOWN_UP).tolist())


class Probe(NamedTuple):
    """The longest record, and the same with some blocks of its input from another time. What
    members make of that is a guess at what they will make of a new record."""

    u: Array
    changed: Array
    y0: Array
    course: Course

    @classmethod
    def of(cls, ensemble: Ensemble, course: Course) -> Probe:
        rule, signals = course.policy.caution, course.signals
        openings = [*_openings(ensemble, course), (slice(0, 2), 1)]
        rows, window = max(openings, key=lambda opening: opening[0].stop - opening[0].start)
        u = signals.u[rows][: window + rule.rows]
        steps = np.arange(len(u))
        is_swapped = (steps >= window) & (steps // rule.block % rule.every == rule.every // 2)
        changed = np.where(is_swapped[:, None], np.roll(u, round(0.382 * len(u)), axis=0), u)
        return cls(u, changed, signals.y[rows][:window], course)

    def disagreement(self, ensemble: Ensemble) -> Array:
        """The members' mean variance."""
        spread = ensemble.spread(_runs(ensemble, self.changed, self.y0, self.course))
        with np.errstate(over="ignore"):
            return np.asarray(np.where(np.isnan(spread), np.inf, spread)[len(self.y0) :].mean(axis=0))

    def fragility(self, systems: Sequence[System], linear: System) -> Array:
        """By what factor the change moves each farther from the linear model, in mean square."""
        ensemble, floor = Ensemble((linear, *systems)), self.course.policy.prior.least_noise
        with np.errstate(all="ignore"):
            before, after = (
                np.mean((runs[1:] - runs[0])[:, len(self.y0) :] ** 2, axis=1) + floor
                for runs in (_runs(ensemble, u, self.y0, self.course) for u in (self.u, self.changed))
            )
            return np.asarray(np.nan_to_num(after / before, nan=np.inf).max(axis=1))
