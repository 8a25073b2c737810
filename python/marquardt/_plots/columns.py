"""A model's columns on an axis: numbers, dates, durations and categories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from marquardt._base.arrays import Array
from marquardt._base.names import require_aligned
from marquardt._data.encoding import Encoding
from marquardt._models.model import Model
from marquardt._plots.axes import _column, _literal, _require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS, _LONGEST_TICK, _LETTERS_ACROSS = 40, 24, 60
_DURATIONS = ("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1)


class Input(NamedTuple):
    """One input of some rows. Its `cells` are NaN where they are missing or wild."""

    column: int
    name: str
    encoding: Encoding
    cells: Array

    @classmethod
    def of(cls, model: Model, table: Array, which: int | str) -> Input:
        j, name = _column(which, model.input_names, model.inputs.count, "input")
        encoding, cells = model.inputs.encodings[j], honest(model, table, [j])[:, 0]
        if encoding.kind == "ignored":
            raise ValueError(f"the model does not read {model.inputs.label(j)}")
        if np.isnan(cells).all():
            raise ValueError(f"X has no value in {model.inputs.label(j)} that the model knows")
        return cls(j, name, encoding, cells)

    @property
    def label(self) -> str:
        return f"{self.name} ({self._unit[0]})" if self.encoding.kind == "duration" else self.name

    @property
    def _unit(self) -> tuple[str, int]:
        return unit_for(np.nanmax(np.abs(self.cells)))

    def shown(self, values: Array) -> Any:
        """As matplotlib takes them."""
        if self.encoding.kind == "date":
            return (values * 1e6).astype("datetime64[us]")
        return values / self._unit[1] if self.encoding.kind == "duration" else values

    def scale(self, ax: Axes, values: Array) -> None:
        if self.encoding.kind == "date":
            from matplotlib.dates import ConciseDateFormatter

            ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
        elif spans_decades(self.encoding, values):
            ax.set_xscale("log")


def output_of(model: Model, output: int | str) -> tuple[int, str]:
    _require(model, "model", Model)
    return _column(output, model.output_names, model.outputs.count, "output")


def rows_of(model: Model, X: object) -> Array:
    """With each category as its place, which `predict` would take for a label."""
    table = model._table(X)[0].astype(np.float64)
    if not len(table):
        raise ValueError("X has no rows")
    return table


def compared(model: Model, X: object, y: object, k: int) -> tuple[Array, Array, Array]:
    """The rows, and the predicted and the observed values of output k."""
    require_aligned(X=X, y=y)
    table = rows_of(model, X)
    predicted, observed = model._compiled.predict(table)[:, k], model._observed(table, y)[:, k]
    if np.isnan(predicted - observed).all():
        raise ValueError("no row has both a target and a prediction")
    return table, predicted, observed


def honest(model: Model, table: Array, columns: Sequence[int]) -> Array:
    """These columns, with NaN for wild values and unknown categories."""
    cells = table[:, columns]
    return np.where(model.inputs.missing(table, np.array(columns)) | np.isinf(cells), np.nan, cells)


def spans_decades(encoding: Encoding, values: Array) -> bool:
    """Whether the model takes logarithms, and an axis would gain by them."""
    return encoding.knee is not None and bool(0 < 10 * np.nanmin(values) < np.nanmax(values))


def unit_for(seconds: float) -> tuple[str, int]:
    """Its name, and its length in seconds."""
    return next((unit for unit in _DURATIONS if seconds >= 3 * unit[1]), _DURATIONS[-1])


def jitter(count: int) -> Array:
    """Evenly spread offsets, so that the rows of one category do not hide each other."""
    return np.asarray((np.arange(count) * 0.6180339887 % 1 - 0.5) * 0.5, dtype=np.float64)


def dots(count: int) -> dict[str, Any]:
    """The more there are, the fainter."""
    alpha = float(np.clip(15 / np.sqrt(count), 0.08, 0.6))
    return {"marker": ".", "linestyle": "", "alpha": alpha, "mew": 0, "rasterized": count > 5000}


def ticks(labels: Sequence[object]) -> tuple[range, list[str]]:
    """The places and the texts of as many labels as an axis has room for."""
    places = range(0, len(labels), -(-len(labels) // _MOST_TICKS))
    texts = (str(labels[k]) for k in places)
    half = _LONGEST_TICK // 2  # labels often differ only at their ends
    short = (t if len(t) <= _LONGEST_TICK else f"{t[:half]}…{t[1 - half :]}" for t in texts)
    return places, list(map(_literal, short))


def name_places(ax: Axes, labels: Sequence[object]) -> None:
    """Puts the labels at x = 0, 1, …"""
    places, texts = ticks(labels)
    ax.set_xticks(places, texts)
    if len(texts) * (max(map(len, texts)) + 2) > _LETTERS_ACROSS:
        ax.tick_params("x", labelrotation=90, labelsize="small")
    ax.set_xlim(-0.5, len(labels) - 0.5)
