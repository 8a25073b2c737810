"""From many starts to a few trained members: heats on a sample, growth, and the whole records."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from marquardt._base.parallel import Poll, run_jobs
from marquardt._dynamics.policy import DynamicsPolicy
from marquardt._dynamics.shooting import Draft, Trainer
from marquardt._dynamics.signals import Signals
from marquardt._fitting.options import FitOptions
from marquardt._fitting.pacing import Pacing

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Course:
    """What all the stages of one fit share."""

    signals: Signals
    options: FitOptions
    policy: DynamicsPolicy
    pacing: Pacing

    def sampled(self, rows: int | None = None) -> Course:
        race = self.policy.race
        return replace(self, signals=self.signals.sample(rows or race.sample_rows, race.pieces))

    def each(
        self, work: Callable[[Trainer, Item], Result], items: Sequence[Item], time_share: float
    ) -> list[Result]:
        """Side by side, until that share of the time limit is spent."""

        def job(item: Item, threads: int, poll: Poll | None) -> Result:
            with self.pacing.turn(time_share, threads, poll) as turn, np.errstate(all="ignore"):
                return work(Trainer(self.signals, self.policy, turn), item)

        self.pacing.expect(len(items))
        return run_jobs([partial(job, item) for item in items], self.options.threads)

    def random(self, *keys: int) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, *keys])


class Runner(NamedTuple):
    score: float
    number: int
    draft: Draft


def entrants(linear: Sequence[Draft], course: Course) -> list[Runner]:
    """Networks of each size around each linear model."""
    race, given = course.policy.race, course.options.hidden
    sizes = race.hidden if given is None else (sum(given),)
    least, most = race.starts
    starts = min(max(race.start_rows // course.signals.rows, least), most)
    starts = max(starts, math.ceil(2 * _members(course) / (len(linear) * len(sizes))))
    runners: list[Runner] = []
    for draft in linear:
        for hidden in sizes:
            for start in range(starts if hidden else 1):
                random = course.random(len(runners))
                new = draft.widened(hidden, random)
                if start % 2:
                    new = _shaken(new, course.policy.start.shake, random)
                runners.append(Runner(math.inf, len(runners), new))
    return runners


def _shaken(draft: Draft, size: float, random: np.random.Generator) -> Draft:
    """A linear model can miss the dynamics altogether, as when the sensor drops the sign."""
    n, K = draft.states, draft.K.copy()
    change = random.normal(0, size / math.sqrt(max(n, 1)), (draft.G.shape[1], K.shape[1]))
    change[n:], change[:, -1] = 0, 0
    K += draft.G @ (change if draft.seen is None else change * draft.seen)
    return replace(draft, K=K, noise=np.ones_like(draft.noise))


def _members(course: Course) -> int:
    return course.options.members or course.policy.race.members


def heats(runners: list[Runner], course: Course) -> list[Runner]:
    """Short segments smooth the objective, and long ones show instability. The best comes first."""
    race = course.policy.race
    for index, (length, epochs, share) in enumerate(race.heats):
        work = partial(_advanced, length=length, epochs=epochs)
        runners = sorted(course.each(work, runners, 0.2 + 0.1 * index))
        runners = runners[: max(math.ceil(share * len(runners)), _members(course))]
    return runners[: _members(course)]


def _advanced(trainer: Trainer, runner: Runner, length: int, epochs: int) -> Runner:
    draft = trainer.train(runner.draft, length, epochs)
    return Runner(trainer.score(draft), runner.number, draft)


def grown(runners: list[Runner], course: Course) -> list[Runner]:
    """Each with its units doubled for as long as that raises the evidence."""
    race = course.policy.race

    def grow(trainer: Trainer, runner: Runner) -> Runner:
        length = race.heats[1][0]
        runner = _advanced(trainer, runner, length, race.growth_epochs)
        while runner.draft.hidden and trainer.turn.seconds_left() > 0:
            draft = runner.draft
            wider = draft.widened(draft.hidden, course.random(runner.number, draft.hidden))
            if wider.size > race.most_weights:
                break
            rival = _advanced(trainer, runner._replace(draft=wider), length, race.growth_epochs)
            if not rival.score < runner.score:
                break
            runner = rival
        return runner

    return runners if course.options.hidden is not None else course.each(grow, runners, 0.65)


def finished(trainer: Trainer, draft: Draft) -> Draft:
    """On all rows. Segments hide a slow drift, so they grow for as long as that shows one."""
    race, signals = trainer.policy.race, trainer.signals
    length = min(max(signals.rows // 8, race.heats[1][0]), race.final_segment)
    draft = trainer.train(draft, length, race.final_epochs)
    longest = min(signals.longest, race.longest_segment)
    while length < longest:
        whole = trainer.train(draft, longest, 0)
        if (whole.noise <= race.drift * draft.noise).all():
            return whole
        length = longest if 8 * length >= longest else 4 * length
        draft = trainer.train(draft, length, race.final_epochs // 2)
    return draft
