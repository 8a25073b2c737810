"""A NARX network that is trained one step ahead, as a candidate beside the state-space models.

Where noise disturbs the system itself rather than its sensors, one step is the efficient way to
learn, and such a network can simulate better than those that were trained to.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import Array
from marquardt._base.seeds import MEMBERS
from marquardt._data.columns import Columns
from marquardt._description.description import Description
from marquardt._description.dynamics import Ensemble
from marquardt._description.free_run import NarxNoise
from marquardt._description.lagged import lagged_system
from marquardt._description.system import longest_lag
from marquardt._dynamics.linear import lagged
from marquardt._dynamics.narx_choice import NarxFit
from marquardt._dynamics.race import Course
from marquardt._dynamics.scoring import mean_squares
from marquardt._dynamics.search import Trial
from marquardt._dynamics.shooting import Trainer
from marquardt._dynamics.signals import weighted_squares
from marquardt._network.network import Network
from marquardt._optimize.loop import RunSums, run_loop
from marquardt._optimize.loss import SQUARED
from marquardt._optimize.methods import BayesianLM
from marquardt._optimize.options import Options


class Blend(NamedTuple):
    """A trial whose run has the NARX model's share of each encoded output in it."""

    trial: Trial
    narx: Description | None = None
    shares: Array | None = None


def with_narx(trial: Trial, fit: NarxFit, outputs: Columns, course: Course) -> Blend:
    """With the one-step model of `fit_narx`, on the outputs where it promises a lower error."""
    rule, signals, delays = course.policy.lagged, course.signals, trial.ensemble.systems[0].taps
    lags = fit.usual_lags(delays)
    if not fit.has_steps(lags) or course.pacing.seconds_left(0.95) == 0:
        return Blend(trial)
    doubt = np.minimum(trial.doubt, rule.most_doubt * trial.errors)
    expected = trial.errors + doubt
    if not (_first_look(lags.input_lags, course) < rule.promising * expected).any():
        return Blend(trial)
    narx = fit.one_step(lags)
    # Least squares for each share, in which the state-space models answer for their doubt too.
    with np.errstate(all="ignore"):
        run = (fit.run(narx) - outputs.center)[:, outputs.kept] / outputs.scale[outputs.kept]
        change, miss = run - trial.run, signals.y - trial.run
        weights = np.where(np.isnan(change + miss), 0, signals.weights)
        doubt = doubt * weights.sum(axis=0)
        gain, size = (np.nansum(weights * change * part, axis=0) + doubt for part in (miss, change))
        shares = np.where(gain / size >= rule.least_share, np.minimum(gain / size, 1), 0)
        run = trial.run + np.where(np.isfinite(change), shares * change, 0)
    if not shares.any():
        return Blend(trial)
    return Blend(
        trial._replace(run=run, errors=mean_squares(run, course)), narx._describe(), shares
    )


def _first_look(input_lags: tuple[int, ...], course: Course) -> Array | float:
    """The mean squares of one small network's free run; infinite if too few steps have all lags."""
    rule, signals = course.policy.lagged, course.sampled(course.policy.lagged.rows).signals.apart()
    taps = tuple((column, lag) for lag in input_lags for column in range(signals.u.shape[1]))
    steps = signals.steps(max(rule.lags, longest_lag(taps)))
    P = np.c_[lagged(signals.y, steps, range(rule.lags, 0, -1)), signals.inputs(taps)[steps]]
    whole = ~(np.isnan(P).any(axis=1) | np.isnan(signals.y[steps]).any(axis=1))
    P, T, weights = P[whole], signals.y[steps[whole]], signals.weights[steps[whole]]
    hidden = min(rule.hidden, min(rule.most_weights, T.size // 4) // (P.shape[1] + T.shape[1] + 1))
    if hidden < 1:
        return np.inf

    def train(trainer: Trainer, net: Network) -> Network:
        turn, sums = trainer.turn, RunSums(net._problem(net._data(P, T, weights), SQUARED))
        options = Options(rule.epochs, turn.seconds_left(), threads=turn.threads)
        run_loop(sums, net.x, BayesianLM(period=4), options, poll=turn.poll)
        return net

    net = Network([P.shape[1], hidden, T.shape[1]], seed=MEMBERS.seed(course.options.seed))
    net = course.each(train, [net], 0.95)[0]
    process = weighted_squares(net(P) - T, weights) + course.policy.prior.least_noise
    noise = NarxNoise(tuple(process), (0.0,) * T.shape[1])
    system = lagged_system(net, np.arange(P.shape[1]), taps, rule.lags * T.shape[1], noise)
    return Trial.of(Ensemble((system,)), course).errors
