"""With few rows, fit must neither overfit nor take reproducing them for accuracy."""

import numpy as np
import pytest

import marquardt as mq


def noisy(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    return X, np.sin(2 * X[:, 0]) + 0.3 * X[:, 1:].sum(axis=1) ** 2 + rng.normal(0, 0.1, rows)


NEW, TRUTH = noisy(500, 100)


def overfitted(X, y, seed):
    net = mq.Network([3, 10, 1], seed=seed, init="nguyen_widrow")
    mq.train(net, X, y, mq.LMBP(), epochs=200)
    return mq.Model.from_network(net)


@pytest.mark.parametrize("given", ["start", "hidden"])
def test_intervals_cover_new_rows(given):
    for seed in range(8):
        X, y = noisy(18, seed)
        keywords = {"start": overfitted(X, y, seed)} if given == "start" else {"hidden": 10}
        low, high = mq.fit(X, y, **keywords).interval(NEW)
        assert np.mean((low < TRUTH) & (high > TRUTH)) > 0.8
        assert np.median(high - low) < 4 * TRUTH.std()


def test_a_start_that_has_fitted_the_noise_recovers():
    ratios = []
    for seed in range(8):
        X, y = noisy(40, seed)
        start = overfitted(X, y, seed)
        before, after = (m.predict(NEW).ravel() - TRUTH for m in (start, mq.fit(X, y, start=start)))
        ratios.append(after.std() / before.std())
    assert np.median(ratios) < 0.6


def test_a_few_rows_of_a_plane_are_fitted_about_as_well_as_by_linear_regression():
    errors = []
    for seed in range(8):
        X = noisy(10, seed)[0]
        y = 2 * X.sum(axis=1) + np.random.default_rng(seed).normal(0, 0.05, 10)
        models = mq.fit(X, y), mq.fit(X, y, hidden=())
        errors.append([np.std(model.predict(NEW) - 2 * NEW.sum(axis=1)) for model in models])
    chosen, linear = np.mean(errors, axis=0)
    assert chosen < 1.5 * linear


def test_a_few_points_of_a_curve_are_not_taken_for_a_line():
    x, grid = np.linspace(-1, 1, 7), np.linspace(-1, 1, 50)
    assert np.std(mq.fit(x, np.exp(x)).predict(grid) - np.exp(grid)) < 0.02
