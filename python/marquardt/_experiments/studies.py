"""How the error depends on the number of samples, and on the number of hidden units."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marquardt import _core
from marquardt._base import checks
from marquardt._base.arrays import Array, require_finite
from marquardt._base.parallel import Job, Poll
from marquardt._data.holdout import hold_out
from marquardt._data.rows import Data
from marquardt._experiments.trials import (
    Executor,
    Plan,
    listed,
    network_for,
)
from marquardt._network.network import Network, require_network
from marquardt._optimize.loss import LOSSES
from marquardt._optimize.methods import Method
from marquardt._optimize.options import Keywords, Options, Validation


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Errors against one quantity. Each is a mean: F over the summed weights of its errors.

    Attributes:
        varied: "samples" or "hidden units".
        values: The values that it took.
        training: The error on the rows given to each run, (values, starts).
        test: The error on rows that no run saw, (values, starts).
    """

    varied: str
    values: NDArray[np.intp]
    training: Array
    test: Array

    def __repr__(self) -> str:
        rows = zip(self.values, np.median(self.training, 1), np.median(self.test, 1), strict=True)
        return "\n".join(
            [
                f"Mean errors, as medians of {self.test.shape[1]} starts",
                f"{self.varied:>12}{'training':>12}{'test':>12}",
                *(f"{value:12d}{training:12.4g}{test:12.4g}" for value, training, test in rows),
            ]
        )


def study_samples(
    net: Network,
    P: ArrayLike,
    T: ArrayLike,
    samples: Iterable[int],
    method: Method | None = None,
    *,
    test: Validation = 0.25,
    starts: int = 5,
    init: str = "glorot",
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Study:
    """Train on more and more rows. The network stays as it is.

    Args:
        net: The shape to train. Its free parameters are drawn anew for each start.
        P: The inputs, (Q, R).
        T: The targets, (Q, S).
        samples: The numbers of rows. Each start takes them from a shuffle of its own.
        method: As for `train`.
        test: The fraction of the rows to test on, or `(P, T)`. They never stop a run.
        starts: The number of runs for each value.
        init: As for `Network`.
        executor: As for `restart`.
        keywords: Those of `train`.
    """
    plan = Plan.of(method, keywords)
    data = require_network(net)._data(P, T, plan.options.sample_weight)
    data, unseen = _split(net, data, test, plan.options)
    rows = np.arange(len(data.P)) if data.subset is None else data.subset
    counts = [checks.integer(n, "each of samples", at_least=1) for n in listed(samples, "samples")]
    if max(counts) > len(rows):
        raise ValueError(f"samples reaches {max(counts)}, but {len(rows)} rows are left to train")
    beginnings = [
        (plan.redrawn(net, init, seed), _shuffled(rows, seed))
        for seed in plan.seeds(starts, "starts")
    ]
    jobs = [
        partial(_errors, plan, start, data._replace(subset=order[:count]), unseen)
        for count in counts
        for start, order in beginnings
    ]
    return _study("samples", counts, plan, jobs, executor)


def study_units(
    P: ArrayLike,
    T: ArrayLike,
    units: Iterable[int],
    method: Method | None = None,
    *,
    f: Sequence[str] = ("tansig", "purelin"),
    test: Validation = 0.25,
    starts: int = 5,
    init: str = "glorot",
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Study:
    """Train networks with more and more units in one hidden layer.

    `units` lists their numbers, where 0 is no hidden layer. `f` is as for `search_layers`, and the
    other arguments are those of `study_samples`.
    """
    plan = Plan.of(method, keywords)
    data = Data.checked(P, T, plan.options.sample_weight)
    counts = [checks.integer(count, "each of units") for count in listed(units, "units")]
    shapes = [network_for(plan, data, count, f) for count in counts]
    data, unseen = _split(shapes[0], data, test, plan.options)
    seeds = plan.seeds(starts, "starts")
    jobs = [
        partial(_errors, plan, plan.redrawn(net, init, seed), data, unseen)
        for net in shapes
        for seed in seeds
    ]
    return _study("hidden units", counts, plan, jobs, executor)


def _shuffled(rows: NDArray[np.intp], seed: int) -> NDArray[np.intp]:
    return rows[_core.Random(seed, _core.Use.shuffle, 0).permutation(len(rows))]


def _split(net: Network, data: Data, test: Validation, options: Options) -> tuple[Data, Data]:
    """The rows to train on, and those to test on."""
    require_finite(data.P, "P")
    if isinstance(test, tuple | list) and len(test) in (2, 3):
        unseen = net._data(*test)
        require_finite(unseen.P, "the P of test")
    else:
        fraction = checks.number(test, "test", above=0, below=1)
        data, unseen = hold_out(data, fraction, options.seed)
    if not any(net._problem(unseen, LOSSES[options.loss], complete=False).present):
        raise ValueError("the test targets have no values")
    return data, unseen


def _errors(
    plan: Plan, start: Network, data: Data, unseen: Data, threads: int, poll: Poll | None
) -> list[float]:
    net = plan.trial(start, data, threads, poll).net
    loss = LOSSES[plan.options.loss]
    problems = (net._problem(rows, loss, complete=False) for rows in (data, unseen))
    request = _core.Request(threads)
    return [sum(problem.errors(net.x, request)) / sum(problem.weight) for problem in problems]


def _study(
    varied: str,
    values: list[int],
    plan: Plan,
    jobs: Sequence[Job[list[float]]],
    executor: Executor | None,
) -> Study:
    errors = np.reshape(plan.run_all(jobs, executor), (len(values), -1, 2))
    return Study(varied, np.array(values), errors[..., 0], errors[..., 1])
