"""Checked access to the values that `scipy.io.loadmat` decodes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from marquardt._base.arrays import Array, Shape


@dataclass(frozen=True, eq=False)
class Field:
    """A MATLAB value, and the expression that reaches it, such as `net.IW{1}`, for errors."""

    value: object
    path: str

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{self.path} {problem}")

    @property
    def names(self) -> tuple[str, ...]:
        """The fields of a struct or an object. Other values have none."""
        return (self.value.dtype.names or ()) if isinstance(self.value, np.ndarray) else ()

    @property
    def is_cell(self) -> bool:
        return isinstance(self.value, np.ndarray) and self.value.dtype == object

    def __getitem__(self, name: str) -> Field:
        if name not in self.names:
            raise self.error(f"has no field {name}")
        assert isinstance(self.value, np.ndarray)
        if self.value.size != 1:
            raise self.error(f"must be one struct, but has shape {self.value.shape}")
        return Field(self.value.flat[0][name], f"{self.path}.{name}")

    def parts(self) -> list[Field]:
        """What a cell array, a struct array or a struct holds. Other values hold nothing."""
        if self.is_cell:
            return self.cells()
        if not self.names:
            return []
        assert isinstance(self.value, np.ndarray)
        if self.value.size == 1:
            return [self[name] for name in self.names]
        flat = self.value.ravel(order="F")
        return [Field(flat[i : i + 1], f"{self.path}({i + 1})") for i in range(len(flat))]

    def cells(self, count: int | None = None) -> list[Field]:
        """The entries of a cell array in MATLAB's order: column by column."""
        if not isinstance(self.value, np.ndarray) or (self.value.size and not self.is_cell):
            raise self.error("must be a cell array")
        if count not in (None, self.value.size):
            raise self.error(f"must have {count} cell(s), but has {self.value.size}")
        entries = enumerate(self.value.ravel(order="F"), 1)
        return [Field(entry, f"{self.path}{{{i}}}") for i, entry in entries]

    def text(self) -> str:
        value = self.value
        if not isinstance(value, np.ndarray) or value.dtype.kind != "U" or value.size != 1:
            raise self.error("must be one line of text")
        return str(value.item())

    def numbers(self) -> Array:
        """As float64: files store whole numbers in the smallest type that holds them."""
        if not isinstance(self.value, np.ndarray) or self.value.dtype.kind not in "biuf":
            raise self.error("must be a full array of real numbers")
        return np.array(self.value, dtype=np.float64)

    def vector(self, length: int) -> Array:
        values = self.numbers().ravel()
        if len(values) != length:
            raise self.error(f"must have {length} value(s), but has {len(values)}")
        return values

    def finite(self, shape: Shape) -> Array:
        values = self.vector(shape[0]) if len(shape) == 1 else self.numbers()
        if values.shape != shape:
            raise self.error(f"must have shape {shape}, but has {values.shape}")
        if not np.isfinite(values).all():
            raise self.error("holds NaN or infinity")
        return values

    def number(self) -> float:
        return float(self.finite((1,))[0])

    def whole(self) -> int:
        value = self.number()
        if value < 0 or not value.is_integer():
            raise self.error(f"must be a count, but is {value:g}")
        return int(value)
