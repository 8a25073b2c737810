"""A NARX network that is trained one step ahead, as a candidate beside the state-space models.

Where noise disturbs the system itself rather than its sensors, one step is the efficient way to
learn, and such a network can simulate better than those that were trained to.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from marquardt._base.arrays import Array
from marquardt._base.seeds import MEMBERS
from marquardt._description.committee import Committee
from marquardt._description.dynamics import Ensemble, NarxNoise
from marquardt._description.lagged import lagged_system
from marquardt._description.system import Taps, longest_lag
from marquardt._dynamics.linear import lagged
from marquardt._dynamics.race import Course
from marquardt._dynamics.search import Trial
from marquardt._dynamics.shooting import Trainer
from marquardt._dynamics.signals import weighted_squares
from marquardt._models.merging import merged
from marquardt._network.network import Network
from marquardt._optimize.loop import RunSums, run_loop
from marquardt._optimize.loss import SQUARED
from marquardt._optimize.methods import BayesianLM
from marquardt._optimize.options import Options


def with_narx(trial: Trial, course: Course) -> Trial:
    """Blended with a NARX network, on the outputs where that lowers the free run's error."""
    rule, delays = course.policy.lagged, trial.ensemble.systems[0].taps
    # One step shows a small dead time by itself.
    firsts = [(column, delay if delay > rule.lags // 2 else 0) for column, delay in delays]
    taps = tuple((column, first + k) for column, first in firsts for k in range(rule.lags + 1))
    glance = _trial(taps, rule.glance, course)
    if glance is None or not (glance.errors < rule.promising * trial.errors).any():
        return trial
    narx = _trial(taps, rule.candidate, course) or glance

    # Least squares for each share.
    signals = course.signals
    with np.errstate(all="ignore"):
        change, miss = narx.run - trial.run, signals.y - trial.run
        weights = np.where(np.isnan(change + miss), 0, signals.weights)
        shares = np.nansum(weights * change * miss, axis=0) / np.nansum(weights * change**2, axis=0)
    shares = np.where(
        np.isfinite(narx.errors) & (shares >= rule.least_share), np.minimum(shares, 1), 0
    )
    if not shares.any():
        return trial
    blend = replace(trial.ensemble, narx=narx.ensemble.systems[0], shares=shares)
    return Trial.of(blend, course)._replace(doubt=trial.doubt)


def _trial(taps: Taps, plan: tuple[int, int, int], course: Course) -> Trial | None:
    """None if there is no time, or too few steps have all their lags."""
    rule, (hidden, count, epochs) = course.policy.lagged, plan
    signals = course.sampled(rule.rows).signals.apart()
    steps = signals.steps(max(rule.lags, longest_lag(taps)))
    P = np.c_[lagged(signals.y, steps, range(rule.lags, 0, -1)), signals.inputs(taps)[steps]]
    whole = ~(np.isnan(P).any(axis=1) | np.isnan(signals.y[steps]).any(axis=1))
    P, T, weights = P[whole], signals.y[steps[whole]], signals.weights[steps[whole]]
    hidden = min(hidden, min(rule.most_weights, T.size // 4) // (P.shape[1] + T.shape[1] + 1))
    if hidden < 1 or course.pacing.seconds_left(0.95) == 0:
        return None
    job = partial(_trained, rows=(P, T, weights), hidden=hidden, epochs=epochs)
    seeds = [MEMBERS.seed(course.options.seed, k) for k in range(count)]
    net = merged(Committee.of_equals(course.each(job, seeds, 0.95))).networks[0]
    process = weighted_squares(net(P) - T, weights) + course.policy.prior.least_noise
    noise = NarxNoise(tuple(process), (0.0,) * T.shape[1])
    system = lagged_system(net, np.arange(P.shape[1]), taps, rule.lags * T.shape[1], noise)
    return Trial.of(Ensemble((system,)), course)


def _trained(
    trainer: Trainer, seed: int, rows: tuple[Array, Array, Array], hidden: int, epochs: int
) -> Network:
    net, turn = Network([rows[0].shape[1], hidden, rows[1].shape[1]], seed=seed), trainer.turn
    options = Options(epochs, turn.seconds_left(), threads=turn.threads, seed=seed)
    sums = RunSums(net._problem(net._data(*rows), SQUARED))
    run_loop(sums, net.x, BayesianLM(period=4), options, poll=turn.poll)
    return net
