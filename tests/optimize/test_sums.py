"""The loop and the methods on problems written in Python."""

import numpy as np
import pytest
from cases import smooth_data
from numpy.testing import assert_allclose

import marquardt as mq
from marquardt import reference

START = [-1.2, 1.0]


class Rosenbrock(mq.Sums):
    """v = (10(x₂ − x₁²), 1 − x₁)"""

    count = 2

    def v(self, x):
        return np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]])

    def J(self, x):
        return np.array([[-20 * x[0], 10], [-1, 0]])

    def value(self, x):
        return self.v(x) @ self.v(x)

    def normal_equations(self, x):
        return self.J(x).T @ self.J(x), self.J(x).T @ self.v(x)


class CurvedRosenbrock(Rosenbrock):
    def second_order(self, x, dx):
        return self.J(x).T @ [-10 * dx[0] ** 2, 0]


class NetworkSums(mq.Sums):
    def __init__(self, net, P, T):
        self.net, self.P, self.T = net, P, T

    def value(self, x):
        return reference.error(reference.with_parameters(self.net, x), self.P, self.T)

    def normal_equations(self, x):
        return reference.normal_equations(reference.with_parameters(self.net, x), self.P, self.T)


@pytest.mark.parametrize("method", [mq.LMBP(), mq.GeodesicLM(), None])
@pytest.mark.parametrize("sums", [Rosenbrock(), CurvedRosenbrock()])
def test_rosenbrock(method, sums):
    x0 = np.array(START)
    run = mq.minimize(sums, x0, method)
    assert_allclose(run.x, [1, 1], rtol=1e-12)
    assert run.F[0] == pytest.approx(24.2)
    assert run.epochs < 50
    assert x0.tolist() == START


def test_acceleration_follows_the_valley_in_fewer_epochs():
    plain, curved = (
        mq.minimize(f(), START, mse_goal=1e-20) for f in (Rosenbrock, CurvedRosenbrock)
    )
    assert plain.stop == curved.stop == "goal"
    assert curved.epochs < plain.epochs


@pytest.mark.parametrize("method", [mq.LMBP(), mq.GeodesicLM(accelerate=False, approximate=False)])
def test_sums_in_python_train_a_network_as_the_core_does(method):
    net, (P, T) = mq.Network([2, 4, 2], seed=0), smooth_data(40, outputs=2)
    in_python = mq.minimize(NetworkSums(net, P, T), net.x, method, epochs=6)
    assert_allclose(in_python.F, mq.train(net, P, T, method, epochs=6).F, rtol=1e-8)


def test_resume():
    first = mq.minimize(Rosenbrock(), START, epochs=3)
    both = mq.minimize(Rosenbrock(), first.x, resume=first)
    assert np.array_equal(both.F, mq.minimize(Rosenbrock(), START, epochs=6).F)


@pytest.mark.parametrize("method", [mq.LMBP(), mq.GeodesicLM()])
@pytest.mark.parametrize("outside", [np.nan, np.inf])
def test_a_step_to_where_F_is_undefined_is_rejected(method, outside):
    class Logarithm(mq.Sums):
        def value(self, x):
            return np.log(x[0]) ** 2 if x[0] > 0 else outside

        def normal_equations(self, x):
            return [[x[0] ** -2]], [np.log(x[0]) / x[0]]

    assert_allclose(mq.minimize(Logarithm(), [5.0], method).x, [1])


@pytest.mark.parametrize("method", [mq.LMBP(), mq.GeodesicLM()])
def test_a_matrix_of_nan_ends_the_run(method):
    sums = Rosenbrock()
    sums.normal_equations = lambda x: (np.full((2, 2), np.nan), np.ones(2))
    with pytest.warns(RuntimeWarning, match="derivatives are not finite"):
        run = mq.minimize(sums, START, method)
    assert (run.stop, run.x.tolist()) == ("diverged", START)


def test_arrays_handed_to_python_stay_valid():
    class Keeper(Rosenbrock):
        def value(self, x):
            kept.append((x, x.copy()))
            return super().value(x)

    kept = []
    mq.minimize(Keeper(), START, epochs=5)
    assert len(kept) > 5
    assert all(np.array_equal(*pair) for pair in kept)


@pytest.mark.parametrize(
    ("name", "function", "error", "message"),
    [
        ("value", lambda x: 1 // 0, ZeroDivisionError, "zero"),
        ("value", lambda x: x, ValueError, r"value must have shape \(\), got \(2,\)"),
        ("value", lambda x: None, TypeError, "value must hold real numbers, got None"),
        ("value", lambda x: np.nan, ValueError, "not finite at the starting"),
        ("normal_equations", lambda x: (np.eye(3), x), ValueError, r"\(2, 2\), got \(3, 3\)"),
        ("normal_equations", lambda x: (np.eye(2), [1]), ValueError, r"\(2,\), got \(1,\)"),
        ("second_order", lambda x, dx: [1], ValueError, "second_order must have shape"),
    ],
)
def test_faults_in_the_users_functions_surface(name, function, error, message):
    sums = Rosenbrock()
    setattr(sums, name, function)
    with pytest.raises(error, match=message):
        mq.minimize(sums, START)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"sums": Rosenbrock}, TypeError, "an instance"),
        ({"x0": [START]}, ValueError, r"a vector, got shape \(1, 2\)"),
        ({"x0": [0, np.nan]}, ValueError, "x0 has NaN"),
        ({"sample_weight": [1, 1]}, ValueError, "cannot take sample_weight"),
        ({"validation": 0.2}, ValueError, "cannot take validation"),
        ({"noise": 0.1}, ValueError, "cannot take noise"),
        ({"loss": "cross_entropy"}, ValueError, "cannot take loss"),
        ({"method": mq.SDBP(batch_size=1)}, ValueError, "cannot take batch_size"),
        ({"sums": NetworkSums(None, None, None), "mse_goal": 1}, ValueError, "set sums.count"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        mq.minimize(**{"sums": Rosenbrock(), "x0": START} | arguments)


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (-1, ValueError), ("2", TypeError)])
def test_a_bad_count(count, error):
    sums = Rosenbrock()
    sums.count = count
    with pytest.raises(error, match=r"sums\.count must be"):
        mq.minimize(sums, START)
