"""The stages from encoded signals to an ensemble of state-space models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import Array
from marquardt._description.dynamics import Ensemble
from marquardt._description.system import Taps
from marquardt._dynamics.delays import plausible_taps
from marquardt._dynamics.linear import balanced, integrating, linear_models
from marquardt._dynamics.race import Course, entrants, finished, grown, heats
from marquardt._dynamics.scoring import disagreement, free_run, mean_squares
from marquardt._dynamics.shooting import Draft, Trainer
from marquardt._dynamics.tracking import tracked


class Linear(NamedTuple):
    """For each order, a model for each plausible dead time; and the best of them all."""

    orders: list[list[Draft]]
    best: Draft


class Trial(NamedTuple):
    """An ensemble with its free run over the training records, and that run's mean squares."""

    ensemble: Ensemble
    run: Array
    errors: Array

    @classmethod
    def of(cls, ensemble: Ensemble, course: Course) -> Trial:
        run = free_run(ensemble, course)
        return cls(ensemble, run, mean_squares(run, course))


def linear_stage(course: Course) -> Linear:
    sample, rule = course.sampled(), course.policy.start
    most = max(sample.signals.rows // rule.rows_per_state, 1)
    orders = [n for n in rule.orders if n <= most] if course.states is None else [course.states]
    variants = sample.each(lambda trainer, _: plausible_taps(trainer), [None], 0.1)[0]

    def estimate(trainer: Trainer, case: tuple[Taps, Sequence[int]]) -> list[tuple[float, Draft]]:
        drafts = linear_models(trainer, *case).values()
        return [(trainer.score(draft), balanced(draft, trainer)) for draft in drafts]

    cases = [(taps, orders[half::2]) for taps in variants for half in (0, 1)]
    found = [pair for pairs in sample.each(estimate, cases, 0.2) for pair in pairs]
    best = min(found, key=lambda pair: pair[0])[1]
    return Linear([[draft for _, draft in found if draft.states == n] for n in orders], best)


def linear_trial(linear: Linear, course: Course) -> Trial:
    """The best linear model, which others are compared with."""
    sample = course.sampled(course.policy.race.growth_rows)
    drafts = sample.each(finished, [linear.best], 0.25)
    return Trial.of(Ensemble(tuple(sample.each(tracked, drafts, 0.25))), course)


def raced(starts: Sequence[Sequence[Draft]], course: Course) -> tuple[list[Draft], Course]:
    """Finished networks around these linear models, the best first."""
    race, sample = course.policy.race, course.sampled().tempered(starts[-1][0])
    runners, sample = heats(entrants(starts, sample), sample)
    course = sample.on(course.signals)
    runners = grown(runners, course.sampled(race.growth_rows))
    drafts = course.each(finished, [runner.draft for runner in runners], 0.85)
    levels = np.array([np.log(draft.noise).mean() for draft in drafts])
    if course.options.members is not None:
        return drafts, course
    # The evidence's first choices may have a larger error than the rest, but not any error.
    gaps = np.log(race.tolerated) * np.where(np.arange(len(drafts)) < 3, 2, 1)
    return [drafts[k] for k in np.flatnonzero(levels <= levels.min() + gaps)], course


def identified(linear: Linear, plain: Trial, course: Course) -> Trial:
    """The networks, unless they are less to be trusted than a linear model. Then the safest of
    those, of small networks under a heavy penalty, and of the linear model."""
    rule, options = course.policy.caution, course.options

    def attempt(starts: Sequence[Sequence[Draft]], course: Course) -> Trial:
        drafts, course = raced(starts, course)
        return Trial.of(Ensemble(tuple(course.each(tracked, drafts, 0.9))), course)

    def risk(trial: Trial) -> float:
        total = np.log(trial.errors + disagreement(trial.ensemble, course)).mean()
        return float(total) if np.isfinite(total) else math.inf

    trials = [attempt([_with_integrators(drafts, course) for drafts in linear.orders], course)]
    risks, limit = [risk(trials[0])], risk(plain)
    if risks[0] <= limit + math.log(course.policy.race.drift):
        return trials[0]
    if options.hidden is None and course.pacing.seconds_left(0.85) > 0:
        careful = course.with_penalty(rule.penalty, (rule.penalty, rule.penalty))
        for drafts in linear.orders[: rule.orders]:
            starts = _with_integrators(drafts[:1], course)[-1:]
            settings = options._replace(hidden=(rule.hidden,))
            trials.append(
                attempt([starts], replace(careful, options=settings, states=starts[0].states))
            )
            risks.append(risk(trials[-1]))
    if (options.hidden is None and options.members is None) or min(risks) == math.inf:
        trials, risks = [*trials, plain], [*risks, limit]
    return trials[int(np.argmin(risks))]


def _with_integrators(drafts: Sequence[Draft], course: Course) -> list[Draft]:
    exact = integrating(drafts[0], course.policy.start.leak)
    return list(drafts) if exact is None else [*drafts, exact]
