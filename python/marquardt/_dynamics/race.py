"""From many starts to a few trained members: heats on a sample, growth, and the whole records."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from marquardt._base.parallel import Poll, run_jobs
from marquardt._data.correlation import redundancy
from marquardt._dynamics.linear import deepened, stabilized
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
    states: int | None = None

    def sampled(self, rows: int | None = None) -> Course:
        race = self.policy.race
        rows = rows or race.sample_rows
        return self.on(self.signals.sample(rows, race.pieces * rows // race.sample_rows))

    def each(
        self, work: Callable[[Trainer, Item], Result], items: Sequence[Item], time_share: float
    ) -> list[Result]:
        """Side by side, until that share of the time limit is spent."""

        def job(item: Item, threads: int, poll: Poll | None) -> Result:
            with self.pacing.turn(time_share, threads, poll) as turn, np.errstate(all="ignore"):
                return work(Trainer(self.signals, self.policy, turn), item)

        self.pacing.expect(len(items))
        return run_jobs([partial(job, item) for item in items], self.options.threads)

    def tempered(self, draft: Draft) -> Course:
        """With the penalty that suits this draft's errors: the more alike, the less they say."""
        if not draft.misfit < 1:
            return self
        errors = self.each(Trainer.errors, [draft], 1)[0]
        prior = self.policy.prior
        alike = np.exp(np.mean([np.log(redundancy(column)) for column in errors.T]))
        return self.with_prior(penalty=float(np.clip(alike**prior.exponent, *prior.penalties)))

    def with_prior(self, **changes: Any) -> Course:
        prior = replace(self.policy.prior, **changes)
        return replace(self, policy=replace(self.policy, prior=prior))

    def on(self, signals: Signals) -> Course:
        return replace(self, signals=signals)

    @property
    def members(self) -> int:
        rows = self.signals.records[:, 1].sum()
        usual = next(count for most, count in self.policy.race.members if rows <= most)
        return self.options.members or usual

    def random(self, *keys: int) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, *keys])


class Runner(NamedTuple):
    score: float
    number: int
    draft: Draft


def entrants(linear: Sequence[Sequence[Draft]], course: Course) -> list[Runner]:
    """Networks of each size around the linear models of each order, which take turns."""
    race, given = course.policy.race, course.options.hidden
    sizes = race.hidden if given is None else (sum(given),)
    least, most = race.starts
    starts = min(max(race.start_rows // course.signals.rows, least), most)
    starts = max(
        starts, math.ceil(2 * course.members / (len(linear) * max(sum(map(bool, sizes)), 1)))
    )
    runners: list[Runner] = []
    for drafts in linear:
        for place, hidden in enumerate(sizes):
            for start in range(starts if hidden else len(drafts)):
                random = course.random(len(runners))
                new = drafts[(start + start // 2 + place) % len(drafts)].widened(hidden, random)
                if start % 3 == 2:
                    new = replace(new, W=course.policy.start.sharpness * new.W)
                if hidden and start % 2 and new.basis is None:
                    new = _shaken(new, course.policy.start.shake, random)
                runners.append(Runner(math.inf, len(runners), new))
    return runners


def _shaken(draft: Draft, size: float, random: np.random.Generator) -> Draft:
    """A linear model can miss the dynamics altogether, as when the sensor drops the sign."""
    n, K = draft.states, draft.K.copy()
    change = random.normal(0, size / math.sqrt(max(n, 1)), (draft.G.shape[1], K.shape[1]))
    change[n:], change[:, -1] = 0, 0
    K += draft.G @ (change if draft.seen is None else change * draft.seen)
    K[:n, :n] = stabilized(K[:n, :n])
    return replace(draft, K=K, misfit=math.inf, noise=np.ones_like(draft.noise))


def heats(runners: list[Runner], course: Course) -> tuple[list[Runner], Course]:
    """Short segments smooth the objective, and long ones show instability. The best comes first.

    On short segments, free starting states flatter a high order. So the best of each order goes on.
    """
    race = course.policy.race
    for index, (length, epochs, share) in enumerate(race.heats):
        work = partial(_advanced, length=length, epochs=epochs, judged=index == len(race.heats) - 1)
        runners = sorted(course.each(work, runners, 0.2 + 0.1 * index))
        course = course.tempered(runners[0].draft)
        orders = [runner.draft.states for runner in runners]
        count = max(math.ceil(share * len(runners)), course.members)
        runners = [
            runner
            for place, (runner, n) in enumerate(zip(runners, orders, strict=True))
            if orders[:place].count(n) < (share * orders.count(n) if index == 0 else 1)
            or (index > 0 and place < count)
        ]
    return runners[: course.members], course


def _advanced(
    trainer: Trainer, runner: Runner, length: int, epochs: int, judged: bool = True
) -> Runner:
    draft = trainer.train(runner.draft, length, epochs)
    # Only a draft that has been trained on long segments can be expected not to drift.
    score = trainer.score(draft) + (trainer.drift(draft) if judged else 0)
    return Runner(score, runner.number, draft)


def without_laggards(runners: list[Runner], course: Course) -> list[Runner]:
    """One that is far behind gives its place to a copy of the best, to grow in its own way."""
    best, gap = runners[0], math.log(course.policy.race.lagging)
    return [r if r.score < best.score + gap else best._replace(number=r.number) for r in runners]


def grown(runners: list[Runner], course: Course) -> list[Runner]:
    """Each with twice the units, or one more state, for as long as that raises the evidence."""
    race, options = course.policy.race, course.options

    def grow(trainer: Trainer, runner: Runner) -> Runner:
        length = _usual_length(trainer)
        runner = _advanced(trainer, runner, length, race.growth_epochs // 2)
        random = course.random(runner.number, 1)
        moves: list[Callable[[Draft], Draft]] = []
        if options.hidden is None and runner.draft.hidden:
            moves.append(lambda draft: draft.widened(draft.hidden, random))
        if course.states is None and runner.draft.seen is None and runner.draft.basis is None:
            moves.insert(0, lambda draft: deepened(draft, random))
        allowed = race.growth_work / trainer.signals.rows
        while moves and trainer.turn.seconds_left() > 0:
            move = moves.pop(0)
            larger = move(runner.draft)
            if larger.size > race.most_weights or larger.work * race.growth_epochs > allowed:
                continue
            rival = _advanced(trainer, runner._replace(draft=larger), length, race.growth_epochs)
            allowed -= larger.work * (rival.draft.epochs - larger.epochs)
            if rival.score < runner.score - race.worthwhile:
                runner = rival
                moves.append(move)
        return runner

    return sorted(course.each(grow, runners, 0.65))


def _usual_length(trainer: Trainer) -> int:
    """As long as segments can be and still fill the lanes."""
    race = trainer.policy.race
    return min(max(trainer.signals.rows // 8, race.heats[1][0]), race.final_segment)


def finished(trainer: Trainer, draft: Draft) -> Draft:
    """On all rows. Segments hide a slow drift, so they grow for as long as that shows one."""
    race, signals = trainer.policy.race, trainer.signals
    length = _usual_length(trainer)
    affordable = race.final_work / (draft.work * signals.rows)
    epochs = int(np.clip(affordable, *race.final_epochs))
    tolerance = min(race.tolerance, race.final_gain / signals.rows)
    draft = trainer.train(draft, length, epochs, tolerance)
    longest = min(signals.longest, race.longest_segment)
    while length < longest and draft.misfit < 1:
        whole = trainer.train(draft, longest, 0)
        if (whole.noise <= race.drift * draft.noise).all():
            return whole
        length = longest if 8 * length >= longest else 4 * length
        draft = trainer.train(draft, length, epochs // 2)
    return draft
