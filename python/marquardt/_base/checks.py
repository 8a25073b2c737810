"""Checks of scalar arguments. Each returns the value in its plain type."""

from __future__ import annotations

import math
import numbers
import secrets
from collections.abc import Collection
from typing import cast

import numpy as np


def number(
    value: object,
    name: str,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> float:
    """A real number in a range. It is finite unless `at_most` is infinity."""
    # Asking the abstract class takes as long as all the rest.
    is_plain = type(value) is float or type(value) is int
    if not is_plain and (isinstance(value, bool) or not isinstance(value, numbers.Real)):
        raise TypeError(f"{name} must be a number, got {value!r}")
    try:
        result = float(cast(float, value))
    except OverflowError:
        result = math.nan
    if (
        (math.isfinite(result) or result == at_most)
        and (above is None or result > above)
        and (at_least is None or result >= at_least)
        and (below is None or result < below)
        and (at_most is None or result <= at_most)
    ):
        return result
    limits = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    wanted = [f"{word} {end:g}" for word, end in limits.items() if end not in (None, math.inf)]
    raise ValueError(f"{name} must be {' and '.join(['finite', *wanted])}, got {value!r}")


def integer(value: object, name: str, *, at_least: int = 0, below: int = 2**62) -> int:
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} must be an integer, got {value!r}")
        value = int(value)
    if value < at_least:
        raise ValueError(f"{name} must be at least {at_least}, got {value}")
    if value >= below:
        raise ValueError(f"{name} must be below {below}, got {value}")
    return value


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def choice(value: object, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        error = ValueError if isinstance(value, str) else TypeError
        raise error(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return str(value)


def seed(value: object) -> int:
    """The seed itself, or a fresh one for None."""
    return secrets.randbits(64) if value is None else integer(value, "seed", below=2**64)
