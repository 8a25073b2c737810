"""The user's columns, and how networks see them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from marquardt._base.arrays import Array, Indices, Numbers
from marquardt._base.names import Names
from marquardt._data.scaler import Scaler


@dataclass(frozen=True, eq=False)
class Columns(Scaler):
    """One side of a model: its inputs or its outputs. The core applies it as it reads rows."""

    names: Names | None = None

    @classmethod
    def of(cls, scaler: object, what: str) -> Columns:
        """From a user's scaler, called `what`."""
        if not isinstance(scaler, Scaler):
            raise TypeError(f"{what} must be a marquardt Scaler(center, scale), got {scaler!r:.80}")
        return scaler if isinstance(scaler, Columns) else cls(scaler.center, scaler.scale)

    @property
    def count(self) -> int:
        """The number of the user's columns."""
        return len(self.center)

    @property
    def width(self) -> int:
        """The number of values that networks have on this side."""
        return len(self.kept)

    @property
    def unused(self) -> Indices:
        """The user's columns that networks do not see."""
        return np.flatnonzero(self.scale == 0)

    def label(self, column: int) -> str:
        return f"column {column}" if self.names is None else repr(self.names[column])

    def encode(self, table: Numbers) -> Array:
        """A copy of the rows as networks see them: (rows, width)."""
        return self._encoder.encode(table)

    def in_units(self, spreads: Array) -> Array:
        """The chain rule: spreads of (…, width) encoded values as those of (…, count) columns."""
        result = np.zeros((*spreads.shape[:-1], self.count))
        result[..., self.kept] = spreads * np.abs(self.scale[self.kept])
        return result

    def named(self, names: Iterable[str] | None, what: str = "names") -> Columns:
        texts = None
        if names is not None:
            texts = (names,) if isinstance(names, str) else tuple(map(str, names))
            if len(texts) != self.count:
                raise ValueError(f"{what} must have {self.count} name(s), got {texts!r:.200}")
        return self if texts == self.names else replace(self, names=texts)

    def amplified(self, factors: Array) -> Columns:
        """With each encoded value multiplied by its factor."""
        if (factors == 1).all():
            return self
        scale = self.scale.copy()
        scale[self.kept] /= factors
        return replace(self, scale=scale)

    def held_at(self, encoded: Array) -> Columns:
        """Constant columns, at what one encoded row stands for."""
        center = self.center.copy()
        center[self.kept] += encoded * self.scale[self.kept]
        return Columns(center, np.zeros(self.count), self.names)

    def picked(self, columns: Indices) -> Columns:
        """Some of the columns, without their names."""
        return Columns(self.center[columns], self.scale[columns])

    def placed(self, columns: Indices, count: int) -> Columns:
        """The reverse: these as some of `count` columns, in rising order. The rest are unused."""
        center, scale = np.zeros((2, count))
        center[columns], scale[columns] = self.center, self.scale
        return Columns(center, scale)
