"""Column names: taking them from DataFrames, and matching them later."""

from __future__ import annotations

from marquardt._base.arrays import as_frame

Names = tuple[str, ...]


def column_names(data: object) -> Names | None:
    """The names of a DataFrame's columns or of a Series, if it has any."""
    frame = as_frame(data)
    if frame is None:
        return None
    labels = list(frame.columns)
    is_text = any(isinstance(label, str) and label for label in labels)
    # Numbers such as wavelengths are names too, unless they only count the columns.
    is_chosen = len(labels) > 1 and labels != list(range(len(labels)))
    return tuple(map(str, labels)) if is_text or is_chosen else None


def by_name(data: object, names: Names | None, name: str) -> object:
    """A DataFrame's columns in the order of `names`. Other data goes by position."""
    frame = None if names is None else as_frame(data)
    if names is None or frame is None:
        return data
    if len(getattr(data, "shape", ())) == 1:
        # A pandas row is a Series with the names in its index.
        index = getattr(data, "index", ())
        if len(names) == 1 and (frame.columns[0] == names[0] or names[0] not in index):
            return data
        labels = [str(label) for label in index]
        if not set(labels) & set(names):
            return data
        return frame.to_numpy()[_positions(labels, names, name), 0]
    labels = [str(label) for label in frame.columns]
    if tuple(labels) == names:
        return data
    return frame[:, _positions(labels, names, name)].to_native()


def _positions(labels: list[str], names: Names, name: str) -> list[int]:
    places = {label: j for j, label in enumerate(labels)}
    missing = [wanted for wanted in names if wanted not in places]
    if missing:
        raise ValueError(f"{name} lacks the column(s) {missing}; it has {labels!r:.300}")
    return [places[wanted] for wanted in names]
