"""Things that come one per layer, numbered as in the textbook."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from marquardt._base.arrays import as_finite

Item = TypeVar("Item")


class Layers(Generic[Item]):
    """One item per layer. `layers[m]` belongs to layer m; iterating gives them all in order."""

    __slots__ = ("_first", "_items", "_name")

    def __init__(self, name: str, items: Iterable[Item], first: int = 1) -> None:
        self._name, self._items, self._first = name, tuple(items), first

    def __getitem__(self, m: int) -> Item:
        m = operator.index(m)
        last = self._first + len(self) - 1
        if not (self._first <= m <= last or -len(self) <= m < 0):
            raise IndexError(
                f"{self._name}[{m}] does not exist: layers count from {self._first} to {last}"
            )
        return self._items[m - self._first if m >= 0 else m]

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items)

    def __reversed__(self) -> Iterator[Item]:
        return reversed(self._items)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layers | list | tuple):
            return NotImplemented
        return len(self) == len(other) and all(map(np.array_equal, self, other))  # type: ignore[arg-type]

    def __repr__(self) -> str:
        lines = []
        for m, item in enumerate(self._items, self._first):
            label = f"{self._name}[{m}] = "
            lines.append(label + repr(item).replace("\n", "\n" + " " * len(label)))
        return "\n".join(lines)


class Parameters(Layers[Any]):
    """Views of a network's weights or biases. Assigning to one copies the values in."""

    __slots__ = ()

    def __setitem__(self, m: int, values: object) -> None:
        checked = self._checked(m, values)
        if checked is not None:
            self[m][...] = checked

    def assign(self, layers: Iterable[object]) -> None:
        """Set every layer, or none if one does not fit."""
        given = list(layers)
        if len(given) != len(self):
            raise ValueError(f"{self._name} must have {len(self)} layers, got {len(given)}")
        for m, values in enumerate([self._checked(m, v) for m, v in enumerate(given, 1)], 1):
            self[m] = values

    def _checked(self, m: int, values: object) -> Any:
        if self[m] is not None:
            return as_finite(values, f"{self._name}[{m}]", self[m].shape).copy()
        if values is not None:
            raise ValueError(f"layer {m} has no bias, so {self._name}[{m}] must stay None")
        return None
