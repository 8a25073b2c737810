"""How one of the user's columns becomes one or more of a network's values, its features."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum

KINDS = "number", "date", "duration", "category", "ignored"


class Transform(IntEnum):
    """What a feature makes of a cell: see `Transform::Kind` in cpp/kernels/kernels.hpp."""

    NUMBER = 0
    LOGARITHM = 1
    CATEGORY = 2
    MARK = 3


@dataclass(frozen=True)
class Encoding:
    """Every cell is first a number: a date is seconds since 1970 in UTC, a duration is seconds,
    and a category is its place in `categories`, or −1 if it has none. A gap is NaN.

    A *missing* cell is a gap, a wild value or an unknown category. Its features are at their means.

    Attributes:
        kind: One of `KINDS`. An ignored column is never read.
        categories: The labels that have a feature of their own.
        knee: If set, the feature is log x from here on, and its tangent below.
        gaps: Whether gaps are filled. Otherwise they give NaN.
        marked: Whether one more feature says that the cell is missing.
        low: Values below this are wild.
        high: Likewise above.
        least: An output is never predicted to be less.
        bend: From this value on, an output's exponential goes on as its tangent.
        smallest: The least value in training that was not wild.
        largest: Likewise the greatest.
        resolution: Values that differ by less than this share of their size are the same.
    """

    kind: str = "number"
    categories: tuple[str, ...] = ()
    knee: float | None = None
    gaps: bool = False
    marked: bool = False
    low: float | None = None
    high: float | None = None
    least: float | None = None
    bend: float | None = None
    smallest: float | None = None
    largest: float | None = None
    resolution: float = 0.0

    @property
    def is_numeric(self) -> bool:
        return self.kind not in ("category", "ignored")

    @property
    def limits(self) -> tuple[float, float]:
        """A cell beyond them is missing."""
        if self.kind == "category":
            return 0, len(self.categories) - 1
        low, high = self.low, self.high
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def can_be_missing(self) -> bool:
        return self.gaps or self.limits != (-math.inf, math.inf)

    @property
    def features(self) -> list[tuple[Transform, float]]:
        """Each with its parameter. Two categories need only one."""
        if self.kind == "category":
            first = int(len(self.categories) == 2)
            own = [(Transform.CATEGORY, float(k)) for k in range(first, len(self.categories))]
        else:
            own = [(Transform.NUMBER, 0) if self.knee is None else (Transform.LOGARITHM, self.knee)]
        return own + [(Transform.MARK, 0.0)] * self.marked


NUMBER, IGNORED = Encoding(), Encoding("ignored")
Encodings = tuple[Encoding, ...]
