"""Every number that chapters 11 and 12 of the notes and the slides work out.

Printed figures are held to their last digit, and exact ones to 1e-9.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import marquardt as mq

GRID = np.linspace(-2, 2, 41)


def exact(actual, expected):
    assert_allclose(np.ravel(actual), np.ravel(expected), rtol=0, atol=1e-9)


def printed(actual, expected, digit=1e-3):
    assert_allclose(np.ravel(actual), np.ravel(expected), rtol=0, atol=digit / 2)


def one_two_one(x, last="purelin"):
    net = mq.Network([1, 2, 1], ["logsig", last])
    net.x = x
    return net


def test_xor():
    net = mq.Network.from_weights([[[2, 2], [-1, -1]], [[1, 1]]], [[-1, 1.5], [-1.5]], "hardlim")
    a = net.forward([[0, 0], [0, 1], [1, 0], [1, 1]]).a
    assert a[1].T.tolist() == [[0, 1, 1, 1], [1, 1, 1, 0]]
    assert a[2].ravel().tolist() == [0, 1, 1, 0]
    assert net([0.5, 0]) == 1  # on the first boundary


def test_the_steps_of_the_nominal_response_are_at_plus_and_minus_one():
    net = one_two_one([10, 10, -10, 10, 1, 1, 0])
    assert net.forward([1, -1]).n[1].diagonal().tolist() == [0, 0]
    printed(net([-2, -1, 0, 1, 2]), [0, 0.5, 1, 1.5, 2])


def test_one_step_of_backpropagation():
    net, t = one_two_one([-0.27, -0.41, -0.48, -0.13, 0.09, -0.17, 0.48]), [1 + np.sin(np.pi / 4)]
    (n, a), s = net.forward([1]), net.sensitivities([1], t)
    exact(n[1], [-0.75, -0.54])
    exact(a[1], [0.320821300825, 0.368187582264])
    exact(a[2], 0.446282028089)
    printed(t - a[2], 1.261)
    exact(s[2], -2.521649506194)
    exact(s[1], [-0.049450932308, 0.099721990350])
    mq.train(net, [1], t, mq.SDBP(alpha=0.1, batch_size=1), epochs=1)
    exact(net.W[1], [-0.265054906769, -0.419972199035])
    exact(net.b[1], [-0.475054906769, -0.139972199035])
    exact(net.W[2], [0.170899887480, -0.077155996500])
    exact(net.b[2], 0.732164950619)


def test_one_linear_layer_follows_lms():
    P, T = np.array([[1.0, -1], [0.5, 2], [-1, 0]]), [1.0, -1, 0.5]
    net = mq.Network([2, 1], seed=0)
    w, b = net.W[1][0].copy(), net.b[1][0]
    for p, t in zip(P, T, strict=True):
        e = t - w @ p - b
        w, b = w + 2 * 0.05 * e * p, b + 2 * 0.05 * e
    mq.train(net, P, T, mq.SDBP(0.05, batch_size=1), epochs=1)
    exact(net.x, [*w, b])


@pytest.fixture
def nominal():
    net = one_two_one([10, 10, -5, 5, 1, 1, -1], "logsig")
    return net, net(GRID)


def test_steepest_descent_ends_in_the_minimum_that_its_start_leads_to(nominal):
    net, T = nominal
    net.x[[0, 4]] = -4, -4
    run = mq.train(net, GRID, T, mq.SDBP(alpha=1), free=[0, 4], epochs=100_000, mse_goal=1e-16)
    printed(net.x, [10, 10, -5, 5, 1, 1, -1])
    assert run.stop == "goal"

    net.x[[0, 4]] = 1, 30
    run = mq.train(net, GRID, T, mq.SDBP(alpha=0.5), free=[0, 4], epochs=400_000)
    printed(net.x[0], 0.8828, 1e-4)
    printed(net.x[4], 38.62, 1e-2)
    printed(run.F[-1], 0.09342, 1e-5)


def test_the_three_surfaces(nominal):
    net, T = nominal
    axis = np.arange(-15.0, 16)

    def zeros(first, second):
        F = mq.error_surface(net, GRID, T, {first: axis, second: axis}).F
        return axis[np.argwhere(F < 1e-25)].tolist(), F

    assert zeros("w1_1,1", "w2_1,1")[0] == [[10, 1]]
    assert zeros("w1_1,1", "b1_1")[0] == [[10, -5]]
    minima, F = zeros("b1_1", "b1_2")
    assert minima == [[-5, 5], [5, -5]]
    exact(F, F.T)


def test_the_plateau_and_the_saddle(nominal):
    net, T = nominal
    net.x[[0, 2]] = 0, -10
    assert net.squared_error(GRID, T) > 0.5
    assert np.abs(net.gradient(GRID, T)[[0, 2]]).max() < 1e-3

    net.x = [10, 10, 0, 0, 1, 1, -1]
    centre = net.squared_error(GRID, T)
    F = mq.error_surface(net, GRID, T, {2: [-1, 1], 3: [-1, 1]}).F
    assert F[0, 1] < centre < F[1, 1]


@pytest.mark.parametrize("gamma", [0.9, 0.98])
def test_momentum_is_a_filter_that_keeps_the_mean(gamma):
    class Drive(mq.Sums):
        """Its gradient at x(k − 1) is −w(k), so with α = 1 the steps are the filter's outputs."""

        k = 1

        def value(self, x):
            return 1.0

        def normal_equations(self, x):
            self.k += 1
            return [[1.0]], [-(1 + np.sin(2 * np.pi * (self.k - 1) / 16)) / 2]

    run = mq.minimize(Drive(), [0.0], mq.MOBP(1, gamma), epochs=1200, record_path=True)
    y = np.diff(run.path[:, 0])
    exact(y[1:], gamma * y[:-1] + (1 - gamma) * (1 + np.sin(2 * np.pi * np.arange(2, 1201) / 16)))
    exact(y[-16:].mean(), 1)
    assert np.ptp(y[-16:]) < 6 * (1 - gamma)


@pytest.mark.parametrize("beta", mq.CGBP.choices)
def test_conjugate_gradients_minimise_a_quadratic_in_two_iterations(beta):
    P = np.array([0.0, 1, 2, 5])
    net = mq.Network([1, 1], seed=0)
    run = mq.train(net, P, 3 * P - 2, mq.CGBP(beta, tol=1e-10), epochs=2)
    assert run.F[1] > 1
    assert_allclose(net.x, [3, -2], atol=1e-5)


def test_one_epoch_of_levenberg_marquardt():
    net = mq.Network.from_weights([[[0.1]], [[0.3]]], [[0.2], [0.4]], ["logsig", "purelin"])
    P, T, x = [5, 10, 15, 20, 35], np.array([15, 25, 25, 30, 35]), net.x.copy()
    (n, a), S = net.forward(P), net.marquardt_sensitivities(P)
    exact(n[1], [0.7, 1.2, 1.7, 2.2, 3.7])
    printed(a[1], [0.668, 0.769, 0.846, 0.900, 0.976])
    printed(a[2], [0.600, 0.631, 0.654, 0.670, 0.693])
    printed(T - net(P), [14.400, 24.369, 24.346, 29.330, 34.307])
    exact(S[2], [-1] * 5)
    printed(S[1], [-0.067, -0.053, -0.039, -0.027, -0.007])
    printed(net.squared_error(P, T), 3431.191935, 1e-6)

    J = net.jacobian(P)
    exact(J, np.column_stack([S[1][0] * P, S[1][0], -a[1], S[2][0]]))
    H, g = net.normal_equations(P, T)
    printed([H[0, 0], g[0]], [1.092, -56.388])
    exact(H, J.T @ J)

    first = net.lm_step(P, T, mu=0.01)
    second = net.lm_step(P, T, mu=0.1)
    exact(first, [-0.713304110, -11.228498419, 47.643461854, -13.493210037])
    exact(second, [0.125753127, -3.596656411, 24.255609662, 5.157138239])
    rejected = net.copy()
    rejected.x += first
    printed(rejected.squared_error(P, T), 7861.393)

    run = mq.train(net, P, T, mq.LMBP(mu=0.01, nu=10), epochs=1)
    exact(net.x, x + second)
    printed(run.F[1], 346.974568, 1e-6)
    assert run.history["rejected"].tolist() == [0, 1]
    exact(run.history["mu"], [0.01, 0.01])


def test_the_printed_step_comes_from_a_rounded_jacobian():
    net = mq.Network.from_weights([[[0.1]], [[0.3]]], [[0.2], [0.4]], ["logsig", "purelin"])
    P = np.array([5, 10, 15, 20, 35])
    J, v = net.jacobian(P).round(3), ([15, 25, 25, 30, 35] - net(P)).round(3)
    J[:, 0] = J[:, 1] * P
    printed(v @ v, 3431.155)
    printed((J.T @ J)[0], [1.087, 0.090, 1.851, 2.235])
    printed(J.T @ v, [-56.225, -4.238, -108.836, -126.752])
    dx = -np.linalg.solve(J.T @ J + 0.01 * np.eye(4), J.T @ v)
    printed(dx, [-0.899, -11.364, 47.605, -13.380])
    printed(net.x + dx, [-0.799, -11.164, 47.905, -12.980])


def test_the_slides_network_with_their_rate_and_momentum():
    net = mq.Network([2, 3, 2], ["logsig", "purelin"], bias=False, seed=1)
    U, D = np.array([[0.5, -1], [1, 2], [-1, 0.3]]), np.array([[1.0, 0], [0, 1], [1, 1]])
    eta, momentum, W, V, dW, dV = 0.3, 0.6, net.W[1].copy(), net.W[2].copy(), 0, 0
    for u, d in zip(U, D, strict=True):
        hidden = 1 / (1 + np.exp(-W @ u))
        e = V @ hidden - d
        dW = momentum * dW - eta * np.outer(hidden * (1 - hidden) * (V.T @ e), u)
        dV = momentum * dV - eta * np.outer(e, hidden)
        W, V = W + dW, V + dV
    mq.train(net, U, D, mq.MOBP(eta / (2 * (1 - momentum)), momentum, batch_size=1), epochs=1)
    exact(net.x, [*W.flat, *V.flat])
