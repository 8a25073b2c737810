"""Ways out of local minima: other starts, other sizes, and simulated annealing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from marquardt import _core
from marquardt._base import checks
from marquardt._base.arrays import Array
from marquardt._base.parallel import Poll
from marquardt._data.rows import Data
from marquardt._experiments.trials import (
    Executor,
    Plan,
    Trial,
    listed,
    network_for,
)
from marquardt._network.network import Network, require_network
from marquardt._optimize.methods import Method
from marquardt._optimize.options import Keywords, frozen_mask


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """What `restart`, `search_layers` and `anneal` found.

    Attributes:
        trials: Every result, in a fixed order.
    """

    trials: tuple[Trial, ...]

    @property
    def errors(self) -> Array:
        """The error that each trial was judged by."""
        return np.array([trial.error for trial in self.trials])

    @property
    def best(self) -> Trial:
        """The first trial with the least error."""
        return min(self.trials, key=lambda trial: trial.error)

    def __repr__(self) -> str:
        best, errors = self.best, self.errors
        kind = "error" if best.run.options.validation is None else "validation error"
        return (
            f"<Search: {len(errors)} trials, {kind} {best.error:.6g} to {errors.max():.6g}; "
            f"the best network is {'-'.join(map(str, best.net.sizes))}>"
        )


def restart(
    net: Network,
    P: ArrayLike,
    T: ArrayLike,
    method: Method | None = None,
    *,
    starts: int = 8,
    init: str = "glorot",
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Search:
    """Train from several starts side by side, and leave the best weights in `net`.

    Args:
        net: The network. Its present weights are the first start.
        P: The inputs, (Q, R).
        T: The targets, (Q, S).
        method: As for `train`.
        starts: The number of runs. The others draw the free parameters anew, from `seed`.
        init: How they are drawn, as for `Network`.
        executor: Runs the jobs instead of this machine's threads: a `concurrent.futures` executor
            or a Dask client. It changes no result.
        keywords: Those of `train`. They hold for each run, and all runs hold out the same rows.

    >>> net = Network([2, 2, 1], seed=0)
    >>> search = restart(net, [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], starts=4)
    >>> len(search.trials), search.best.error < 1e-12
    (4, True)
    """
    plan = Plan.of(method, keywords)
    data = require_network(net)._data(P, T, plan.options.sample_weight)
    others = [plan.redrawn(net, init, seed) for seed in plan.seeds(starts, "starts")][1:]
    jobs = [partial(plan.trial, start, data) for start in [net, *others]]
    search = Search(tuple(plan.run_all(jobs, executor)))
    net.x = search.best.net.x
    return search


def search_layers(
    P: ArrayLike,
    T: ArrayLike,
    hidden: Iterable[int | Sequence[int]],
    method: Method | None = None,
    *,
    f: Sequence[str] = ("tansig", "purelin"),
    starts: int = 3,
    init: str = "glorot",
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Search:
    """Train networks of several shapes, and judge them on held-out rows. See `best.net`.

    Args:
        P: The inputs, (Q, R).
        T: The targets, (Q, S).
        hidden: The shapes. In `[0, 5, (5, 5)]` there are no hidden layers, then one, then two.
        method: As for `train`.
        f: The transfer function of the hidden layers, and that of the last layer.
        starts: The number of runs of each shape. They are neighbours in `trials`.
        init: As for `Network`.
        executor: As for `restart`.
        keywords: Those of `train`. `validation` is 0.2 unless given.
    """
    plan = Plan.of(method, {"validation": 0.2, **keywords})
    if plan.options.validation is None:
        raise ValueError("shapes are judged on held-out rows, so validation cannot be None")
    data = Data.checked(P, T, plan.options.sample_weight)
    shapes = [network_for(plan, data, units, f) for units in listed(hidden, "hidden")]
    seeds = plan.seeds(starts, "starts")
    jobs = [
        partial(plan.trial, plan.redrawn(net, init, seed), data) for net in shapes for seed in seeds
    ]
    return Search(tuple(plan.run_all(jobs, executor)))


@dataclass(frozen=True)
class _Schedule:
    rounds: int
    step: float
    temperature: float
    cooling: float

    def chain(
        self, plan: Plan, net: Network, data: Data, seed: int, threads: int, poll: Poll | None
    ) -> list[Trial]:
        """Where a chain stands after its first descent, and after each round."""
        size, free = len(net.x), plan.options.free
        moves = 1 if free is None else frozen_mask(free, size) == 0
        chances = _core.Random(seed, _core.Use.split, 0).uniform(self.rounds)
        states = [plan.trial(net, data, threads, poll)]
        for k, chance in enumerate(chances):
            if poll is not None:
                poll()
            current, shaken = states[-1], states[-1].net.copy()
            shaken.x += self.step * moves * _core.Random(seed, _core.Use.noise, k).normal(size)
            trial = plan.trial(shaken, data, threads, poll)
            # Metropolis's rule, for a rise relative to the error so that units do not matter.
            tolerated = -self.temperature * self.cooling**k * math.log1p(-chance)
            states.append(trial if trial.error <= current.error * (1 + tolerated) else current)
        return states


def anneal(
    net: Network,
    P: ArrayLike,
    T: ArrayLike,
    method: Method | None = None,
    *,
    rounds: int = 20,
    step: float = 1.0,
    temperature: float = 1.0,
    cooling: float = 0.8,
    chains: int = 2,
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Search:
    """Simulated annealing over local minima. It leaves the best weights that it met in `net`.

    Each round adds noise to the free parameters and trains again. A lower minimum is always kept.
    One that is higher by a fraction r is kept with chance exp(−r/temperature).

    Args:
        net: The network, whose weights are the start.
        P: The inputs, (Q, R).
        T: The targets, (Q, S).
        method: As for `train`.
        rounds: The number of perturbations in a chain.
        step: The standard deviation of the noise.
        temperature: The first temperature. 0 never accepts a rise.
        cooling: Multiplies the temperature after each round.
        chains: The number of independent chains, side by side. `trials` has `rounds + 1` states
            of each in turn: the first minimum, and the one held after each round.
        executor: As for `restart`.
        keywords: Those of `train`. They hold for each descent.
    """
    plan = Plan.of(method, keywords)
    data = require_network(net)._data(P, T, plan.options.sample_weight)
    schedule = _Schedule(
        checks.integer(rounds, "rounds", at_least=1),
        checks.number(step, "step", above=0),
        checks.number(temperature, "temperature", at_least=0),
        checks.number(cooling, "cooling", above=0, at_most=1),
    )
    jobs = [partial(schedule.chain, plan, net, data, seed) for seed in plan.seeds(chains, "chains")]
    search = Search(tuple(state for states in plan.run_all(jobs, executor) for state in states))
    net.x = search.best.net.x
    return search
