"""The stages from encoded signals to an ensemble of state-space models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import Array
from marquardt._description.dynamics import Ensemble, spread_of
from marquardt._description.system import System, Taps
from marquardt._dynamics.delays import plausible_taps
from marquardt._dynamics.linear import balanced, integrating, linear_models
from marquardt._dynamics.race import Course, entrants, finished, grown, heats, without_laggards
from marquardt._dynamics.scoring import free_run, mean_squares, probed
from marquardt._dynamics.shooting import Draft, Trainer
from marquardt._dynamics.tracking import tracked


class Linear(NamedTuple):
    """For each order, a model for each plausible dead time; and the best of them all."""

    orders: list[list[Draft]]
    best: Draft


class Trial(NamedTuple):
    """An ensemble with its free run over the training records, that run's mean squares, and its
    members' disagreement on a changed input."""

    ensemble: Ensemble
    run: Array
    errors: Array
    doubt: Array | float = 0.0

    @classmethod
    def of(cls, ensemble: Ensemble, course: Course) -> Trial:
        run = free_run(ensemble, course)
        return cls(ensemble, run, mean_squares(run, course))

    @property
    def risk(self) -> float:
        """The mean log MSE to expect on a new record."""
        return float(np.log(self.errors + self.doubt).mean())


def linear_stage(course: Course) -> Linear:
    sample, rule = course.sampled(), course.policy.start
    most = max(sample.signals.rows // rule.rows_per_state, 1)
    orders = [n for n in rule.orders if n <= most] if course.states is None else [course.states]
    variants = sample.each(lambda trainer, _: plausible_taps(trainer, course.states), [None], 0.1)[
        0
    ]

    def estimate(trainer: Trainer, case: tuple[Taps, Sequence[int]]) -> list[tuple[float, Draft]]:
        drafts = linear_models(trainer, *case).values()
        return [(trainer.score(draft), balanced(draft, trainer)) for draft in drafts]

    cases = [(taps, orders[half::2]) for taps in variants for half in (0, 1)]
    found = [pair for pairs in sample.each(estimate, cases, 0.2) for pair in pairs]
    best = min(found, key=lambda pair: pair[0])[1]
    return Linear([[draft for _, draft in found if draft.states == n] for n in orders], best)


def linear_trial(linear: Linear, course: Course) -> Trial:
    """The best linear model, which others are compared with. If the one that is best on segments
    drifts over whole records, each order is tried on those."""
    race = course.policy.race

    def trials(drafts: Sequence[Draft], sample: Course) -> list[Trial]:
        systems = sample.each(tracked, sample.each(finished, drafts, 0.25), 0.25)
        return [Trial.of(Ensemble((system,)), course) for system in systems]

    found = trials([linear.best], course.sampled(race.growth_rows))
    if not (found[0].errors < race.hopeless * linear.best.noise).all():
        others = [
            draft for drafts in linear.orders for draft in _with_integrators(drafts[:1], course)
        ]
        found += trials(others, course.on(course.signals.sample(race.longest_segment, 1)))
    return min(found, key=lambda trial: trial.risk)


def raced(
    starts: Sequence[Sequence[Draft]], course: Course, copies: bool = True
) -> tuple[list[Draft], Course]:
    """Finished networks around these linear models, the best first."""
    race, sample = course.policy.race, course.sampled().tempered(starts[-1][0])
    runners, sample = heats(entrants(starts, sample), sample)
    course = sample.on(course.signals)
    # Many members are there for their variety, which copies lack.
    copies = copies and course.members <= race.copied_members
    runners = grown(
        without_laggards(runners, course) if copies else runners, course.sampled(race.growth_rows)
    )
    drafts = course.each(finished, [runner.draft for runner in runners], 0.85)
    return drafts, course


def tolerated(drafts: Sequence[Draft], course: Course) -> list[int]:
    """The places of those whose error is not far above the least, unless a number was asked for."""
    if course.options.members is not None:
        return list(range(len(drafts)))
    levels = np.array([np.log(draft.noise).mean() for draft in drafts])
    # The evidence's first choices may have a larger error than the rest, but not any error.
    gaps = np.log(course.policy.race.tolerated) * np.where(
        np.arange(len(drafts)) < max(3, len(drafts) // 2), 2, 1
    )
    return list(map(int, np.flatnonzero(levels <= levels.min() + gaps)))


def identified(linear: Linear, plain: Trial, course: Course) -> Trial:
    """The race's networks, unless they are less to be trusted than a linear model. Then the safest
    of those, of the cautious ones, and of the linear model."""
    rule, options = course.policy.caution, course.options
    starts = [_with_integrators(drafts, course) for drafts in linear.orders]
    # Long memory is what lets a network take feedback for dynamics. Copies would hide that, and a
    # high order has slow modes by chance.
    drifts = any(drafts[-1].seen is not None for drafts in starts[: rule.orders - 1])
    drafts, tempered = raced(starts if drifts else linear.orders, course, copies=not drifts)
    found = [_judged(drafts, tempered.each(tracked, drafts, 0.9), plain, course)]
    errors, doubt = found[0].errors, found[0].doubt
    fits = np.log(errors / plain.errors).mean() <= math.log(course.policy.race.drift)
    if fits and not (drifts and (doubt > errors).any()):
        return found[0]
    if options.hidden is None:
        for drafts in starts[: rule.orders]:
            found += _cautious(drafts[-1], plain, course)
        # A lone linear model shows no doubt, but it has no less than networks held close to it.
        is_bettered = any((trial.errors < plain.errors).all() for trial in found[1:])
        found += [] if is_bettered or options.members is not None else [plain]
    return min(found, key=lambda trial: trial.risk)


def _judged(
    drafts: Sequence[Draft], systems: Sequence[System], plain: Trial, course: Course
) -> Trial:
    """The ensemble of those that neither blow up on a changed input nor are far behind."""
    runs = probed(Ensemble((*systems, *plain.ensemble.systems)), course)
    with np.errstate(all="ignore"):
        distances = np.mean((runs[:-1] - runs[-1]) ** 2, axis=1).max(axis=1)
        places = np.flatnonzero(distances < course.policy.caution.astray**2)
        if course.options.members is not None or not len(places):
            places = np.arange(len(drafts))
        kept = places[tolerated([drafts[k] for k in places.tolist()], course)]
        # A lone member needs a witness.
        witnesses = kept if len(kept) > 1 else np.argsort([draft.misfit for draft in drafts])[:2]
        doubt = np.nan_to_num(spread_of(runs[witnesses]).mean(axis=0), nan=np.inf)
    return Trial.of(Ensemble(tuple(systems[k] for k in kept)), course)._replace(doubt=doubt)


def _cautious(linear: Draft, plain: Trial, course: Course) -> list[Trial]:
    """Small networks that never see short segments, under the whole penalty that the redundancy of
    the linear model's errors calls for."""
    rule, race = course.policy.caution, course.policy.race
    sample = course.on(course.signals.sample(race.longest_segment, 1))
    if course.pacing.seconds_left(0.9) == 0:
        return []
    linear = sample.each(finished, [linear], 0.9)[0]
    if not (linear.noise < race.hopeless * plain.errors).all():
        return []
    sample = sample.with_prior(exponent=1.0, penalties=(1.0, math.inf)).tempered(linear)

    def train(trainer: Trainer, start: int) -> tuple[Draft, System]:
        draft = linear.widened(rule.hidden, course.random(start, linear.states, 2))
        draft = replace(draft, W=draft.W * rule.sharpness[start % len(rule.sharpness)])
        draft = trainer.train(draft, race.longest_segment, rule.epochs)
        return draft, tracked(trainer, draft)

    # A fitted x₀ can hide a drift, so each is ranked by a run from the state that its filter finds.
    pairs = sample.each(train, range(max(rule.starts, course.members)), 0.9)
    risks = [Trial.of(Ensemble((system,)), course).risk for _, system in pairs]
    kept = np.argsort(risks)[: course.options.members or rule.members]
    return [_judged([pairs[k][0] for k in kept], [pairs[k][1] for k in kept], plain, course)]


def _with_integrators(drafts: Sequence[Draft], course: Course) -> list[Draft]:
    exact = integrating(drafts[0], course.policy.start.leak)
    return list(drafts) if exact is None else [*drafts, exact]
