"""Columns over several decades, and the core's logarithm."""

import numpy as np
import pytest
from raw_data import rmse

import marquardt as mq
from marquardt._data.columns import Columns
from marquardt._data.encoding import Encoding

RNG = np.random.default_rng(0)
L, NOISE = RNG.uniform(-3, 2, (1200, 2)), RNG.normal(0, 0.02, 200)


def logarithm(x, knee):
    return Columns.unscaled((Encoding(knee=knee),), None, False).encode(x[:, None])[:, 0]


@pytest.mark.usefixtures("instruction_set")
def test_the_kernel_matches_numpy():
    edges = np.outer([0.5, np.sqrt(0.5), 1, np.sqrt(2), 2], 1 + 2.0**-52 * np.arange(-4, 5))
    x = np.concatenate([np.geomspace(1e-300, 1e308, 5001), np.linspace(0.5, 2, 999), edges.ravel()])
    np.testing.assert_allclose(logarithm(x, 1e-300), np.log(x), rtol=1e-15, atol=0)


@pytest.mark.usefixtures("instruction_set")
def test_below_the_knee_it_is_the_tangent():
    found = logarithm(np.array([2, 1, 0, -6, np.nan, np.inf, -np.inf]), 2.0)
    np.testing.assert_allclose(found, np.log(2) + np.array([0, -0.5, -1, -4, *[np.nan] * 3]))


def test_an_input_over_decades_is_as_good_as_by_hand():
    X, truth = np.c_[10 ** L[:, 0], L[:, 1]], np.cos(L[:, 0]) + 0.2 * L[:, 1]
    model, by_hand = (mq.fit(inputs[:200], truth[:200] + NOISE) for inputs in (X, L))
    assert model.inputs.are_logarithms.tolist() == [True, False]
    error = rmse(model.predict(X[200:]), truth[200:])
    assert error < 1.2 * rmse(by_hand.predict(L[200:]), truth[200:])


def test_a_target_over_decades_is_as_good_as_by_hand_and_positive():
    exponent = 2 * L[:, 0] + np.sin(L[:, 1])
    model, by_hand = (mq.fit(L[:200], f(exponent[:200] + NOISE)) for f in (np.exp, np.array))
    error = rmse(np.log(model.predict(L[200:])), exponent[200:])
    assert error < 1.2 * rmse(by_hand.predict(L[200:]), exponent[200:])
    assert model.interval(2 * L, 0.999)[0].min() > 0


def test_a_skewed_input_that_acts_linearly_stays_as_it_is():
    x = 10 ** L[:200, 0]
    assert not mq.fit(x, 0.1 * x - 5 + NOISE).inputs.are_logarithms.any()


def test_a_classifier_takes_logarithms_too():
    X, labels = 10**L, L[:, 0] > L[:, 1]
    model = mq.fit_classifier(X[:200], labels[:200], hidden=4)
    assert np.mean(model.predict(X[200:]) == labels[200:]) > 0.96


def test_far_beyond_the_rows_a_logged_target_grows_linearly():
    x = np.linspace(0, 1, 60)
    model = mq.fit(x, np.exp(10 * x))
    assert model.predict([1.05])[0] == pytest.approx(np.exp(10.5), rel=0.01)
    assert 2 * np.exp(10) < model.predict([3.0])[0] < 50 * np.exp(10)
    slope = (model.predict([1.5 + 1e-6]) - model.predict([1.5 - 1e-6])) / 2e-6
    assert model.derivative([1.5])[0] == pytest.approx(slope, rel=1e-5)
