"""Per-column scaling."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marquardt import _core
from marquardt._base.arrays import (
    Array,
    Indices,
    Numbers,
    as_finite,
    as_inputs,
    as_numbers,
    as_weights,
    require_finite,
)
from marquardt._data.moments import Moments
from marquardt._data.tables import of_type


@dataclass(frozen=True, eq=False)
class Scaler:
    """z = (value − center)/scale, column by column.

    A column whose scale is 0 is constant: it becomes 0, and comes back as its center.

    >>> scaler = Scaler.fit([[1.0, 5.0], [3.0, 5.0]])
    >>> scaler.transform([[4.0, 7.0]]).tolist()
    [[2.0, 0.0]]
    """

    center: Array
    scale: Array

    def __post_init__(self) -> None:
        center = as_finite(self.center, "center").ravel().copy()
        scale = as_finite(self.scale, "scale", center.shape).copy()
        for name, values in ("center", center), ("scale", scale):
            values.flags.writeable = False
            object.__setattr__(self, name, values)

    @classmethod
    def fit(cls, X: ArrayLike, *, sample_weight: ArrayLike | None = None) -> Self:
        """The scaler that gives each column mean 0 and standard deviation 1. NaN is left out."""
        table, _ = as_inputs(X, None, "X")
        require_finite(table, "X", allow_nan=True)
        moments = Moments.of(table, as_weights(sample_weight, table.shape))
        if not moments.weight.all():
            raise ValueError(f"column {np.argmin(moments.weight)} of X has no values")
        return cls(moments.mean, moments.scale(of_type(table.dtype).resolution))

    @classmethod
    def identity(cls, columns: int) -> Self:
        """The scaler that changes nothing."""
        return cls(np.zeros(columns), np.ones(columns))

    @property
    def kept(self) -> NDArray[np.intp]:
        """The columns that are not constant. A model's networks see only these."""
        return np.flatnonzero(self.scale)

    def transform(self, X: ArrayLike) -> Array:
        """Scaled values, in the shape of `X`."""
        values = self._checked(X)
        Z = np.zeros((values.size // len(self.center), len(self.center)))
        Z[:, self.kept] = self._encoder.encode(values.reshape(Z.shape))
        return Z.reshape(values.shape)

    def inverse_transform(self, Z: ArrayLike) -> Array:
        """Values in the original units, in the shape of `Z`."""
        values = self._checked(Z)
        return np.asarray(values * self.scale + self.center).reshape(values.shape)

    def _checked(self, X: ArrayLike) -> Numbers:
        values = as_numbers(X, "X")
        as_inputs(values, len(self.center), "X")
        return values

    @cached_property
    def _encoder(self) -> _core.Encoder:
        return _core.Encoder(self.center, plain_features(self.kept, self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


def plain_features(columns: Indices, scaler: Scaler) -> Array:
    """The core's rows for the kept values, as they come from `columns` with no transform."""
    features, kept = np.zeros((len(columns), 11)), scaler.kept
    features[:, 0], features[:, 1], features[:, 2] = (
        columns,
        scaler.center[kept],
        scaler.scale[kept],
    )
    features[:, 3:5] = -np.inf, -1
    return features
