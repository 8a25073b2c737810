"""`GeodesicLM` and `BayesianLM` with `approximate=False`: all the rows, in float64.

Like the other methods, each is a generator that never stops. It yields x with the rest of the
epoch's history. An epoch in which no step lowers the objective leaves x and μ as they were.

>>> import marquardt as mq
>>> net = mq.Network.from_weights([[[0.0]]], [[0.0]])
>>> epoch = next(geodesic_lm(Problem(net, [1.0], [1.0]), net.x, mu=3.0))
>>> epoch.x.round(6).tolist(), round(epoch.mu, 6)
([0.2, 0.2], 1.0)
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from marquardt.reference import network
from marquardt.reference.methods import Problem
from marquardt.reference.network import Array

_LEAST_MU, _GREATEST_MU = 1e-20, 1e300
_LARGEST_CORRECTION = 0.55  # as a share of the step's first term
_FASTEST_CHANGE = 3.0  # of λ or an output's weight, in one epoch
_WIDEST_RATIO = 1e10  # between the precisions of two outputs


class GeodesicEpoch(NamedTuple):
    """x and μ after an epoch, and the number of steps that it rejected."""

    x: Array
    mu: float
    rejected: int


class BayesianEpoch(NamedTuple):
    """A `GeodesicEpoch`, with the λ and the output weights that its step used.

    γ and the evidence are the estimates from which that λ came, so they precede the step.
    """

    x: Array
    mu: float
    rejected: int
    penalty: float
    output_weights: Array
    effective_parameters: float
    log_evidence: float


class _Objective(NamedTuple):
    """Σ_k w_k E_k + λxᵀx, where E_k is the error of output k and λ is the problem's penalty."""

    problem: Problem
    w: Array

    @classmethod
    def unweighted(cls, problem: Problem) -> _Objective:
        return cls(problem, np.ones(len(list(problem.net.W)[-1])))

    def counts(self) -> Array:
        """N_k: the targets of each output."""
        T = np.asarray(self.problem.T, dtype=np.float64).reshape(-1, len(self.w))
        return np.asarray(np.sum(~np.isnan(T), axis=0), dtype=np.float64)

    def errors(self, x: Array) -> Array:
        """E_k"""
        net, P, T, _, loss = self.problem
        at = network.with_parameters(net, x)
        alone = np.eye(len(self.w))
        return np.array([network.error(at, P, T, self._in_each_row(w), loss) for w in alone])

    def value(self, x: Array) -> float:
        return float(self.w @ self.errors(x) + self.problem.penalty * (x @ x))

    def normal_equations(self, x: Array) -> tuple[Array, Array]:
        """JᵀΛJ and JᵀΛv, without the penalty. Λ holds w."""
        net, P, T, _, loss = self.problem
        at = network.with_parameters(net, x)
        return network.normal_equations(at, P, T, self._in_each_row(self.w), loss)

    def second_order(self, x: Array, dx: Array) -> Array:
        """JᵀΛv″ along Δx."""
        net, P, T, _, loss = self.problem
        at = network.with_parameters(net, x)
        return network.second_order(at, P, T, dx, self._in_each_row(self.w), loss)

    def _in_each_row(self, w: Array) -> Array:
        return np.tile(w, (np.size(self.problem.T) // len(w), 1))


def _first_mu(objective: _Objective, x: Array) -> float:
    return min(max(0.01 * objective.value(x), _LEAST_MU), _GREATEST_MU)


def _dampings(mu: float, factors: Iterator[float]) -> Iterator[float]:
    while mu <= _GREATEST_MU:
        yield mu
        mu *= next(factors)


def _geodesic_epoch(objective: _Objective, x: Array, mu: float, accelerate: bool) -> GeodesicEpoch:
    """Raises μ until a step lowers the objective, and failing that starts again at the least μ."""
    F, penalty, identity = objective.value(x), objective.problem.penalty, np.eye(len(x))
    H, g = objective.normal_equations(x)
    H, g = H + penalty * identity, g + penalty * x
    quickly = _dampings(mu, (2.0**k for k in itertools.count(1)))
    patiently = _dampings(_LEAST_MU, itertools.chain([2.0], itertools.repeat(10.0)))
    rejected = 0
    for dampings in quickly, patiently:
        for damping in dampings:
            A = H + damping * identity
            if np.linalg.eigvalsh(A)[0] <= 0:
                rejected += 1
                continue
            dx = np.asarray(-np.linalg.solve(A, g), dtype=np.float64)
            predicted = float(-2 * g @ dx - dx @ H @ dx)
            if predicted <= np.finfo(float).eps * F:  # a larger μ promises still less
                break
            correction = np.zeros_like(x)
            if accelerate:
                correction -= np.linalg.solve(A, objective.second_order(x, dx)) / 2
            trusted = np.linalg.norm(correction) <= _LARGEST_CORRECTION * np.linalg.norm(dx)
            trial = x + dx + correction
            if trusted and (rho := (F - objective.value(trial)) / predicted) > 0:
                mu = damping * max(1 / 3, 1 - (2 * rho - 1) ** 3)
                return GeodesicEpoch(trial, max(mu, _LEAST_MU), rejected)
            rejected += 1
    return GeodesicEpoch(x, mu, rejected)


def geodesic_lm(
    problem: Problem, x: Array, mu: float | None = None, accelerate: bool = True
) -> Iterator[GeodesicEpoch]:
    """Nielsen's damping (1999) and geodesic acceleration (Transtrum and Sethna 2012).

    With A = JᵀJ + (λ + μ)I, the step is Δx = −A⁻¹(Jᵀv + λx) plus −½A⁻¹Jᵀv″, where v″ is the second
    derivative of the errors along Δx. Each rejection multiplies μ by 2, 4, 8, … Acceptance
    multiplies it by max(⅓, 1 − (2ρ − 1)³), where ρ is the real decrease over that predicted for Δx.
    """
    objective = _Objective.unweighted(problem)
    mu = _first_mu(objective, x) if mu is None else mu
    while True:
        epoch = _geodesic_epoch(objective, x, mu, accelerate)
        x, mu = epoch.x, epoch.mu
        yield epoch


def _evidence(objective: _Objective, x: Array) -> tuple[float, float]:
    """γ = tr H(H + λI)⁻¹, and the log evidence by Laplace's approximation."""
    H, _ = objective.normal_equations(x)
    F, N, penalty = objective.value(x), objective.counts().sum(), objective.problem.penalty
    identity = np.eye(len(x))
    gamma = np.trace(H @ np.linalg.inv(H + penalty * identity))
    if objective.problem.loss == "squared":  # at the best noise variance, F/N
        log_fit = -N / 2 * (1 + math.log(2 * math.pi * max(F / N, 1e-300)))
    else:
        log_fit = -F / 2
    log_occam_factor = -np.linalg.slogdet(identity + H / penalty)[1] / 2
    return float(np.clip(gamma, 0, N)), float(log_fit + log_occam_factor)


def _next_penalty(objective: _Objective, x: Array, gamma: float) -> float:
    """λ = α/β, with α = γ/2E_W and β = (N − γ)/2E_D. For cross-entropy β = ½."""
    E_D, E_W, N = objective.w @ objective.errors(x), x @ x, objective.counts().sum()
    penalty = objective.problem.penalty
    variance = E_D / max(N - gamma, 1e-3) if objective.problem.loss == "squared" else 1
    wanted = gamma * variance / E_W if E_W > 0 else penalty
    limited = np.clip(wanted, penalty / _FASTEST_CHANGE, penalty * _FASTEST_CHANGE)
    lost_in_rounding = 1e-15 * objective.normal_equations(x)[0].diagonal().max()
    return float(np.clip(limited, max(lost_in_rounding, 1e-100), 1e100))


def _balanced(objective: _Objective, x: Array, gamma: float, fastest_change: float) -> _Objective:
    """w_k ∝ (N_k − γ_k)/E_k, where γ_k = N_k·w_k/(w_k + c), and c is such that they sum to γ."""
    w, N, E = objective.w, objective.counts(), objective.errors(x)
    if len(w) == 1 or objective.problem.loss != "squared" or E.sum() == 0:
        return objective

    def over_geometric_mean(values: Array) -> Array:
        return values / math.exp(np.average(np.log(values), weights=N))

    low, high = 1e-30, 1e30
    for _ in range(60):
        c = math.sqrt(low * high)
        low, high = (c, high) if np.sum(N * w / (w + c)) > gamma else (low, c)
    precision = N * c / (w + c) / (E + E.sum() / _WIDEST_RATIO)
    limited = np.clip(over_geometric_mean(precision), w / fastest_change, w * fastest_change)
    return objective._replace(w=over_geometric_mean(limited))


def bayesian_lm(
    problem: Problem,
    x: Array,
    mu: float | None = None,
    accelerate: bool = True,
    penalty: float = 1.0,
    period: int = 1,
) -> Iterator[BayesianEpoch]:
    """`geodesic_lm` with λ set by the evidence (MacKay 1992; Foresee and Hagan 1997).

    An epoch weighs the outputs by their noise if progress is slow, finds γ, updates λ, and takes
    one step. `penalty` is the first λ, so the problem must have none. While λ is nearly steady, it
    is updated only every `period` epochs.
    """
    if problem.penalty != 0:
        raise ValueError(f"bayesian_lm sets its own penalty, but the problem has {problem.penalty}")
    objective = _Objective.unweighted(problem._replace(penalty=penalty))
    objective = _balanced(objective, x, 0, _WIDEST_RATIO)
    mu = _first_mu(objective, x) if mu is None else mu
    gamma = log_evidence = recent_gain = penalty_change = 0.0
    for k in itertools.count():
        if k > 0 and recent_gain < 0.005:  # errors that still fall fast are misfit, not noise
            objective = _balanced(objective, x, gamma, _FASTEST_CHANGE)
        if k % period == 0 or penalty_change >= 0.2:
            gamma, log_evidence = _evidence(objective, x)
            old, penalty = penalty, _next_penalty(objective, x, gamma)
            penalty_change = abs(math.log(penalty / old))
            objective = objective._replace(problem=problem._replace(penalty=penalty))
        before = objective.value(x)
        x, mu, rejected = _geodesic_epoch(objective, x, mu, accelerate)
        after = objective.value(x)
        gain = math.log(before / after) / 2 if after > 0 else 0  # in log likelihood per error
        recent_gain += (gain - recent_gain) / min(k + 1, 3)
        yield BayesianEpoch(x, mu, rejected, penalty, objective.w, gamma, log_evidence)
