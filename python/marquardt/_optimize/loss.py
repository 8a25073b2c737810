"""How outputs are compared with targets. cpp/network/loss.hpp has the arithmetic of each loss."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from marquardt._base import checks
from marquardt._base.arrays import Array, Numbers


class Loss:
    """The squared error, and the base of the others."""

    #: What users and the core call it.
    name: ClassVar[str] = "squared"
    #: Whether F is −2·log likelihood as it stands, with no level of noise to estimate.
    is_deviance: ClassVar[bool] = False

    def check(self, last_transfer: str, T: Numbers) -> None:
        """Refuses a network or targets for which this loss is not defined."""

    def examples(self, T: Array, weights: Array) -> Array:
        """Positive where a row shows an output what it has to learn."""
        return weights


class CrossEntropy(Loss):
    """F = −2 Σ t·log a."""

    name = "cross_entropy"
    is_deviance = True

    def check(self, last_transfer: str, T: Numbers) -> None:
        if last_transfer not in ("softmax", "logsig"):
            raise ValueError(
                f"loss='cross_entropy' needs softmax or logsig last, but got {last_transfer}"
            )
        low, high = np.fmin.reduce(T, axis=None), np.fmax.reduce(T, axis=None)
        if low < 0 or high > 1:
            raise ValueError(
                f"loss='cross_entropy' needs targets from 0 to 1, such as one-hot rows; "
                f"got {low} to {high}"
            )

    def examples(self, T: Array, weights: Array) -> Array:
        return weights * T


SQUARED, CROSS_ENTROPY = Loss(), CrossEntropy()
LOSSES = {loss.name: loss for loss in (SQUARED, CROSS_ENTROPY)}


def loss_named(name: object) -> Loss:
    return SQUARED if name is SQUARED.name else LOSSES[checks.choice(name, "loss", LOSSES)]
