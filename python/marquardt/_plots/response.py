"""The picture of a fitted model along one input."""

from __future__ import annotations

from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marquardt._base import checks
from marquardt._base.arrays import Array, Mask, as_finite, in_memory
from marquardt._base.labels import encode_labels, with_new_classes
from marquardt._base.names import require_aligned
from marquardt._base.text import enumerated
from marquardt._data.tables import read_table
from marquardt._models.classifier import ClassifierModel
from marquardt._models.model import Model
from marquardt._plots.axes import _axes, _legend_beside, _literal, _require
from marquardt._plots.columns import (
    Input,
    compared,
    dots,
    jitter,
    name_places,
    output_of,
    rows_of,
    spans_decades,
    unit_for,
)
from marquardt._plots.sections import Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS, _MOST_HELD, _MOST_CLASSES, _TITLE_WIDTH = 400, 6, 10, 75
_MARKS: dict[str, Any] = {"marker": "|", "mew": 1}


class _Sweep(NamedTuple):
    """An input, the `values` that it takes, and the `rows` that have them."""

    model: Model
    x: Input
    section: Section
    values: Array
    rows: Array
    has_levels: bool

    @classmethod
    def of(cls, model: Model, table: Array, along: int | str, given: object) -> _Sweep:
        x = Input.of(model, table, along)
        section, seen = Section(model, table, x.column), np.unique(x.cells[~np.isnan(x.cells)])
        is_flag = given is None and x.column in section.discrete and seen.tolist() == [0, 1]
        has_levels = bool(x.encoding.categories) or is_flag
        if given is not None:
            values = _read(given, x)
        elif has_levels:
            values = seen
        elif spans_decades(x.encoding, seen):
            values = np.geomspace(seen[0], seen[-1], _CURVE_POINTS)
        else:
            margin = float(len(seen) == 1)
            values = np.linspace(seen[0] - margin, seen[-1] + margin, _CURVE_POINTS)
        return cls(model, x, section, values, section.possible_rows(values), has_levels)

    @property
    def places(self) -> Any:
        return np.arange(len(self.values)) if self.has_levels else self.x.shown(self.values)

    def data(self) -> tuple[Mask, Any, Array]:
        """Which of the user's rows are in view, their places, and the sweep's rows for them."""
        cells = self.x.cells
        if not self.has_levels:
            shown = (cells >= self.values.min()) & (cells <= self.values.max())
            return shown, self.x.shown(cells[shown]), self.section.rows(cells[shown])
        shown = np.isin(cells, self.values)
        places = np.argmax(cells[shown, None] == self.values, axis=1)
        return shown, places + jitter(len(places)), self.rows[places]

    def axes(self, ax: Axes | None, label: str) -> Axes:
        ax = _axes(ax, self.x.label, label)
        others = np.unique(self.model.inputs.sources[self.model.inputs.kept]).tolist()
        held = [self._setting(j, self.section.held[j]) for j in others if j != self.x.column]
        notes = [f"at {enumerated(held, _MOST_HELD)}"] if held else []
        if self.has_levels:
            changes = [self.section.changed(row) for row in self.rows]
            names = [self._text(self.x.column, value) for value in self.values]
            name_places(ax, [n + " *" * bool(len(c)) for n, c in zip(names, changes, strict=True)])
            if len(moved := np.unique(np.concatenate(changes))):
                which = enumerated(map(self._name, moved.tolist()), _MOST_HELD)
                notes.append(f"* with {which} as in a row that has this value")
        if notes:
            lines = (_literal(fill(note, _TITLE_WIDTH)) for note in notes)
            ax.set_title("\n".join(lines), size="small")
        return ax

    def _name(self, j: int) -> str:
        return self.model.input_names[j] if self.model.input_names else f"input {j}"

    def _setting(self, j: int, value: float) -> str:
        return f"{self._name(j)}\xa0=\xa0{self._text(j, value)}"

    def _text(self, j: int, value: float) -> str:
        encoding = self.model.inputs.encodings[j]
        if np.isnan(value):
            return "missing"
        if encoding.kind == "date":
            return str(np.datetime_as_string(np.datetime64(int(value), "s"), "auto"))
        if encoding.categories:
            return encoding.categories[int(value)]
        if encoding.kind == "duration":
            unit, seconds = unit_for(abs(value))
            return f"{value / seconds:.4g}\xa0{unit}"
        return f"{value:.4g}"


def model_response(
    model: Model | ClassifierModel,
    X: ArrayLike,
    along: int | str = 0,
    *,
    y: ArrayLike | None = None,
    output: Any = None,
    values: ArrayLike | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """One output, or the probability of each class, along one input.

    The other numbers are held at their medians in `X`. Categories and columns with two values are
    held at their commonest mix in `X`, and leave it only for a level that does not go with it.

    Args:
        model: A `Model` or a `ClassifierModel`.
        X: Rows like those that it was fitted on.
        along: The name or the index of the input.
        y: The targets or labels of the rows, to draw them. A target is moved by as much as the
            model says that the held values would change it.
        output: The name or the index of an output, by default the first; or the label of a class.
        values: Those that the input takes. By default it crosses its range in `X`.
        level: If the model has error bars, the wide band holds a new observation with this chance,
            and the narrow one the mean.
        ax: The axes to draw on.
    """
    _require(model, "model", Model, ClassifierModel)
    level = checks.number(level, "level", above=0, below=1)
    inner = model.model if isinstance(model, ClassifierModel) else model
    sweep = _Sweep.of(inner, rows_of(inner, X), along, values)
    if np.isnan(inner._compiled.predict(sweep.rows)).all():
        raise ValueError("X has a column without a value, in which the model fills no gaps")
    if isinstance(model, ClassifierModel):
        ax = _probabilities(model, sweep, X, y, output, ax)
    else:
        ax = _output(sweep, X, y, 0 if output is None else output, level, ax)
    if not sweep.has_levels:
        sweep.x.scale(ax, sweep.values)
    return ax


def _read(values: Any, x: Input) -> Array:
    if x.encoding.kind != "number":
        values = read_table(values, (x.encoding,), None, "values")[0]
    numbers = as_finite(values, "values").ravel()
    if not numbers.size:
        raise ValueError("values is empty")
    if x.encoding.categories and not np.isin(numbers, range(len(x.encoding.categories))).all():
        raise ValueError(f"values must be among {enumerated(map(repr, x.encoding.categories))}")
    return numbers


def _output(
    sweep: _Sweep, X: object, y: object, output: int | str, level: float, ax: Axes | None
) -> Axes:
    model, places = sweep.model, sweep.places
    k, name = output_of(model, output)
    data = None if y is None else _moved(sweep, *compared(model, X, y, k)[1:], k)
    curve = model._compiled.predict(sweep.rows)[:, k]
    ax = sweep.axes(ax, name)
    (line,) = ax.plot(places, curve, "o" if sweep.has_levels else "-", zorder=3)
    if model.uncertainty is not None:
        for noise, subject, alpha in (True, "an observation", 0.15), (False, "the mean", 0.35):
            low, high = (side[:, k] for side in model._bounds(sweep.rows, level, noise, None))
            label = f"{100 * level:g}% for {subject}"
            style = {"color": line.get_color(), "alpha": alpha, "lw": 0, "label": label}
            if sweep.has_levels:
                ax.bar(places, high - low, 0.6, low, **style)  # type: ignore[arg-type]
                ax.use_sticky_edges = False
            else:
                ax.fill_between(places, low, high, **style)  # type: ignore[arg-type]
    if data is not None:
        label = "observed" if model.inputs.count == 1 else "observed, moved to the held values"
        ax.plot(*data, color="0.15", label=label, **dots(max(len(data[1]), 1)))
    if spans_decades(model.outputs.encodings[k], curve):
        ax.set_yscale("log")
    if model.uncertainty is not None or data is not None:
        ax.legend(fontsize="small")
    return ax


def _moved(sweep: _Sweep, predicted: Array, observed: Array, k: int) -> tuple[Any, Array]:
    """Partial residuals: each row's error, added to the curve. That of a logarithm is a factor."""
    shown, places, rows = sweep.data()
    curve = sweep.model._compiled.predict(rows)[:, k]
    if sweep.model.outputs.are_logarithms[k]:
        return places, curve * observed[shown] / predicted[shown]
    return places, curve + (observed - predicted)[shown]


def _probabilities(
    classifier: ClassifierModel, sweep: _Sweep, X: object, y: Any, output: object, ax: Axes | None
) -> Axes:
    classes, curves = classifier.classes.tolist(), sweep.model._compiled.predict(sweep.rows)
    chosen = sorted(np.argsort(-curves.max(axis=0), kind="stable")[:_MOST_CLASSES].tolist())
    if output is not None:
        if output not in classes:
            raise ValueError(
                f"output must be one of {enumerated(map(repr, classes))}, got {output!r:.80}"
            )
        chosen = [classes.index(output)]
    members = None if y is None else _one_hot(classifier, X, y, len(sweep.x.cells))
    ax = sweep.axes(ax, "probability")
    shown, places, _ = sweep.data()
    for lane, k in enumerate(chosen):
        style = "o" if sweep.has_levels else "-"
        (line,) = ax.plot(sweep.places, curves[:, k], style, label=_literal(classes[k]))
        if members is not None:  # a lane of marks for each class, under the curves
            own = places[members[shown, k]]
            height = np.full(len(own), -0.05 - 0.04 * lane)
            ax.plot(own, height, color=line.get_color(), **dots(len(own) + 1) | _MARKS)
    ax.set_ylim(-0.03 - (0 if members is None else 0.02 + 0.04 * len(chosen)), 1.03)
    ax.set_yticks(np.linspace(0, 1, 6))
    _legend_beside(ax)
    if output is None and len(chosen) < len(classes) and (legend := ax.get_legend()):
        legend.set_title(f"{len(chosen)} of {len(classes):,}")
    return ax


def _one_hot(classifier: ClassifierModel, X: object, labels: Any, rows: int) -> Mask:
    require_aligned(X=X, y=labels)
    labels = in_memory(labels)
    one_hot = encode_labels(labels, with_new_classes(classifier.classes, labels))[1]
    if len(one_hot) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(one_hot)} labels")
    return one_hot
