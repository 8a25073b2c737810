"""Simulated systems, and small policies that identify them quickly."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import marquardt as mq
from marquardt._dynamics.policy import DYNAMICS

# The default rule with fewer orders, starts and members.
QUICK = replace(
    DYNAMICS,
    start=replace(DYNAMICS.start, orders=(1, 2, 3)),
    race=replace(DYNAMICS.race, starts=(2, 2), members=((np.inf, 3),)),
    lagged=replace(DYNAMICS.lagged, orders=(1, 2)),
)


def held(steps, hold, seed=0):
    """Random levels, each held for some steps."""
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, -(-steps // hold)), hold)[:steps]


def noisy(y, share, seed=1):
    return y + np.random.default_rng(seed).normal(size=y.shape) * share * np.asarray(y).std(axis=0)


def rmse(a, b):
    return np.sqrt(np.nanmean((a - b) ** 2, axis=0))


def lag(u, delay=0):
    """Two poles, and a gain of 1."""
    return lfilter([0] * (delay + 1) + [0.1], [1, -1.5, 0.6], u)


def softened(u, delay=0):
    return lag(np.tanh(2 * u), delay)


def mixer(steps, seed):
    """A valve, a mode and a fixed setting drive a level and a pressure of very different sizes."""
    valve, is_on = held(steps, 4, seed), held(steps, 9, seed + 1) > 0
    u = pd.DataFrame({"valve": 50 + 10 * valve, "mode": np.where(is_on, "on", "off"), "fixed": 3.0})
    level = lag(valve + is_on, 4)
    pressure = lfilter([0] * 5 + [0.3], [1, -0.7], np.tanh(valve + is_on))
    return u, pd.DataFrame({"level": 1e-3 * level, "same": 7.0, "pressure": 1e5 + 1e4 * pressure})


@cache
def mixer_model():
    """With all that a model can have: categories, constants, dead time and a NARX share."""
    u, y = mixer(500, 0)
    model = mq.fit_dynamics(u, noisy(y, 0.02), states=3, hidden=3, members=4)._description
    narx = mq.fit_narx(u, noisy(y, 0.02), hidden=2, members=2, free_run=False)._describe()
    return mq.DynamicModel(replace(model, narx=narx, shares=np.array([0.0, 0.0, 0.4])))
