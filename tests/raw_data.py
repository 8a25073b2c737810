"""Tables as users have them, with the truth behind them."""

import warnings

import numpy as np
import pandas as pd

import marquardt as mq

QUICK = {"hidden": 4, "members": 1, "epochs": 40}
SEALS = {"nitrile": 0.0, "silicone": 0.8, "viton": -0.6}


def curve(X):
    return np.sin(2 * X[:, 0]) + X[:, 1] ** 2


def readings(rows=200, seed=0):
    """Two inputs in [−1, 1], and their curve with noise of 0.02."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 2))
    return X, curve(X) + rng.normal(0, 0.02, rows)


def rmse(predicted, truth):
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


def curve_error(model):
    X = 0.95 * readings(1000, seed=99)[0]
    return rmse(model.predict(X), curve(X))


def valves(rows=200, seed=0):
    """A frame with a number, text, a date and a duration, and a target with noise of 0.02."""
    rng = np.random.default_rng(seed)
    lift, seal = rng.uniform(-1, 1, rows), rng.choice(list(SEALS), rows)
    days, minutes = rng.integers(0, 400, (2, rows))
    tested = pd.Timestamp("2021-03-01") + pd.to_timedelta(days, "D")
    soak = pd.to_timedelta(minutes, "min")
    frame = pd.DataFrame({"lift": lift, "seal": seal, "tested": tested, "soak": soak})
    y = np.tanh(2 * lift) + np.array([SEALS[s] for s in seal]) + (days - minutes) / 400
    return frame, y + rng.normal(0, 0.02, rows)


def batches(count=24, seed=0, readings=8):
    """Rows with a time and two properties of their batch, the targets, and the batch of each.

    Each batch has an offset with a deviation of 0.3, and each reading noise of 0.03.
    """
    rng, batch = np.random.default_rng(seed), np.repeat(np.arange(count), readings)
    X = np.c_[rng.uniform(-1, 1, len(batch)), rng.uniform(-1, 1, (count, 2))[batch]]
    y = np.sin(2 * X[:, 0]) + X[:, 1] / 2 + rng.normal(0, 0.3, count)[batch]
    return X, y + rng.normal(0, 0.03, len(batch)), batch


def inside(model, X, y, **keywords):
    """Whether each target lies within its interval."""
    low, high = model.interval(X, **keywords)
    return (low <= y) & (y <= high)


def quietly(fit, *arguments, **keywords):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ wild value")
        return fit(*arguments, **keywords)


def with_every_encoding(**keywords):
    """A model and its frame. Output 0 is a logarithm, and output 1 has a floor."""
    rng, (frame, y) = np.random.default_rng(1), valves(240)
    decades = rng.uniform(-2, 2, 240)
    frame["leak"] = 10**decades
    frame["damp"] = np.where(rng.random(240) < 0.2, np.nan, rng.random(240))
    frame["side"] = rng.choice(["left", "réar", None], 240)
    frame["serial"] = [f"V-{k}" for k in range(240)]
    frame.loc[[3, 50], "lift"] = -9999
    rate = np.exp(y + 2 * decades + rng.normal(0, 0.05, 240))
    wear = np.maximum(y + 0.5, 0) ** 3
    model = quietly(mq.fit, frame, np.c_[rate, wear], **{**QUICK, "members": 2, **keywords})
    return model, frame
