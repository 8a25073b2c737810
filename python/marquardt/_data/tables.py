"""Tables of numbers, text and dates as numbers alone. An array of numbers stays a view."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from marquardt._base.arrays import Array, Numbers, as_frame, as_inputs, as_numbers, column_label
from marquardt._base.labels import warn_of_case
from marquardt._base.names import Names
from marquardt._data.cells import OTHER_SEPARATOR, Cells, label_of, seconds
from marquardt._data.encoding import IGNORED, Encoding, Encodings

# Numbers, NumPy's dates or durations, or anything else.
Column = Numbers | Cells
_TIMES = {"M": "date", "m": "duration"}


def split_table(
    data: Any, count: int | None, names: Names | None, name: str
) -> tuple[Numbers | list[Column], int]:
    """An array of numbers or a list of columns, and how many axes the table came with."""
    if (frame := as_frame(data)) is not None and (len(data.shape) == 2 or count in (1, None)):
        types = set(frame.schema.values())
        if not types:
            raise ValueError(f"{name} has no columns. {OTHER_SEPARATOR}")
        if len(types) > 1 or not all(dtype.is_float() for dtype in types):
            as_inputs(np.broadcast_to(0.0, frame.shape), count, name)
            places = (f"{column_label(j, names)} of {name}" for j in range(frame.shape[1]))
            return list(map(_of_series, frame.iter_columns(), places)), len(data.shape)
        data = frame.to_numpy() if len(data.shape) == 2 else frame.to_numpy()[:, 0]
    try:
        return as_inputs(data, count, name)
    except TypeError:
        array = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
        if array.dtype.kind not in "OUSTMm" or (array.ndim == 0 and not _is_cell(data)):
            raise
    shape = as_inputs(np.broadcast_to(0.0, array.shape), count, name)[0].shape
    columns = enumerate(array.reshape(shape).T)
    return [_of_array(own, f"{column_label(j, names)} of {name}") for j, own in columns], array.ndim


def find_encodings(
    table: Numbers | list[Column], counted: NDArray[np.bool_] | None, most_categories: int
) -> Encodings:
    """The kind of each column. Only the `counted` rows give it categories."""
    if isinstance(table, np.ndarray):
        return (of_type(table.dtype),) * int(table.shape[1])
    return tuple(_encoding(column, counted, most_categories) for column in table)


def of_type(dtype: np.dtype[Any]) -> Encoding:
    if dtype.kind in _TIMES:
        return Encoding(_TIMES[dtype.kind])
    is_narrow = dtype.kind == "f" and dtype.itemsize < 8
    return Encoding(resolution=2 * float(np.finfo(dtype).eps) if is_narrow else 0.0)


def as_table(
    table: Numbers | list[Column], encodings: Encodings, names: Names | None, name: str
) -> Numbers:
    """In an array of numbers, a category is its label if labels are numbers, or else its place."""
    if isinstance(table, np.ndarray):
        by_label = [j for j, e in enumerate(encodings) if e.categories and _are_numbers(e)]
        if by_label:
            table = table.astype(np.float64)
        for j in by_label:
            table[:, j] = _places(Cells.of(table[:, j].tolist(), name), encodings[j])
        return table
    values = np.empty((len(table[0]), len(table)), order="F")
    for j, (column, encoding) in enumerate(zip(table, encodings, strict=True)):
        values[:, j] = _values(column, encoding, f"{column_label(j, names)} of {name}")
    return values


def read_table(
    data: object, encodings: Encodings, names: Names | None, name: str
) -> tuple[Numbers, int]:
    """Rows for columns whose encodings are known, and how many axes they came with."""
    table, axes = split_table(data, len(encodings), names, name)
    return as_table(table, encodings, names, name), axes


def as_given(table: Array, encodings: Encodings) -> Array:
    """The array of numbers that `as_table` turns into this one."""
    for j, encoding in enumerate(encodings):
        if encoding.categories and _are_numbers(encoding):
            labels = [float(label) for label in encoding.categories]
            places = np.nan_to_num(table[:, j], nan=len(labels)).astype(np.intp)
            table[:, j] = np.array([*labels, np.nan, max(labels) + 1])[places]
    return table


def read_numbers(data: Any, names: Names | None, name: str) -> Numbers:
    """As `as_numbers`, but text is refused by its column and its first cell."""
    try:
        return as_numbers(data, name)
    except TypeError:
        table, _ = split_table(data, None, names, name)
        for column in table if isinstance(table, list) else ():
            if isinstance(column, Cells):
                column.parsed("number")
        raise


def _is_cell(data: object) -> bool:
    return isinstance(data, str) or hasattr(data, "isoformat") or hasattr(data, "total_seconds")


def _of_series(series: Any, place: str) -> Column:
    import narwhals

    dtype = series.dtype
    if dtype.is_float():
        return as_numbers(series.to_numpy(), place)
    if dtype.is_numeric() or dtype == narwhals.Boolean:
        return np.asarray(series.cast(narwhals.Float64).to_numpy())
    if dtype in (narwhals.Categorical, narwhals.Enum):
        return Cells.of(series.to_list(), place, are_labels=True)
    return _of_array(series.to_numpy(), place)


def _of_array(array: Numbers, place: str) -> Column:
    if array.dtype.kind in "fiub":
        return as_numbers(array, place)
    if array.dtype.kind == "c":
        raise TypeError(f"{place} must hold real numbers, got complex numbers")
    return array if array.dtype.kind in _TIMES else Cells.of(array.tolist(), place)


def _encoding(column: Column, counted: NDArray[np.bool_] | None, most_categories: int) -> Encoding:
    if not isinstance(column, Cells):
        return of_type(column.dtype)
    if (kind := column.kind()) != "category":
        return Encoding(kind)
    codes = column.codes if counted is None else column.codes[counted]
    counts = np.bincount(codes[codes >= 0], minlength=len(column.values))
    # The share of labels that stand once is the chance that a new row has a new one (Good 1953).
    of_values = counts[column.are_values]
    if 2 * np.count_nonzero(of_values == 1) > of_values.sum() > 2 or not counts.any():
        return IGNORED
    labels, present = np.array(column.labels, dtype=object), np.flatnonzero(counts)
    warn_of_case(labels[present], column.place)
    ranked = sorted(present, key=lambda k: (-counts[k], labels[k]))
    return Encoding("category", tuple(sorted(set(labels[ranked[:most_categories]]))))


def _values(column: Column, encoding: Encoding, place: str) -> Numbers | float:
    if encoding.kind == "ignored":
        return 0.0
    if encoding.kind == "category":
        cells = column if isinstance(column, Cells) else Cells.of(column.tolist(), place)
        places = _places(cells, encoding)
        if not (isinstance(column, Cells) or _are_numbers(encoding)) and np.all(places == -1):
            raise TypeError(
                f"{place} must hold labels such as {encoding.categories[0]!r}, got numbers"
            )
        return places
    if isinstance(column, Cells):
        return column.parsed(encoding.kind)
    kind = of_type(column.dtype).kind
    if kind != encoding.kind and not np.isnan(column).all():
        raise TypeError(f"{place} must hold {encoding.kind}s, as in training, got {kind}s")
    return column if kind == "number" else seconds(column)


def _places(cells: Cells, encoding: Encoding) -> Array:
    places, labels = {label: k for k, label in enumerate(encoding.categories)}, cells.labels
    if unknown := [label for label in labels if label not in places]:
        folded = {label.casefold() for label in places}
        twins = {label.casefold() for label in unknown} & folded
        warn_of_case([s for s in [*places, *unknown] if s.casefold() in twins], cells.place)
    return cells.spread([places.get(label, -1) for label in labels])


def _are_numbers(encoding: Encoding) -> bool:
    try:
        return all(label == label_of(float(label)) for label in encoding.categories)
    except ValueError:
        return False
