"""The user's columns, and how networks see them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marquardt import _core
from marquardt._base.arrays import Array, Indices, Numbers, as_inputs
from marquardt._base.names import Names, by_name
from marquardt._data.encoding import IGNORED, NUMBER, Encodings, Transform
from marquardt._data.scaler import Scaler, plain_features
from marquardt._data.tables import read_table


@dataclass(frozen=True, eq=False)
class Columns(Scaler):
    """One side of a model: an encoding for each column, and then a scaler of their features.

    `center`, `scale` and `kept` are per feature. A column of numbers has one, unless it is marked.
    A missing input is filled, and a missing target is left out. The core does both as it reads.
    """

    names: Names | None = None
    encodings: Encodings = ()
    are_targets: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.encodings:
            object.__setattr__(self, "encodings", (NUMBER,) * len(self.center))

    @classmethod
    def of(cls, scaler: object, what: str) -> Columns:
        """From a user's scaler, called `what`."""
        if not isinstance(scaler, Scaler):
            raise TypeError(f"{what} must be a marquardt Scaler(center, scale), got {scaler!r:.80}")
        return scaler if isinstance(scaler, Columns) else cls(scaler.center, scaler.scale)

    @classmethod
    def unscaled(cls, encodings: Encodings, names: Names | None, are_targets: bool) -> Columns:
        """The features as they are, before anything is known of their sizes."""
        scale = [float(e.kind != "ignored") for e in encodings for _ in e.features]
        return cls(np.zeros(len(scale)), np.array(scale), names, encodings, are_targets)

    @property
    def count(self) -> int:
        """The number of the user's columns."""
        return len(self.encodings)

    @cached_property
    def width(self) -> int:
        """The number of values that networks have on this side."""
        return len(self.kept)

    @cached_property
    def sources(self) -> Indices:
        """The column of each feature."""
        return np.repeat(np.arange(self.count), [len(e.features) for e in self.encodings])

    @cached_property
    def transforms(self) -> Array:
        """The `Transform` of each feature, and its parameter: (features, 2)."""
        return np.array([feature for e in self.encodings for feature in e.features], dtype=float)

    @cached_property
    def are_logarithms(self) -> NDArray[np.bool_]:
        """For each column."""
        return np.array([e.knee is not None for e in self.encodings])

    @cached_property
    def limits(self) -> Array:
        """Those of each column: (2, count)."""
        return np.array([e.limits for e in self.encodings], dtype=float).T

    @cached_property
    def can_be_missing(self) -> Indices:
        return np.flatnonzero([e.can_be_missing for e in self.encodings])

    @cached_property
    def is_plain(self) -> bool:
        """Whether every column is only standardised."""
        return not any(
            e.can_be_missing or e.knee is not None or e.least is not None for e in self.encodings
        )

    @cached_property
    def has_categories(self) -> bool:
        return any(e.kind == "category" for e in self.encodings)

    @property
    def unused(self) -> Indices:
        """The user's columns that networks do not see."""
        return np.setdiff1d(np.arange(self.count), self.sources[self.kept])

    def label(self, column: int) -> str:
        return f"column {column}" if self.names is None else repr(self.names[column])

    def read(self, data: object, name: str) -> tuple[Numbers, int]:
        """A user's rows as numbers, matched by name, and how many axes they came with."""
        if type(data) is np.ndarray and data.dtype.kind == "f" and not self.has_categories:
            return as_inputs(data, self.count, name)
        return read_table(by_name(data, self.names, name), self.encodings, self.names, name)

    def encode(self, table: Numbers) -> Array:
        """A copy of the rows as networks see them: (rows, width)."""
        return self._encoder.encode(table)

    def decode(self, Z: Array) -> Array:
        """The way back for outputs: (rows, count)."""
        return self._encoder.decode(np.ascontiguousarray(Z))

    def missing(self, table: Numbers, columns: Indices) -> NDArray[np.bool_]:
        """For these columns of each row."""
        cells, (low, high) = table[:, columns], self.limits[:, columns]
        return np.asarray(~((cells >= low) & (cells <= high)))

    def slopes(self, table: Numbers) -> Array:
        """The chain rule: ∂(transformed value)/∂(cell). It is 0 where a cell is missing."""
        slopes = np.ones(table.shape)
        for j, encoding in enumerate(self.encodings):
            if encoding.knee is not None:
                slopes[:, j] = 1 / np.fmax(table[:, j], np.float64(encoding.knee))
        slopes[:, self.can_be_missing] *= ~self.missing(table, self.can_be_missing)
        return slopes

    def stretches(self, outputs: Array) -> Array:
        """The way back: ∂(output)/∂(transformed value). It is 0 where an output is at its least."""
        return np.where(
            outputs <= self.least,
            0.0,
            np.where(self.are_logarithms, np.minimum(outputs, self.bends), 1.0),
        )

    def in_units(self, spreads: Array) -> Array:
        """Spreads of encoded outputs, (…, width), as those of transformed ones, (…, count)."""
        result = np.zeros((*spreads.shape[:-1], self.count))
        result[..., self.kept] = spreads * np.abs(self.scale[self.kept])
        return result

    def transform(self, X: ArrayLike) -> Array:
        """The features of each row. Networks see the `kept` ones."""
        if self.is_plain:
            return super().transform(X)
        table, axes = self.read(X, "X")
        Z = np.zeros((len(table), len(self.center)))
        Z[:, self.kept] = self.encode(table)
        return Z.squeeze() if axes < 2 else Z

    def inverse_transform(self, Z: ArrayLike) -> Array:
        if self.is_plain:
            return super().inverse_transform(Z)
        if len(self.center) > self.count or self.has_categories:
            raise ValueError("categories and marked gaps cannot be transformed back")
        values = self._checked(Z)
        table = values.reshape(-1, self.count)[:, self.kept].astype(float)
        return self.decode(table).reshape(values.shape)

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

    def shifted(self, terms: Array) -> Columns:
        """Outputs that decode z as these would z + terms."""
        center = self.center.copy()
        center[self.kept] += terms * self.scale[self.kept]
        return replace(self, center=center)

    def held_at(self, encoded: Array) -> Columns:
        """Constant columns, at what one encoded row stands for."""
        return Columns(self.decode(encoded[None])[0], np.zeros(self.count), self.names)

    def picked(self, columns: Indices) -> Columns:
        """Some of the columns, in rising order and without their names."""
        own, encodings = np.isin(self.sources, columns), tuple(self.encodings[j] for j in columns)
        return Columns(self.center[own], self.scale[own], None, encodings)

    def placed(self, columns: Indices, count: int) -> Columns:
        """The reverse: these as some of `count` columns. The rest are ignored."""
        encodings = [IGNORED] * count
        for column, encoding in zip(columns, self.encodings, strict=True):
            encodings[column] = encoding
        wide = Columns.unscaled(tuple(encodings), None, False)
        own, (center, scale) = np.isin(wide.sources, columns), np.zeros((2, len(wide.center)))
        center[own], scale[own] = self.center, self.scale
        return replace(wide, center=center, scale=scale)

    @cached_property
    def least(self) -> Array:
        return np.array([-np.inf if e.least is None else e.least for e in self.encodings])

    @cached_property
    def bends(self) -> Array:
        return np.array([np.inf if e.bend is None else e.bend for e in self.encodings])

    @cached_property
    def fillers(self) -> Array:
        """For each kept feature, its value for a missing cell and for a gap: (2, width)."""
        kept = self.kept
        marks = (1 - self.center[kept]) / self.scale[kept]
        missing = np.where(self.transforms[kept, 0] == Transform.MARK, marks, 0.0)
        missing += np.nan if self.are_targets else 0
        fills_gaps = np.array([e.gaps for e in self.encodings])[self.sources[kept]]
        return np.array([missing, np.where(fills_gaps, missing, np.nan)])

    @cached_property
    def _encoder(self) -> _core.Encoder:
        if self.is_plain:
            return _core.Encoder(self.center, plain_features(self.kept, self))
        columns = self.sources[self.kept]
        features, transforms = plain_features(columns, self), self.transforms[self.kept]
        features[:, 3] = self.least[columns]
        special = np.isin(columns, self.can_be_missing) | (transforms[:, 0] != Transform.NUMBER)
        details = np.column_stack([transforms, self.limits.T[columns], self.fillers.T])
        features[special, 4:10] = details[special]
        features[:, 10] = np.log(self.bends[columns])
        firsts = np.searchsorted(self.sources, np.arange(self.count))
        return _core.Encoder(self.center[firsts], features)
