"""MATLAB's processing functions. Any chain of those that we take is one scaling per column."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from marquardt._base.arrays import Array
from marquardt._data.columns import Columns
from marquardt._formats.matlab.fields import Field

_MOST_COLUMNS = 2**20


class Processing:
    """z = (x − origin)·gain + offset on the kept columns. The others are constant, at `origin`."""

    def __init__(self, side: Field, *, is_output: bool) -> None:
        """`side` is `net.inputs{1}` or `net.outputs{M}`."""
        size = side["size"].whole()
        if size >= _MOST_COLUMNS:
            raise side["size"].error(f"must be below {_MOST_COLUMNS}, but is {size}")
        self.path, self.is_output = side.path, is_output
        self.origin, self.gain, self.offset = np.zeros(size), np.ones(size), np.zeros(size)
        self.kept = np.arange(size)
        names = function_names(side)
        if not names:
            return
        for name, settings in zip(names, side["processSettings"].cells(len(names)), strict=True):
            if "no_change" in settings.names and settings["no_change"].number():
                continue
            try:
                with np.errstate(all="ignore"):
                    FUNCTIONS[name](self, settings)
            except ValueError as error:
                raise ValueError(f"in {name}, {error}") from None

    def then(self, origin: Array, gain: Array, offset: float) -> None:
        """Follow with z ← (z − origin)·gain + offset."""
        kept = self.kept
        # The first origin stays a subtraction from x, which cancels exactly.
        first = (self.origin[kept] == 0) & (self.gain[kept] == 1) & (self.offset[kept] == 0)
        self.origin[kept[first]] = origin[first]
        self.offset[kept] = np.where(first, 0, self.offset[kept] - origin) * gain + offset
        self.gain[kept] *= gain

    def remove(self, constant: NDArray[np.bool_], z: Array | None) -> None:
        """Follow with dropping some columns, whose values `z` only an output needs."""
        removed, self.kept = self.kept[constant], self.kept[~constant]
        if z is not None:
            self.origin[removed] += (z - self.offset[removed]) / self.gain[removed]

    def columns(self) -> tuple[Columns, Array]:
        """The nearest `Columns`, and what rounding their centers takes from each kept z."""
        kept, center, scale = self.kept, self.origin.copy(), np.zeros_like(self.origin)
        with np.errstate(all="ignore"):
            scale[kept] = 1 / self.gain[kept]
            center[kept] -= self.offset[kept] * scale[kept]
            lost = ((center - self.origin) * self.gain + self.offset)[kept]
        if not (np.isfinite([center, scale]).all() and np.isfinite(lost).all()):
            raise ValueError(f"{self.path}.processSettings gives a gain of 0 or infinity")
        return Columns(center, scale), lost


def function_names(side: Field) -> list[str]:
    """Networks from before R2006a have no processing."""
    if "processFcns" not in side.names:
        return []
    return [name.text() for name in side["processFcns"].cells()]


def _linear_map(
    processing: Processing, settings: Field, origin: Array, gain: Array, offset: float
) -> None:
    """Newer files store the origin and gain that MATLAB applies, and these take precedence."""
    if {"xoffset", "gain"} <= set(settings.names):
        origin, gain = settings["xoffset"].vector(len(origin)), settings["gain"].vector(len(gain))
    # A row that was constant, or not finite, passes unchanged.
    usable = np.isfinite(origin) & np.isfinite(gain) & (gain != 0)
    processing.then(np.where(usable, origin, offset), np.where(usable, gain, 1.0), offset)


def _mapminmax(processing: Processing, settings: Field) -> None:
    """y = (ymax − ymin)·(x − xmin)/(xmax − xmin) + ymin"""
    xmin, xmax = (settings[name].vector(len(processing.kept)) for name in ("xmin", "xmax"))
    ymin, ymax = settings["ymin"].number(), settings["ymax"].number()
    _linear_map(processing, settings, xmin, (ymax - ymin) / (xmax - xmin), ymin)


def _mapstd(processing: Processing, settings: Field) -> None:
    """y = (x − xmean)·ystd/xstd + ymean"""
    xmean, xstd = (settings[name].vector(len(processing.kept)) for name in ("xmean", "xstd"))
    ymean, ystd = settings["ymean"].number(), settings["ystd"].number()
    _linear_map(processing, settings, xmean, ystd / xstd, ymean)


def _removeconstantrows(processing: Processing, settings: Field) -> None:
    rows, keep = np.arange(1, len(processing.kept) + 1), settings["keep"].numbers().ravel()
    stays = np.isin(rows, keep)
    if not np.array_equal(rows[stays], keep):
        raise settings["keep"].error(f"must be rising row numbers up to {len(rows)}")
    count, values = len(rows) - len(keep), None
    if "remove" in settings.names:
        settings["remove"].vector(count)
    if count and processing.is_output:
        values = settings["constants" if "constants" in settings.names else "value"].finite(
            (count,)
        )
    processing.remove(~stays, values)


def _fixunknowns(processing: Processing, settings: Field) -> None:
    """`newff` added this to every network. It does nothing unless the training inputs had NaN."""
    if settings["unknown"].numbers().size:
        raise settings.error(
            "adds inputs that mark NaN, which is not supported. "
            "Fill the gaps, and train again with fit"
        )


FUNCTIONS: dict[str, Callable[[Processing, Field], None]] = {
    "mapminmax": _mapminmax,
    "mapstd": _mapstd,
    "removeconstantrows": _removeconstantrows,
    "fixunknowns": _fixunknowns,
}
