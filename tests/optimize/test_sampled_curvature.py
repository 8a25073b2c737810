"""On long data the default methods take JᵀJ from a sample, and must still end at the minimum."""

import numpy as np
import pytest

import marquardt as mq

RNG = np.random.default_rng(0)
P = RNG.normal(size=(6000, 3))
T = np.column_stack([np.sin(P[:, 0]) * P[:, 1], 30 * P[:, 2] ** 2]) + RNG.normal(0, 0.1, (6000, 2))


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(
    ("method", "keywords"),
    [
        (mq.GeodesicLM(), {}),
        (mq.GeodesicLM(), {"noise": 0.1}),
        (mq.GeodesicLM(), {"penalty": 0.5, "bound": 1.0}),
        (mq.BayesianLM(), {}),
    ],
    ids=["plain", "noise", "restrained", "Bayesian"],
)
def test_gradients_kept_between_epochs_change_no_bit(method, keywords, outputs):
    net, other = mq.Network([3, 6, outputs], seed=0), mq.Network([3, 6, outputs], seed=0)
    whole = mq.train(net, P, T[:, :outputs], method, epochs=8, **keywords)
    assert whole.history["sample"][4] < 1
    run = None
    for _ in range(8):
        run = mq.train(other, P, T[:, :outputs], method, epochs=1, resume=run, **keywords)
    np.testing.assert_array_equal(run.F, whole.F)
    np.testing.assert_array_equal(other.x, net.x)


def one_row_has_an_input(X, w):
    X[:, 2] = np.arange(len(X)) == 77


def outliers_hold_the_curvature(X, w):
    X[:3] *= 1e4


def few_rows_have_weight(X, w):
    w[20:] = 0


@pytest.mark.parametrize(
    "spoil", [one_row_has_an_input, outliers_hold_the_curvature, few_rows_have_weight]
)
def test_rows_that_a_sample_misses_still_count(spoil):
    X, w = P.copy(), np.ones(len(P))
    spoil(X, w)
    A = np.column_stack([X, np.ones(len(X))]) * w[:, None]
    least = np.linalg.lstsq(A, T[:, 0] * w, rcond=None)[1][0]
    run = mq.train(mq.Network([3, 1], seed=0), X, T[:, 0], sample_weight=w, epochs=100)
    assert run.history["sample"][0] < 0.1
    assert run.F[-1] == pytest.approx(least, rel=1e-12)
