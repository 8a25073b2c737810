"""Intervals cover what they claim to, whatever the weights, the noise and the rows."""

import numpy as np
import pytest
from raw_data import curve, inside, readings

import marquardt as mq

pytestmark = pytest.mark.unsanitized

X, NEW = readings(600)[0], readings(2000, seed=1)[0]


def observed(inputs, deviation, seed):
    return curve(inputs) + deviation * np.random.default_rng(seed).normal(size=len(inputs))


@pytest.mark.parametrize(("factor", "tolerance"), [(2.0**40, 0), (1e-7, 2e-3)])
def test_the_scale_of_the_weights_means_nothing(factor, tolerance):
    weights = np.random.default_rng(0).uniform(0.2, 5, 80)
    y = observed(X[:80], 0.05 / np.sqrt(weights), 2)
    first, second = (mq.fit(X[:80], y, sample_weight=c * weights) for c in (1, factor))
    for found, expected in [
        (second.predict(NEW), first.predict(NEW)),
        (second.interval(NEW), first.interval(NEW)),
        (second.interval(NEW, sample_weight=3 * factor), first.interval(NEW, sample_weight=3)),
    ]:
        assert np.abs(np.subtract(found, expected)).mean() <= tolerance


def test_weights_are_the_precision_of_each_value():
    rng = np.random.default_rng(2)
    sigma = rng.choice([0.05, 0.4], (300, 2))
    Y = np.c_[curve(X[:300]), X[:300, 0]] + rng.normal(0, sigma)
    model, new_sigma = mq.fit(X[:300], Y, sample_weight=sigma**-2), np.tile([0.4, 0.05], (2000, 1))
    new_y = np.c_[curve(NEW), NEW[:, 0]] + rng.normal(0, new_sigma)
    found = model.evaluate(NEW, new_y, sample_weight=new_sigma**-2)
    assert found.coverage == pytest.approx([0.95, 0.95], abs=0.04)
    deviations = np.median(model.std(NEW, sample_weight=new_sigma**-2), axis=0)
    assert deviations == pytest.approx([0.4, 0.05], rel=0.2)


def test_one_weight_stands_for_every_row():
    model, y = mq.fit(X[:60], observed(X[:60], 0.1, 2), hidden=3), observed(NEW, 0.1, 3)
    one, each, none = (model.evaluate(NEW, y, sample_weight=w) for w in (9, np.full(2000, 9), None))
    assert one.coverage == each.coverage < none.coverage


@pytest.mark.parametrize(
    "deviation",
    [lambda x: 0.02 + 0.15 * (x[:, 1] + 1), lambda x: 0.08 * (curve(x) + 1.2)],
    ids=["with an input", "with the signal"],
)
def test_noise_that_varies_is_covered_in_every_region(deviation):
    model = mq.fit(X, observed(X, deviation(X), 2))
    covered = inside(model, NEW, observed(NEW, deviation(NEW), 3))
    for fifth in np.array_split(np.argsort(deviation(NEW)), 5):
        assert 0.89 < covered[fifth].mean() < 0.99


def test_noise_that_is_zero_over_most_of_the_range():
    model = mq.fit(X, observed(X, 0.3 * (X[:, 0] > 0.5), 2))
    covered = inside(model, NEW, observed(NEW, 0.3 * (NEW[:, 0] > 0.5), 3))
    quiet, loud = NEW[:, 0] < 0.2, NEW[:, 0] > 0.5
    assert min(covered[quiet].mean(), covered[loud].mean()) > 0.88
    assert np.median(model.std(NEW[quiet])) < 0.05


def test_skewed_noise_gives_skewed_intervals():
    rng = np.random.default_rng(2)
    y, new_y = (curve(own) + rng.gamma(2, 0.1, len(own)) for own in (X, NEW))
    model = mq.fit(X, y)
    (low, high), middle = model.interval(NEW, 0.9), model.predict(NEW)
    assert np.median((high - middle) / (middle - low)) > 1.3
    assert 0.01 < np.mean(new_y < low) < 0.08  # a symmetric interval leaves almost none below
    assert np.mean(new_y > high) == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize("rows", [3, 5, 10, 20])
def test_a_few_rows_with_several_inputs(rows):
    shares = []
    for rng in map(np.random.default_rng, range(10)):
        inputs = rng.uniform(-1, 1, (rows + 200, 4))
        truth = inputs[:, 0] + np.sin(2 * inputs[:, 1]) + inputs[:, 2] * inputs[:, 3] / 2
        y = truth + rng.normal(0, 0.1, len(truth))
        model, new = mq.fit(inputs[:rows], y[:rows]), inputs[rows:]
        shares.append([inside(model, new, y[rows:]), inside(model, new, truth[rows:], noise=False)])
    of_observations, of_means = np.mean(shares, axis=(0, 2))
    assert of_observations > 0.9
    assert of_means > 0.85


@pytest.mark.parametrize("hidden", [None, 30])
def test_networks_trained_by_lbfgs(hidden):
    model = mq.fit(X[:300], observed(X[:300], 0.15, 2), method=mq.LBFGS(), hidden=hidden)
    assert 0.9 < inside(model, NEW, observed(NEW, 0.15, 3)).mean() < 0.99
    assert inside(model, NEW, curve(NEW), noise=False).mean() > 0.85


def test_a_fit_that_ran_out_of_time_knows_that_it_is_poor():
    model = mq.fit(X, observed(X, 0.02, 2), time_limit=0)
    assert inside(model, NEW, observed(NEW, 0.02, 3)).mean() > 0.88
