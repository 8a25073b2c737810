"""`BayesianLM` against the closed forms of the evidence, and where the evidence is hard to find."""

import pickle

import numpy as np
import pytest

import marquardt as mq


def rms(values):
    return np.sqrt(np.mean(np.square(values), axis=0))


def linear_problem(rows, inputs):
    rng = np.random.default_rng(0)
    P = rng.normal(size=(rows, inputs)) / np.arange(1, inputs + 1)
    return P, P @ rng.normal(size=inputs) + 0.3 * rng.normal(size=rows)


def log_evidence(P, t, penalty):
    """That of Bayesian linear regression, at the best noise level for this α/β."""
    A = np.column_stack([P, np.ones(len(P))])
    covariance = np.eye(len(P)) + A @ A.T / penalty
    variance = t @ np.linalg.solve(covariance, t) / len(P)
    return -(len(P) * (1 + np.log(2 * np.pi * variance)) + np.linalg.slogdet(covariance)[1]) / 2


@pytest.mark.parametrize("period", [1, 4])
@pytest.mark.parametrize(("rows", "inputs"), [(80, 12), (40, 90)])
def test_a_linear_network_ends_at_the_maximum_of_the_evidence(rows, inputs, period):
    P, t = linear_problem(rows, inputs)
    net = mq.Network([inputs, 1], seed=0)
    run = mq.train(net, P, t, mq.BayesianLM(tol=0, approximate=False, period=period))
    penalty = run.history["penalty"][-1]
    candidates = np.geomspace(1e-3, 1e2, 400)
    best = candidates[np.argmax([log_evidence(P, t, value) for value in candidates])]
    assert penalty == pytest.approx(best, rel=0.03)
    assert run.history["log_evidence"][-1] == pytest.approx(log_evidence(P, t, penalty), abs=1e-3)
    eigenvalues = np.linalg.eigvalsh(net.normal_equations(P, t)[0])
    gamma = np.sum(eigenvalues / (eigenvalues + penalty))
    assert run.history["effective_parameters"][-1] == pytest.approx(gamma, rel=1e-2)


def test_the_history_starts_with_estimates_for_the_first_weights():
    P, t = linear_problem(30, 3)
    net = mq.Network([3, 4, 1], seed=0)
    eigenvalues = np.linalg.eigvalsh(net.normal_equations(P, t)[0])
    history = mq.train(net, P, t, mq.BayesianLM(penalty=2.0), epochs=5).history
    assert all(np.isfinite(column).all() for column in history.values())
    gamma = np.sum(eigenvalues / (eigenvalues + 2))
    assert history["effective_parameters"][0] == pytest.approx(gamma)


@pytest.mark.parametrize("seed", range(5))
def test_far_more_weights_than_errors_do_not_fit_the_noise(seed):
    p, grid = np.linspace(-1, 1, 30), np.linspace(-1, 1, 200)
    t = np.sin(3 * p) + 0.1 * np.random.default_rng(seed).normal(size=30)
    net = mq.Network([1, 60, 1], seed=seed)
    run = mq.train(net, p, t, mq.BayesianLM())
    assert 3 < run.history["effective_parameters"][-1] < 12
    assert rms(net(grid) - np.sin(3 * grid)) < 0.08


@pytest.mark.parametrize("units", [8, 40])
def test_noise_free_data_is_fitted_to_high_precision(units):
    p, grid = np.linspace(-1, 1, 60), np.linspace(-1, 1, 201)
    net = mq.Network([1, units, 1], seed=0)
    mq.train(net, p, np.sin(3 * p), mq.BayesianLM(), epochs=500)
    assert rms(net(grid) - np.sin(3 * grid)) < 1e-5


@pytest.mark.parametrize("value", [0.0, 2.0])
def test_an_exact_fit_ends_with_finite_weights(value):
    p = np.linspace(-1, 1, 20)
    net = mq.Network([1, 1], seed=0)
    run = mq.train(net, p, value * p, mq.BayesianLM())
    assert run.stop in ("no_progress", "gradient")
    np.testing.assert_allclose(net.x, [value, 0], atol=1e-12)


def test_a_noisy_output_does_not_spoil_a_precise_one():
    rng = np.random.default_rng(0)
    p, grid = rng.uniform(-1, 1, 200), np.linspace(-0.9, 0.9, 100)

    def truth(p):
        return np.column_stack([np.sin(3 * p), p**2])

    net = mq.Network([1, 10, 2], seed=0)
    mq.train(net, p, truth(p) + [1e-4, 0.3] * rng.normal(size=(200, 2)), mq.BayesianLM())
    precise, noisy = rms(net(grid) - truth(grid))
    assert precise < 1e-4
    assert noisy < 0.08


def test_an_easy_output_gains_no_weight_while_the_errors_still_fall_fast():
    P = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    T = np.column_stack([np.sin(3 * P[:, 0]) * P[:, 1], P[:, 0]])
    first, later = (
        mq.train(mq.Network([2, 10, 2], seed=0), P, T, mq.BayesianLM(), epochs=epochs)
        for epochs in (0, 10)
    )
    assert later.F[-1] < first.F[-1] / 100
    np.testing.assert_array_equal(
        *(run.checkpoint.state["output_weights"] for run in (first, later))
    )


def test_no_output_gains_weight_by_having_its_noise_fitted():
    errors = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        P = rng.uniform(-1, 1, (350, 3))
        T = np.column_stack([np.sin(2 * P[:, 0]) + P[:, 1], P[:, 0] * P[:, 1], np.cos(P.sum(1))])
        net = mq.Network([3, 20, 3], seed=seed)
        mq.train(net, P[:50], T[:50] + [0.01, 0.1, 0.3] * rng.normal(size=(50, 3)), mq.BayesianLM())
        errors.append(rms(net(P[50:]) - T[50:]))
    assert (np.mean(errors, axis=0) < [0.05, 0.15, 0.25]).all()


@pytest.mark.parametrize("period", [1, 3])
def test_resuming_epoch_by_epoch_gives_the_same_bits(period):
    P, t = linear_problem(50, 3)
    T, method = np.column_stack([t, np.sin(t)]), mq.BayesianLM(period=period)
    whole, pieces = (mq.Network([3, 4, 2], seed=0) for _ in range(2))
    expected, run = mq.train(whole, P, T, method, epochs=12), None
    for _ in range(12):
        run = pickle.loads(pickle.dumps(mq.train(pieces, P, T, method, epochs=1, resume=run)))
    assert whole == pieces
    np.testing.assert_array_equal(run.history["log_evidence"], expected.history["log_evidence"])
