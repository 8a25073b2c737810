"""Class labels as users have them, and as networks need them."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marquardt import _core
from marquardt._base.arrays import as_frame

Labels = NDArray[Any]


def encode_labels(labels: object, classes: Labels | None) -> tuple[Labels, NDArray[np.bool_]]:
    """The classes (sorted, unless they are given), and a one-hot row for each label."""
    found, codes = np.unique(as_labels(labels), return_inverse=True)
    if classes is None:
        classes = found
    else:
        places = {label: k for k, label in enumerate(classes.tolist())}
        if new := [label for label in found.tolist() if label not in places]:
            raise ValueError(f"start does not know the label(s) {new!r:.200}")
        codes = np.array([places[label] for label in found.tolist()])[codes]
    advice = "For a quantity, use fit."
    _core.require_memory(len(codes) * len(classes), f"A table of {len(classes)} classes", advice)
    return classes, codes[:, None] == np.arange(len(classes))


def as_labels(labels: object) -> Labels:
    """A vector of booleans, numbers or text, with none missing."""
    frame = as_frame(labels)
    if frame is not None and len(frame.columns) == 1:
        column = frame.get_column(frame.columns[0])
        _refuse_missing(column.is_null().to_numpy())
        array = column.to_numpy()
    elif isinstance(labels, list | tuple):
        array = np.array(labels, dtype=object)  # or NumPy would turn numbers among text into text
    else:
        array = np.asarray(labels)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)) or array.size == 0:
        hint = "; for one-hot rows, pass labels.argmax(axis=1)" if array.ndim == 2 else ""
        raise ValueError(f"labels must hold one label per row, got shape {array.shape}{hint}")
    if isinstance(labels, np.ma.MaskedArray):
        _refuse_missing(np.ma.getmaskarray(labels))
    array = array.ravel()
    if array.dtype.kind in "OT":
        array = _of_one_kind(array.tolist())
    if array.dtype.kind not in "biufU":
        raise TypeError(f"labels must be text, booleans or numbers, got dtype {array.dtype}")
    if array.dtype.kind == "f":
        _refuse_missing(~np.isfinite(array))
    return np.asarray(array)


def _of_one_kind(entries: list[Any]) -> Labels:
    _refuse_missing([e is None or (isinstance(e, float) and np.isnan(e)) for e in entries])
    kinds = set(map(type, entries))
    for family in str, numbers.Real | np.bool_:
        if all(issubclass(kind, family) for kind in kinds):
            return np.array(entries)
    names = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise TypeError(f"labels must be all text or all numbers, got {names}")


def _refuse_missing(missing: Any) -> None:
    if np.any(missing):
        raise ValueError(f"the label of row {np.argmax(missing)} is missing; drop that row")
