"""The one place where users' arrays are checked and converted.

Numeric arrays pass through as views, whatever their strides: the core reads them in blocks.
"""

from __future__ import annotations

import numbers
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Numbers = NDArray[Any]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Shape = tuple[int, ...]

_READ_IN_PLACE = frozenset(np.dtype(order + code) for order in "<>" for code in "dfe?bhilqBHILQ")
_KIND_NAMES = {
    "c": "complex numbers",
    "U": "text",
    "S": "text",
    "T": "text",
    "M": "dates",
    "m": "durations",
    "V": "records",
}


_PLAIN = np.ndarray, list, tuple, range, numbers.Number, type(None)


def in_memory(data: Any) -> Any:
    """Lazy frames computed, and other tables with names as pandas objects, so that those count."""
    library = type(data).__module__.split(".")[0]
    if isinstance(data, _PLAIN) or library == "pandas" or is_dask_array(data):
        return data
    if library == "xarray" and hasattr(data, "to_pandas"):
        axes = getattr(data, "ndim", 1)
        has_names = axes == 1 or (axes == 2 and data.dims[1] in data.coords)
        return data.to_pandas() if has_names else data.to_numpy()
    if library in ("dask", "dask_expr"):
        return data.compute()
    import narwhals

    found = narwhals.from_native(data, allow_series=True, pass_through=True)
    if isinstance(found, narwhals.LazyFrame):
        return found.collect().to_native()
    return data.to_pandas() if found is data and hasattr(data, "column_names") else data


def as_frame(data: object) -> Any:
    """A narwhals frame if `data` is a DataFrame or a Series of any library, and otherwise None."""
    if isinstance(data, _PLAIN):
        return None
    import narwhals

    native = narwhals.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(native, narwhals.Series):
        return native.to_frame()
    return native if isinstance(native, narwhals.DataFrame) else None


def is_dask_array(data: object) -> bool:
    return "dask.array" in sys.modules and isinstance(data, sys.modules["dask.array"].Array)


def _frame_values(frame: Any, name: str) -> Numbers:
    import narwhals

    schema = frame.schema
    if all(dtype.is_float() or dtype.is_integer() for dtype in schema.values()):
        values = frame.to_numpy()
        if values.dtype == np.float64:
            return np.asarray(values)
    values = np.empty(frame.shape, order="F")
    for j, (label, dtype) in enumerate(schema.items()):
        column = frame.get_column(label)
        # A cast would silently parse text, so the type is checked first.
        if dtype.is_numeric() or dtype == narwhals.Boolean:
            values[:, j] = column.cast(narwhals.Float64).to_numpy()
        elif dtype == narwhals.Object or column.null_count() == len(column):
            entries = np.where(
                column.is_null().to_numpy(), np.nan, column.to_numpy().astype(object)
            )
            values[:, j] = as_numbers(entries, f"column {label!r} of {name}")
        else:
            raise TypeError(f"{name} must hold real numbers, but column {label!r} is {dtype}")
    return values


def _object_values(array: Numbers, name: str) -> Array:
    for entry in array.flat:
        if not (entry is None or isinstance(entry, numbers.Real | Decimal | np.bool_)):
            kind = "text" if isinstance(entry, str) else type(entry).__name__
            raise TypeError(f"{name} must hold real numbers, got {kind}: {entry!r:.80}")
    try:
        return array.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} holds a number too large for float64") from error


def as_numbers(data: object, name: str) -> Numbers:
    """An array of real numbers that the core can read. Masked and null entries become NaN."""
    if type(data) is np.ndarray and data.dtype in _READ_IN_PLACE:
        return data
    if isinstance(data, np.ma.MaskedArray):
        values = as_numbers(data.data, name)
        return np.where(data.mask, np.nan, values) if np.ma.is_masked(data) else values
    if (frame := as_frame(data)) is not None:
        values = _frame_values(frame, name)
        return values if len(getattr(data, "shape", ())) == 2 else values[:, 0]
    if is_dask_array(data):  # its own conversion to NumPy drops a mask
        return as_numbers(cast(Any, data).compute(), name)
    if hasattr(data, "toarray"):
        raise TypeError(f"{name} is a sparse {type(data).__name__}; pass {name}.toarray()")
    if isinstance(data, list | tuple) and np.ma.MaskedArray in map(type, data):
        data = [as_numbers(row, name) for row in data]
    try:
        array = np.asanyarray(data)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular, but its rows differ in length") from error
    if isinstance(array, np.ma.MaskedArray):  # as from a NetCDF variable
        return as_numbers(array, name)
    array = np.asarray(array)
    if array.dtype in _READ_IN_PLACE:
        return array
    if array.dtype.kind == "O" and data is not None:
        return _object_values(array, name)
    if array.dtype.kind not in "fiu":
        kind = _KIND_NAMES.get(array.dtype.kind, "None")
        raise TypeError(f"{name} must hold real numbers, got {kind} (dtype {array.dtype})")
    return array.astype(np.float64)


def as_finite(data: object, name: str, shape: Shape | None = None) -> Array:
    """A small array such as a weight matrix, as float64."""
    array = as_numbers(data, name).astype(np.float64, copy=False)
    if shape is not None and array.shape != shape:
        if array.squeeze().shape != tuple(extent for extent in shape if extent != 1):
            raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
        array = array.reshape(shape)
    require_finite(array, name)
    return array


def column_label(column: int, names: Sequence[str] | None) -> str:
    return f"column {column if names is None else repr(names[column])}"


def require_finite(
    array: Numbers,
    name: str,
    *,
    allow_nan: bool = False,
    first_row: int = 0,
    names: Sequence[str] | None = None,
) -> None:
    """Name the first entry that is not finite, counting rows from `first_row`."""
    table = array if array.ndim == 2 else array.reshape(-1, 1)
    for block in row_blocks(*table.shape):
        bad = np.isinf(table[block]) if allow_nan else ~np.isfinite(table[block])
        if bad.any():
            row, column = np.argwhere(bad)[0]
            what = "NaN" if np.isnan(table[block][row, column]) else "infinity"
            place = f"row {row + first_row + block.start}, {column_label(column, names)}"
            remedy = "mark a missing value with NaN" if allow_nan else "put a number there"
            raise ValueError(f"{name} has {what} in {place}; {remedy}")


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Slices of about two megabytes, for NumPy work on data that may not fit in memory."""
    step = max(1, 2**18 // max(columns, 1))
    return [slice(first, min(first + step, rows)) for first in range(0, rows, step)]


def _transpose_hint(name: str, applies: bool) -> str:
    return f". Samples are rows here: if yours are columns, transpose: {name}.T" if applies else ""


def as_inputs(data: object, columns: int | None, name: str = "P") -> tuple[Numbers, int]:
    """Inputs as (Q, R), and how many axes they came with.

    A 1-D array is one sample, unless one column (or any number: None) is expected.
    """
    array = as_numbers(data, name)
    shape = array.shape
    if array.ndim > 2:
        raise ValueError(f"{name} must have one sample per row, got shape {shape}")
    if array.size == 0:
        raise ValueError(f"{name} has no {'columns' if len(array) else 'rows'}: shape {shape}")
    if array.ndim < 2:
        array = array.reshape((-1, 1) if columns in (1, None) else (1, -1))
    if columns is not None and array.shape[1] != columns:
        hint = _transpose_hint(name, len(shape) == 2 and shape[0] == columns)
        raise ValueError(f"{name} must have {columns} column(s), got shape {shape}{hint}")
    return array, len(shape)


def shaped_like_inputs(result: Array, inputs: int, axes: int) -> Array:
    """(Q, S) results without the axes that 1-D inputs did not have."""
    if axes == 2:
        return result
    if inputs == 1 and result.shape[1] == 1:
        result = result[:, 0]
    return result[0] if inputs > 1 or axes == 0 else result


def as_targets(
    data: object, inputs: Shape, columns: int | None, name: str = "T", inputs_name: str = "P"
) -> Numbers:
    """Targets as (Q, S), for inputs of shape (Q, R)."""
    array = as_numbers(data, name)
    shape, rows = array.shape, inputs[0]
    if array.ndim > 2:
        raise ValueError(f"{name} must have one sample per row, got shape {shape}")
    if array.ndim < 2:
        array = array.reshape((1, -1) if rows == 1 and columns not in (1, None) else (-1, 1))
    if len(array) != rows:
        hint = _transpose_hint(name, array.shape[1] == rows) or _transpose_hint(
            inputs_name, inputs[1] in array.shape and inputs[1] > 1
        )
        raise ValueError(f"{inputs_name} has {rows} rows, but {name} has shape {shape}{hint}")
    if array.shape[1] == 0 or columns not in (None, array.shape[1]):
        raise ValueError(f"{name} must have {columns or 'some'} column(s), got shape {shape}")
    return array


def as_weights(data: object, targets: Shape) -> Numbers | None:
    """Sample weights as (Q, 1) or (Q, S)."""
    if data is None:
        return None
    array = as_numbers(data, "sample_weight")
    if array.shape not in (targets[:1], (targets[0], 1), targets):
        raise ValueError(
            f"sample_weight must have shape {targets[:1]} or {targets}, got {array.shape}"
        )
    array = array.reshape(targets[0], -1)
    require_finite(array, "sample_weight")
    if array.min() < 0:
        raise ValueError(f"sample_weight must not be negative, got {array.min()}")
    if array.max() == 0:
        raise ValueError("sample_weight is zero for every row")
    return array
