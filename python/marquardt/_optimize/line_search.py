"""The line search of section 12.3.1, on any function. It is the one that `CGBP` uses."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array, as_numbers
from marquardt._base.checks import number
from marquardt._optimize.methods import CGBP


class LineSearch(NamedTuple):
    """A minimum along a line, and the intervals on the way to it.

    Attributes:
        distance: Where the minimum is.
        F: The value there.
        location: Each (a, b) of interval location, (steps, 2). The last holds a minimum.
        reduction: (a, b) after each step of the golden-section search, (steps, 2).
    """

    distance: float
    F: float
    location: Array
    reduction: Array


def line_search(
    F: Callable[[float], float], epsilon: float = CGBP.epsilon, tol: float = CGBP.tol
) -> LineSearch:
    """A local minimum of `F` on [0, ∞). For a direction p from x, pass `lambda d: f(x + d * p)`.

    Args:
        F: A function of the distance. NaN counts as higher than any number.
        epsilon: The first distance. It doubles until F stops falling.
        tol: The golden-section search then shrinks the interval to less than this.

    >>> found = line_search(lambda d: (d - 0.35) ** 2, epsilon=0.1, tol=1e-6)
    >>> round(found.distance, 5), found.location.tolist()
    (0.35, [[0.0, 0.1], [0.0, 0.2], [0.1, 0.4], [0.2, 0.8]])
    """
    if not callable(F):
        raise TypeError(f"F must be a function of the distance, got {F!r:.80}")
    epsilon, tol = number(epsilon, "epsilon", above=0), number(tol, "tol", above=0)

    def value_at(distance: float) -> float:
        value = as_numbers(F(distance), "the result of F")
        if value.size != 1:
            raise ValueError(f"F must return one number, got shape {value.shape}")
        if distance == 0 and not math.isfinite(value.item()):
            raise ValueError(f"F(0) must be finite, got {value.item()}")
        return float(value.item())

    distance, value, location, reduction = _core.line_search(value_at, epsilon, tol)
    if location[-1][1] > np.finfo(float).max / 4 or value == -math.inf:
        raise ValueError(f"F has no minimum: it still falls at a distance of {distance:g}")
    return LineSearch(distance, value, np.array(location), np.array(reduction))
