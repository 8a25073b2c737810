"""Data for the benchmarks: public sets where they are at hand, or stand-ins of the same shapes.

The sets are read from the folder `MARQUARDT_DATA`, or `../shared/data` beside the checkout: CSV
files with a header and the inputs first.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import marquardt as mq

FOLDER = Path(os.environ.get("MARQUARDT_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Rows, inputs, targets.
SHAPES = {
    "hagan_smart_sensor": (67, 2, 1),
    "yacht": (308, 6, 1),
    "energy": (768, 8, 2),
    "concrete": (1030, 8, 1),
    "wine_red": (1599, 11, 1),
    "sarcos": (4449, 21, 7),
    "kin8nm": (8192, 8, 1),
    "power_plant": (9568, 4, 1),
    "naval": (11934, 16, 2),
    "protein": (45730, 9, 1),
    "pendigits": (10992, 16, 1),
    "letter": (20000, 16, 1),
    "two_spirals": (194, 2, 1),
    "silverbox": (131072, 1, 1),
}
CLASSES = {"pendigits": 10, "letter": 26, "two_spirals": 2}

# The names of the sets that were replaced by stand-ins.
generated = set()


def smooth(rows, inputs, outputs, noise=0.0, seed=0):
    """Sums of sines along random directions, of about unit variance, plus Gaussian noise."""
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(inputs, 6)) / np.sqrt(inputs)
    phases, mixture = rng.uniform(0, 2 * np.pi, 6), rng.normal(size=(6, outputs)) / np.sqrt(3)
    P = rng.uniform(-np.sqrt(3), np.sqrt(3), (rows, inputs))
    T = np.sin(P @ directions + phases) @ mixture
    return P, T + noise * rng.normal(size=T.shape)


@cache
def load(name):
    """Inputs and targets, both 2-D and in their own units."""
    rows, inputs, outputs = SHAPES[name]
    path = FOLDER / f"{name}.csv"
    if path.exists():
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        return table[:, :inputs].copy(), table[:, inputs:].copy()
    generated.add(name)
    if name in CLASSES:
        P, scores = smooth(rows, inputs, CLASSES[name], noise=0.02)
        return P, scores.argmax(axis=1)[:, None].astype(float)
    return smooth(rows, inputs, outputs, noise=0.05)


def splits(name):
    """The 20 published splits, as (training rows, test rows); or random ones of the same sizes."""
    rows = np.arange(SHAPES[name][0])
    path = FOLDER / "splits" / f"{name}.txt"
    if path.exists():
        tests = np.loadtxt(path, dtype=int)
    else:
        generated.add(name)
        rng = np.random.default_rng(0)
        tests = [rng.permutation(rows)[: round(len(rows) / 10)] for _ in range(20)]
    return [(np.setdiff1d(rows, test), test) for test in tests]


def standardized(*tables):
    """Each table with columns of mean 0 and, unless they are constant, variance 1."""
    return [(A - A.mean(axis=0)) / np.where(np.ptp(A, axis=0), A.std(axis=0), 1) for A in tables]


PUBLISHED = "yacht", "energy", "concrete", "wine_red", "power_plant", "kin8nm", "naval"
FOLDED = "servo", "machine", "pendulum", "sml", "parkinsons", "pol", "pumadyn32nm", "elevators"
OTHERS = "hagan_smart_sensor", "sarcos", "protein"
REAL = PUBLISHED + FOLDED + OTHERS


def parts(name, small=5, large=1):
    """(X, y, X to test, y to test) for `small` splits, or `large` from 2,000 rows on."""
    if name in FOLDED:
        path = FOLDER / "tables" / f"{name}.csv.gz"
        if not path.exists():
            pytest.skip(f"{path} is not at hand")
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        X, y, folds = table[:, :-2], table[:, -2], table[:, -1]
        pairs = [(folds != k, folds == k) for k in np.unique(folds[folds >= 0])]
    else:
        X, y = load(name)[0], load(name)[1][:, 0]
        tenth = np.random.default_rng(0).permutation(len(y)) % 10
        pairs = splits(name) if name in PUBLISHED else [(tenth != k, tenth == k) for k in range(10)]
    return [(X[a], y[a], X[b], y[b]) for a, b in pairs[: small if len(y) < 2000 else large]]


@cache
def clean_fits(name):
    """The default model of each of `parts`, which several benchmarks share."""
    return [(mq.fit(*part[:2]), *part) for part in parts(name)]


def rmse(predicted, observed):
    return float(np.sqrt(np.mean((np.asarray(predicted) - np.asarray(observed)) ** 2)))
