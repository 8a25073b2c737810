"""The core's free run, its derivatives and its filter, against `marquardt.reference`."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import marquardt as mq
from marquardt import _core, reference
from marquardt._description.system import TRIAL_ROWS, System

# (states, inputs, outputs, hidden units, drives): state-space, NARX, linear, static, many rows
SHAPES = [(2, 1, 1, 3, 3), (3, 2, 2, 9, 2), (4, 1, 1, 0, 5), (0, 3, 1, 2, 1), (11, 0, 3, 2, 14)]
START_SCALE = 1.5


@dataclass
class Case:
    n: int
    m: int
    p: int
    h: int
    drives: int
    lengths: tuple = (70, 5, 1, 9, 12, 3, 8, 8, 20, 7, 2)

    def __post_init__(self):
        rng, z, rows = np.random.default_rng(0), self.n + self.m + 1, sum(self.lengths)
        self.K = rng.normal(0, 0.5 / math.sqrt(z), (self.n + self.p, z))
        self.G = rng.normal(0, 0.5 / math.sqrt(self.drives), (self.n + self.p, self.drives))
        self.u, self.y = rng.normal(size=(rows, self.m)), rng.normal(size=(rows, self.p))
        self.y[rng.random(self.y.shape) < 0.1] = np.nan
        self.weights = rng.choice([0, 0.5, 1, 3], self.y.shape)
        self.bounds = np.column_stack([np.cumsum(self.lengths) - self.lengths, self.lengths])
        self.size = self.h * z + self.drives * (z + self.h)
        self.scales, self.noise = rng.uniform(0.5, 1, self.size), rng.uniform(0.5, 2, self.p)
        self.x, self.dx = rng.normal(0, 0.3, (2, self.size + self.n * len(self.lengths)))

    def problem(self, stride=1, least_noise=0.0):
        segments = _core.Segments(self.u, self.y, self.weights, self.bounds)
        rest = self.scales, START_SCALE, self.noise, least_noise, stride
        return _core.FreeRun(segments, self.h, self.K, self.G, *rest)

    def errors(self, x):
        """v and J by the reference."""
        z = self.K.shape[1]
        W, M = np.split(self.scales * x[: self.size], [self.h * z])
        W, M = W.reshape(self.h, z), M.reshape(self.drives, -1)
        v, J = np.zeros(self.y.shape), np.zeros((*self.y.shape, len(x)))
        for index, (first, length) in enumerate(self.bounds):
            rows = slice(first, first + length)
            own = slice(self.size + index * self.n, self.size + (index + 1) * self.n)
            y, slopes = reference.free_run(W, M, self.K, self.G, START_SCALE * x[own], self.u[rows])
            v[rows] = y - self.y[rows]
            J[rows, :, : self.size] = slopes[..., : self.size] * self.scales
            J[rows, :, own] = slopes[..., self.size :] * START_SCALE
        roots = np.sqrt(self.weights / self.noise) * ~np.isnan(self.y)
        return (roots * np.nan_to_num(v)).ravel(), (roots[..., None] * J).reshape(-1, len(x))


def minimize(problem, x, method, epochs, penalty):
    x = x.copy()
    checkpoint, limits = (0, x, {}, np.empty(0), math.inf, 0), (epochs, math.inf, -1, 0)
    rest = (penalty, math.inf, None), (0.0, 0, 0, False), None, None
    _core.minimize(
        (problem, None, None), method._rule, method._settings(), x, checkpoint, limits, *rest
    )
    return x


@pytest.mark.parametrize("shape", SHAPES)
def test_the_reference_agrees_with_finite_differences(shape):
    case, h = Case(*shape), 1e-6
    slope = (case.errors(case.x + h * case.dx)[0] - case.errors(case.x - h * case.dx)[0]) / (2 * h)
    assert_allclose(case.errors(case.x)[1] @ case.dx, slope, atol=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_sums_agree_with_the_reference(shape, instruction_set):
    case, h = Case(*shape), 1e-4
    v, J = case.errors(case.x)
    squares = (v.reshape(-1, case.p) ** 2).sum(axis=0) * case.noise
    assert_allclose(case.problem().errors(case.x, 1), squares, rtol=1e-12)
    gradient, H, g, bend = case.problem().derivatives(case.x, case.dx, 1)
    assert_allclose(H, J.T @ J, atol=1e-10)
    assert_allclose(g, J.T @ v, atol=1e-10)
    assert_allclose(gradient, 2 * J.T @ v, atol=1e-10)
    sides = case.errors(case.x + h * case.dx)[0] + case.errors(case.x - h * case.dx)[0]
    assert_allclose(bend, J.T @ (sides - 2 * v) / (2 * h * h), atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_removing_the_starts_gives_the_dense_step_and_evidence(shape):
    case, penalty, mu = Case(*shape), 0.3, 500.0
    v, J = case.errors(case.x)
    H = J.T @ J + penalty * np.eye(len(case.x))
    step = np.linalg.solve(H + mu * np.eye(len(H)), -J.T @ v - penalty * case.x)
    method = mq.GeodesicLM(mu=mu, accelerate=False)
    assert_allclose(minimize(case.problem(), case.x, method, 1, penalty), case.x + step, atol=1e-12)
    covariance = penalty * np.linalg.inv(H)[: case.size, : case.size]
    expected = -np.linalg.slogdet(covariance)[1], case.size - np.trace(covariance)
    assert_allclose(case.problem().evidence(case.x, penalty, 1), expected, rtol=1e-9)


def test_a_stride_thins_the_matrix_but_not_the_gradient():
    case = Case(2, 1, 1, 3, 3, lengths=(3000, 3000))
    _, H, g, _ = case.problem().derivatives(case.x, case.dx, 1)
    _, thin, same, _ = case.problem(stride=4).derivatives(case.x, case.dx, 1)
    assert_allclose(same, g, rtol=1e-12)
    assert 0 < np.linalg.norm(thin - H) < 0.1 * np.linalg.norm(H)


def test_a_segment_that_has_ended_cannot_overflow():
    case = Case(1, 1, 1, 0, 2, lengths=(2000, 3))
    case.K[0], case.u[:2000], case.x[:-1] = [2, 1, 0], 0, 0
    assert all(np.isfinite(part).all() for part in case.problem().errors(case.x, 1))


@pytest.mark.parametrize("ahead", [1, 4])
def test_the_likeliest_filter_predicts(ahead, instruction_set):
    rng, (n, p, rows, measured) = np.random.default_rng(1), (3, 2, 90, 80)
    W, N, root = rng.normal(size=(5, 5)), rng.normal(0, 0.3, (5, 10)), rng.normal(0, 0.2, (5, 5))
    system = System(W, N, ((0, 0),), root @ root.T, rng.normal(size=(4, n)), 0.1 * np.eye(n))
    u, y = rng.normal(size=(rows, 1)), rng.normal(size=(measured, p))
    y[rng.random(y.shape) < 0.2] = np.nan
    filters = [
        reference.kalman_filter(W, N, system.noise, x, system.spread, u[:measured], y)
        for x in system.starts
    ]
    expected = []
    for t in range(rows):
        known = min(max(t - ahead + 1, 0), measured)
        x = min(filters, key=lambda found: found[1][min(known, TRIAL_ROWS)])[0][known]
        for inputs in u[known : t + 1]:
            x, output = np.split(reference.recurrent_step(W, N, x, inputs)[0], [n])
        expected.append(output)
    assert_allclose(system.run(u, y, ahead), expected, atol=1e-9)
