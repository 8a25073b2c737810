"""The labels of a table's columns and rows: taking them from frames, and matching them later."""

from __future__ import annotations

from typing import Any

from marquardt._base.arrays import as_frame, in_memory

Names = tuple[str, ...]


def column_names(data: Any) -> Names | None:
    """The names of a DataFrame's columns or of a Series, if it has any. Numbers are names too."""
    frame = as_frame(data)
    if frame is None or (_is_series(data) and getattr(data, "name", None) in (None, "")):
        return None
    return tuple(map(str, frame.columns))


def by_name(data: Any, names: Names | None, name: str) -> Any:
    """A DataFrame's columns in the order of `names`. Data without names goes by position."""
    data = in_memory(data)
    frame = None if names is None else as_frame(data)
    if names is None or frame is None:
        return data
    if _is_series(data):
        return _series_by_name(data, names, name)
    labels = [str(label) for label in frame.columns]
    if tuple(labels) == names:
        return data
    return frame[:, _positions(labels, names, name)].to_native()


def require_aligned(**tables: Any) -> None:
    """Rows are paired by position, which pandas objects in different orders do not expect."""
    indexed = [(name, t.index) for name, t in tables.items() if hasattr(t, "iloc")]
    for name, index in indexed[1:]:
        first, wanted = indexed[0]
        if len(index) != len(wanted) or index.equals(wanted):
            continue
        if index.isin(wanted).all() and wanted.isin(index).all():
            raise ValueError(
                f"the index of {name} has the labels of {first}'s in another order. To pair rows "
                f"by label, pass {name}.loc[{first}.index]; to pair them by position, pass "
                f"{name}.to_numpy()"
            )


def _is_series(data: object) -> bool:
    return len(getattr(data, "shape", ())) < 2


def _series_by_name(series: Any, names: Names, name: str) -> Any:
    """It is one column, or else a pandas row, which has the names in its index."""
    own, index = column_names(series), getattr(series, "index", None)
    if own == names:
        return series
    is_row = hasattr(series, "iloc") and (len(names) > 1 or series.index.dtype.kind == "O")
    labels = [str(label) for label in index] if is_row and index is not None else []
    if len(names) > 1 and labels == [str(k) for k in range(len(labels))] and names[0] not in labels:
        return series
    if labels and (len(names) > 1 or names[0] in labels):
        return series.to_numpy()[_positions(labels, names, name)]
    if own is not None and len(names) == 1:
        raise ValueError(
            f"{name} is a Series named {own[0]!r}, but the model's column is {names[0]!r}; "
            f"rename it, or pass {name}.to_numpy()"
        )
    return series


def _positions(labels: list[str], names: Names, name: str) -> list[int]:
    places = {label: j for j, label in enumerate(labels)}
    missing = [wanted for wanted in names if wanted not in places]
    if missing:
        raise ValueError(f"{name} lacks the column(s) {missing!r:.300}; it has {labels!r:.300}")
    return [places[wanted] for wanted in names]
