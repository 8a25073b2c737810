"""`GeodesicLM` and `BayesianLM` against their plain versions, step for step."""

import itertools

import numpy as np
import pytest
from cases import assert_close, make_case, random_case, smooth_data

import marquardt as mq
from marquardt import reference

EPOCHS = 12
TOLERANCE = 1e-7  # each epoch amplifies the rounding of those before it


def regression(sizes, rows, f=None, gaps=False):
    """Smooth targets, each with ten times the noise of the one before."""
    rng = np.random.default_rng(1)
    P, T = smooth_data(rows, sizes[0], sizes[-1])
    T = T + 0.01 * 10.0 ** np.arange(sizes[-1]) * rng.normal(size=T.shape)
    if gaps:
        T[::3, 0] = np.nan
    return reference.Problem(mq.Network(sizes, f, seed=0), P, T)


def classification(sizes, rows, last):
    P, scores = smooth_data(rows, sizes[0], sizes[-1])
    T = scores == scores.max(axis=1, keepdims=True) if last == "softmax" else scores > 0.5
    net = mq.Network(sizes, ["tansig", last], seed=0)
    return reference.Problem(net, P, T.astype(float), loss="cross_entropy")


PROBLEMS = {
    "one output": regression([2, 4, 1], 60),
    "three outputs": regression([2, 4, 3], 60),
    "gaps": regression([2, 4, 2], 60, gaps=True),
    "deep": regression([2, 3, 3, 2], 60, ["logsig", "tansig", "tansig"]),
    "wide, one output": regression([3, 8, 1], 25),
    "wide, two outputs": regression([3, 9, 2], 22),
    "logistic": classification([2, 3, 2], 60, "logsig"),
    "softmax": classification([2, 3, 3], 60, "softmax"),
    "wide softmax": classification([3, 9, 3], 20, "softmax"),
}
each_problem = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
with_and_without_acceleration = pytest.mark.parametrize("accelerate", [True, False])


def compare(problem, method, steps, epochs=EPOCHS):
    """Holds each epoch of the core to the next of `steps`, and returns those by field."""
    net, P, T, penalty, loss = problem
    keywords = {"penalty": penalty} if penalty else {}
    run = mq.train(net.copy(), P, T, method, epochs=epochs, loss=loss, record_path=True, **keywords)
    plain = list(itertools.islice(steps, epochs))
    expected = dict(zip(plain[0]._fields, map(np.array, zip(*plain, strict=True)), strict=True))
    assert_close(run.path[1], expected["x"][0], 1e-9)
    assert_close(run.path[1:], expected["x"], TOLERANCE)
    assert run.history["rejected"][1:].tolist() == expected["rejected"].tolist()
    for name in expected.keys() - {"x", "rejected", "output_weights"}:
        np.testing.assert_allclose(run.history[name][1:], expected[name], TOLERANCE, err_msg=name)
    return expected


def compare_geodesic(problem, epochs=EPOCHS, **settings):
    steps = reference.geodesic_lm(problem, problem.net.x, **settings)
    return compare(problem, mq.GeodesicLM(approximate=False, **settings), steps, epochs)


def compare_bayesian(problem, epochs=EPOCHS, **settings):
    steps = reference.bayesian_lm(problem, problem.net.x, **settings)
    return compare(problem, mq.BayesianLM(approximate=False, tol=0, **settings), steps, epochs)


@each_problem
@with_and_without_acceleration
@pytest.mark.parametrize("penalty", [0.0, 0.01])
def test_geodesic(problem, accelerate, penalty):
    compare_geodesic(problem._replace(penalty=penalty), accelerate=accelerate)


@each_problem
@with_and_without_acceleration
def test_bayesian(problem, accelerate):
    compare_bayesian(problem, accelerate=accelerate)


@each_problem
@with_and_without_acceleration
def test_geodesic_through_rejected_steps(problem, accelerate):
    expected = compare_geodesic(problem._replace(penalty=1e-4), mu=1e-5, accelerate=accelerate)
    assert expected["rejected"].max() >= 2


@each_problem
@with_and_without_acceleration
def test_bayesian_through_rejected_steps(problem, accelerate):
    expected = compare_bayesian(problem, mu=1e-5, penalty=1e-4, accelerate=accelerate)
    assert expected["rejected"].max() >= 2


def test_a_mu_too_large_to_move_starts_again_from_the_least():
    problem = PROBLEMS["one output"]._replace(penalty=1e-3)
    expected = compare_geodesic(problem, epochs=3, mu=1e30)
    assert expected["rejected"][0] > 10
    assert expected["mu"][0] < 1e3


@pytest.mark.parametrize("name", ["three outputs", "gaps", "wide, two outputs"])
def test_outputs_are_weighed_again_once_progress_slows(name):
    weights = compare_bayesian(PROBLEMS[name], epochs=30)["output_weights"]
    assert np.array_equal(weights[1], weights[0])
    assert weights[-1, 0] > 2 * weights[0, 0]  # the output with the least noise


@pytest.mark.parametrize("name", ["one output", "three outputs"])
def test_a_steady_penalty_waits_for_its_period(name):
    penalties = compare_bayesian(PROBLEMS[name], epochs=20, period=3)["penalty"]
    updated = np.diff(penalties) != 0
    assert updated[0]
    assert not updated.all()


def test_bayesian_refuses_a_second_penalty():
    problem = PROBLEMS["one output"]._replace(penalty=0.5)
    with pytest.raises(ValueError, match=r"has 0\.5"):
        next(reference.bayesian_lm(problem, problem.net.x))


def test_the_evidence_of_a_linear_network_is_the_density_of_its_targets():
    """With x ~ N(0, σ²I/λ), the targets are N(0, σ²(I + JJᵀ/λ))."""
    net, P, T, _ = make_case([3, 1], 20)
    J, t, penalty = reference.jacobian(net, P), T.ravel(), 0.7
    best = -np.linalg.solve(J.T @ J + penalty * np.eye(4), J.T @ t)
    epoch = next(reference.bayesian_lm(reference.Problem(net, P, T), best, penalty=penalty))
    shape = np.eye(20) + J @ J.T / penalty
    variance = t @ np.linalg.solve(shape, t) / 20
    assert_close(epoch.log_evidence, -(20 + np.linalg.slogdet(2 * np.pi * variance * shape)[1]) / 2)


@pytest.mark.parametrize("seed", [seed for seed in range(24) if seed % 6 < 4])  # squared errors
def test_second_order_against_differences_of_J(seed):
    net, P, T, keywords = case = random_case(seed, widths=[2, 3, 4], rows=[2, 7])
    dx, h = np.random.default_rng(seed).normal(size=len(net.x)), 1e-6
    ahead, behind = (
        reference.jacobian(reference.with_parameters(net, net.x + t * dx), P) for t in (h, -h)
    )
    v2 = ((ahead - behind) @ dx / (2 * h)).reshape(T.shape)
    # JᵀΛv″ is the JᵀΛv of targets whose errors are v″.
    targets = np.where(np.isnan(T), np.nan, reference.predict(net, P) + v2)
    expected = reference.normal_equations(net, P, targets, **keywords)[1]
    actual = reference.second_order(net, P, T, dx, **keywords)
    np.testing.assert_allclose(actual, expected, 1e-6, 1e-7, err_msg=repr(case))
