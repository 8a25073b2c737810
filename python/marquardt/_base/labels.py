"""Class labels as users have them, and as networks need them."""

from __future__ import annotations

import numbers
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marquardt import _core
from marquardt._base.arrays import as_frame
from marquardt._base.text import enumerated
from marquardt._base.warn import warn

Labels = NDArray[Any]


def encode_labels(labels: object, classes: Labels | None) -> tuple[Labels, NDArray[np.bool_]]:
    """The classes (sorted, unless they are given), and a one-hot row for each label.

    A missing label has a row of zeros.
    """
    given, present = _present_labels(labels)
    found, codes = np.unique(given, return_inverse=True)
    if classes is None:
        classes = _without_twins(found)
    places = {_bare(label): k for k, label in enumerate(classes.tolist())}
    if new := [label for label in found.tolist() if _bare(label) not in places]:
        raise ValueError(f"the model does not know the label(s) {new!r:.200}")
    advice = "For a quantity, use fit."
    _core.require_memory(len(present) * len(classes), f"A table of {len(classes)} classes", advice)
    places_of_rows = np.full(len(present), -1)
    places_of_rows[present] = np.array([places[_bare(label)] for label in found.tolist()])[codes]
    return classes, places_of_rows[:, None] == np.arange(len(classes))


def with_new_classes(classes: Labels, labels: object) -> Labels:
    """`classes`, followed by any other labels."""
    found, known = encode_labels(labels, None)[0], set(map(_bare, classes.tolist()))
    new = found[[_bare(label) not in known for label in found.tolist()]] if len(found) else found
    if len(new) and (new.dtype.kind == "U") != (classes.dtype.kind == "U"):
        raise TypeError(f"labels must be like {classes[0].item()!r}, got {new[0].item()!r}")
    return np.concatenate([classes, new]) if len(new) else classes


def warn_of_case(labels: Iterable[object], place: str) -> None:
    """Such labels may be one thing or two, as are "mW" and "MW"."""
    spellings = defaultdict(list)
    for label in labels:
        spellings[str(label).casefold()].append(label)
    if twins := [" and ".join(map(repr, same)) for same in spellings.values() if len(same) > 1]:
        warn(
            f"{place} has labels that differ only in case: {enumerated(twins)}. They count as "
            "different; if they are the same, spell them alike"
        )


def is_gap(entry: Any) -> bool:
    """None and blank text are. So are NaN, NaT and pandas.NA, which do not equal themselves."""
    if entry is None or isinstance(entry, str):
        return not (entry and entry.strip())
    is_itself = entry == entry
    return is_itself is not True and is_itself is not np.True_


def _bare(label: object) -> object:
    return label.strip() if isinstance(label, str) else label


def _without_twins(classes: Labels) -> Labels:
    """Labels come back as they went in, unless only the spaces around them tell two apart."""
    bare = np.unique([_bare(label) for label in classes.tolist()])
    return classes if len(bare) == len(classes) else bare


def as_labels(labels: object) -> Labels:
    """A vector of booleans, numbers or text, with none missing."""
    given, present = _present_labels(labels)
    if not present.all():
        raise ValueError(f"label {np.argmin(present)} is missing")
    return given


def _present_labels(labels: Any) -> tuple[Labels, NDArray[np.bool_]]:
    """Those that are not missing, and which they are. Empty text is a label like any other."""
    frame, missing = as_frame(labels), np.ma.getmask(labels)
    if frame is not None and len(frame.columns) == 1:
        column = frame.get_column(frame.columns[0])
        missing, array = column.is_null().to_numpy(), column.to_numpy()
    elif isinstance(labels, list | tuple):
        array = np.array(labels, dtype=object)  # or NumPy would turn numbers among text into text
    else:
        array = np.asarray(labels)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)) or array.size == 0:
        hint = "; for one-hot rows, pass labels.argmax(axis=1)" if array.ndim == 2 else ""
        raise ValueError(f"labels must hold one label per row, got shape {array.shape}{hint}")
    array, present = array.ravel(), np.ones(array.size, dtype=bool) & ~np.ravel(missing)
    if array.dtype.kind == "f":
        present &= ~np.isnan(array)
    elif array.dtype.kind in "OT":
        present[present] = [isinstance(s, str) or not is_gap(s) for s in array[present]]
    array = array[present]
    if array.dtype.kind in "OT":
        array = _of_one_kind(array.tolist())
    if array.dtype.kind not in "biufU":
        raise TypeError(f"labels must be text, booleans or numbers, got dtype {array.dtype}")
    if array.dtype.kind == "f" and np.isinf(array).any():
        row = np.flatnonzero(present)[np.argmax(np.isinf(array))]
        raise ValueError(f"the label of row {row} is infinite; mark a missing one with NaN")
    return np.asarray(array), present


def _of_one_kind(entries: list[Any]) -> Labels:
    kinds = set(map(type, entries))
    for family in str, numbers.Real | np.bool_:
        if all(issubclass(kind, family) for kind in kinds):
            return np.array(entries)
    names = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise TypeError(f"labels must be all text or all numbers, got {names}")
