"""Where each weight is in x: W¹ row by row, b¹, W², b², … as in cpp/network/layout.hpp."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

from marquardt._base.arrays import Numbers


def parameter_count(sizes: Sequence[int], biases: Iterable[bool]) -> int:
    layers = zip(pairwise(sizes), biases, strict=True)
    return sum(units * (inputs + has_bias) for (inputs, units), has_bias in layers)


def layer_views(
    x: Numbers, sizes: Sequence[int], biases: Iterable[bool]
) -> tuple[list[Numbers], list[Numbers | None]]:
    """W and b of each layer, in any vector that is ordered like x."""
    W, b = [], []
    for (inputs, units), has_bias in zip(pairwise(sizes), biases, strict=True):
        W.append(x[: units * inputs].reshape(units, inputs))
        b.append(x[units * inputs : units * (inputs + 1)] if has_bias else None)
        x = x[units * (inputs + has_bias) :]
    return W, b
