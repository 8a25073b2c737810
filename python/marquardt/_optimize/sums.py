"""Least-squares problems written in Python, for the same loop and the same methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol, Unpack

import numpy as np
from numpy.typing import ArrayLike

from marquardt._base.arrays import Array, Shape, as_finite, as_numbers
from marquardt._base.checks import integer
from marquardt._optimize.loop import RunSums, method_and_options, run_loop
from marquardt._optimize.loss import SQUARED
from marquardt._optimize.methods import BayesianLM, Method
from marquardt._optimize.options import Keywords
from marquardt._optimize.run import Run


class Sums(ABC):
    """A sum of squares F(x) = vᵀv, known through sums over its errors. See `minimize`."""

    #: The number of errors, N. `mse_goal` and `BayesianLM` need it.
    count: int | None = None

    @abstractmethod
    def value(self, x: Array) -> float:
        """F(x)."""

    @abstractmethod
    def normal_equations(self, x: Array) -> tuple[ArrayLike, ArrayLike]:
        """JᵀJ and Jᵀv, where J = ∂v/∂x."""

    def gradient(self, x: Array) -> ArrayLike:
        """∇F = 2Jᵀv. Override it where that is cheaper than the normal equations."""
        g: Array = np.asarray(self.normal_equations(x)[1], dtype=np.float64)
        return 2 * g

    def second_order(self, x: Array, dx: Array) -> ArrayLike | None:
        """Jᵀc, where c is the coefficient of t² in v(x + t·dx). None: no geodesic acceleration."""
        return None


class Evaluator(Protocol):
    """Sums as the core calls them: see cpp/optimize/sums.hpp. Arrays are contiguous float64."""

    rows: int
    counts: Sequence[float]
    weight: Sequence[float]
    is_deviance: bool

    def begin_epoch(self, epoch: int) -> bool: ...
    def errors(self, x: Array) -> Array: ...
    def gradient(self, x: Array, output_weights: Array) -> tuple[Array, Array]: ...
    def normal_equations(
        self, x: Array, output_weights: Array, single: bool, share: float
    ) -> tuple[Array, Array]: ...
    def second_order(
        self, x: Array, dx: Array, output_weights: Array, share: float
    ) -> Array | None: ...


def _returned(value: object, shape: Shape, name: str) -> Array:
    array = np.asarray(as_numbers(value, name), dtype=np.float64, order="C")
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
    return array


class _UserEvaluator:
    """A user's `Sums` as one row with one output, so that it is never sampled or reweighed."""

    rows = 1
    is_deviance = False

    def __init__(self, sums: Sums) -> None:
        self._sums = sums
        count = 1 if sums.count is None else integer(sums.count, "sums.count", at_least=1)
        self.counts: Sequence[float] = [count]
        self.weight: Sequence[float] = [count]

    def begin_epoch(self, epoch: int) -> bool:
        return False

    def errors(self, x: Array) -> Array:
        return _returned(self._sums.value(x), (), "the result of value").reshape(1)

    def gradient(self, x: Array, output_weights: Array) -> tuple[Array, Array]:
        return self.errors(x), _returned(self._sums.gradient(x), x.shape, "the gradient")

    def normal_equations(
        self, x: Array, output_weights: Array, single: bool, share: float
    ) -> tuple[Array, Array]:
        H, g = self._sums.normal_equations(x)
        return _returned(H, x.shape * 2, "JᵀJ"), _returned(g, x.shape, "Jᵀv")

    def second_order(
        self, x: Array, dx: Array, output_weights: Array, share: float
    ) -> Array | None:
        result = self._sums.second_order(x, dx)
        return None if result is None else _returned(result, x.shape, "the result of second_order")


def minimize(
    sums: Sums,
    x0: ArrayLike,
    method: Method | None = None,
    *,
    resume: Run | None = None,
    **keywords: Unpack[Keywords],
) -> Run:
    """Minimise any sum of squares from `x0`. The result is `run.x`.

    It takes the methods and keywords of `train`, except those that need rows of data.

    >>> class Line(Sums):
    ...     def value(self, x):
    ...         return (x[0] - 3) ** 2
    ...     def normal_equations(self, x):
    ...         return [[1.0]], [x[0] - 3]
    >>> minimize(Line(), [0.0]).x.round(6).tolist()
    [3.0]
    """
    if not isinstance(sums, Sums):
        raise TypeError(f"sums must be an instance of a subclass of Sums, got {sums!r:.80}")
    method, options = method_and_options(method, resume, keywords)
    needs_rows = {
        "sample_weight": options.sample_weight is not None,
        "validation": options.validation is not None,
        "noise": options.noise > 0,
        "loss": options.loss != SQUARED.name,
        "batch_size": getattr(method, "batch_size", None) is not None,
    }
    for name, given in needs_rows.items():
        if given:
            raise ValueError(f"minimize has no rows of data, so it cannot take {name}")
    if sums.count is None and (options.mse_goal is not None or isinstance(method, BayesianLM)):
        raise ValueError("mse_goal and BayesianLM need the number of errors: set sums.count")
    x = as_finite(x0, "x0").copy()
    if x.ndim != 1 or x.size == 0:
        raise ValueError(f"x0 must be a vector, got shape {x.shape}")
    evaluator: Evaluator = _UserEvaluator(sums)
    return run_loop(RunSums(evaluator), x, method, options, resume)
