"""Student's t distribution, for intervals whose noise level is itself an estimate."""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist

# From here on the series in 1/ν is right to six digits.
_MANY = 60


def _central_probability(angle: float, freedom: int) -> float:
    """P(|T| < √ν·tan(angle)): Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    odd = freedom % 2
    term, total = math.cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return 2 / math.pi * (angle + total) if odd else total


@lru_cache(maxsize=64)
def student_quantile(level: float, degrees_of_freedom: float) -> float:
    """The t for which P(|T| < t) = level. Few degrees of freedom are rounded down."""
    if degrees_of_freedom >= _MANY:  # Abramowitz and Stegun, 26.7.5
        z, v = -NormalDist().inv_cdf((1 - level) / 2), degrees_of_freedom
        third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
        return z + ((z**3 + z) / 4 + ((5 * z**5 + 16 * z**3 + 3 * z) / 96 + third / v) / v) / v
    freedom = max(1, int(degrees_of_freedom))
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _central_probability(middle, freedom) < level else (low, middle)
        )
    return math.sqrt(freedom) * math.tan(low)
