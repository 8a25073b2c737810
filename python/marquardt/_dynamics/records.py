"""Records of inputs and outputs as users have them, checked into tables of numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marquardt._base.arrays import (
    Numbers,
    as_inputs,
    as_targets,
    as_weights,
    in_memory,
    require_finite,
)
from marquardt._base.names import Names, by_name, column_names, require_aligned
from marquardt._data.encoding import Encoding, Encodings
from marquardt._data.tables import as_table, find_encodings, read_numbers, split_table
from marquardt._fitting.intake import require_some_input
from marquardt._fitting.policy import Policy

Record = tuple[ArrayLike | None, ArrayLike]


class Channels(NamedTuple):
    """What every record must share: the kind of each input, the number of outputs, their names."""

    inputs: Encodings
    outputs: int
    input_names: Names | None
    output_names: Names | None


class Records(NamedTuple):
    """For each record, u and y as tables of numbers with a row for each step. NaN is a gap."""

    signals: list[tuple[Numbers, Numbers]]
    channels: Channels
    flat: bool

    @classmethod
    def checked(
        cls, u: object, y: object, records: object, known: Channels | None, policy: Policy
    ) -> Records:
        """From `u` and `y`, or from `records`. Without `known` channels, the first gives them."""
        pairs = [(in_memory(u), in_memory(y)) for u, y in _pairs(u, y, records)]
        names = tuple(map(column_names, pairs[0])) if known is None else known[2:]
        counts = (None, None) if known is None else (len(known.inputs), known.outputs)
        tables = []
        for index, (u, y) in enumerate(pairs):
            with _in_record(index, records is not None):
                tables.append(_split(u, y, counts, names[0], names[1]))
            cells, outputs = tables[-1]
            counts = len(cells) if isinstance(cells, list) else cells.shape[1], outputs.shape[1]

        most = policy.cleaning.most_categories
        found = (find_encodings(cells, None, most) for cells, _ in tables)
        encodings = reduce(_joined, found) if known is None else known.inputs
        signals = []
        for index, (cells, outputs) in enumerate(tables):
            with _in_record(index, records is not None):
                inputs = as_table(cells, encodings, names[0], "u")
                require_finite(inputs, "u", allow_nan=True, names=names[0])
            signals.append((inputs, outputs))
        if encodings:
            require_some_input(encodings, names[0], "u")
        has_gaps = np.any([np.isnan(inputs).any(axis=0) for inputs, _ in signals], axis=0)
        encodings = tuple(
            replace(e, gaps=bool(g)) for e, g in zip(encodings, has_gaps, strict=True)
        )
        channels = Channels(encodings, signals[0][1].shape[1], names[0], names[1])
        return cls(signals, channels, np.ndim(pairs[0][1]) < 2)

    def weights(self, given: object, numbered: bool) -> Numbers | None:
        """Those of each value of y, with the records end to end."""
        if given is None:
            return None
        parts = list(given) if numbered and isinstance(given, Iterable) else [given]
        if len(parts) != len(self.signals):
            raise ValueError(
                f"sample_weight must have an array for each of {len(self.signals)} records, "
                f"got {len(parts)}"
            )
        tables = []
        for part, (_, y) in zip(parts, self.signals, strict=True):
            table = as_weights(part, y.shape)
            tables.append(np.broadcast_to(1.0 if table is None else table, y.shape))
        return np.concatenate(tables)

    def shortage(self, weights: Numbers | None, least: int) -> str | None:
        """Why they are too short to train on their free run, if they are."""
        tables = [y for _, y in self.signals]
        counts = ~np.isnan(np.vstack(tables)) & (True if weights is None else weights > 0)
        rows, longest = np.count_nonzero(counts.any(axis=1)), max(map(len, tables))
        if rows >= least and longest >= 4:
            return None
        return (
            f"y has {rows} measured row(s){'' if weights is None else ' with a sample_weight'}, "
            f"and {longest} in its longest record, but this order needs at least {least} and 4"
            + (". Time runs down the rows: transpose" if tables[0].shape[1] > longest else "")
        )


def _pairs(u: object, y: object, records: object) -> list[Any]:
    if records is None:
        if y is None:
            raise TypeError("a fit needs y or records=. With no inputs, use fit_narx(None, y)")
        return [(u, y)]
    if u is not None or y is not None:
        raise TypeError("pass either u and y, or records=, but not both")
    pairs = list(records) if isinstance(records, Iterable) else []
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise ValueError(f"records must be a list of (u, y), got {records!r:.80}")
    return pairs


@contextmanager
def _in_record(index: int, numbered: bool) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"in record {index}, {error}" if numbered else error) from None


def _split(
    u: object,
    y: object,
    counts: tuple[int | None, int | None],
    input_names: Names | None,
    output_names: Names | None,
) -> tuple[Any, Numbers]:
    if counts[0] is not None and (u is None) != (counts[0] == 0):
        raise ValueError(f"u must have {counts[0]} column(s)" if u is None else "u must be None")
    require_aligned(u=u, y=y)
    y = read_numbers(by_name(y, output_names, "y"), output_names, "y")
    cells: Any
    if u is None:
        outputs = as_inputs(y, counts[1], "y")[0]
        cells = np.empty((len(outputs), 0))
    else:
        cells, _ = split_table(by_name(u, input_names, "u"), counts[0], input_names, "u")
        shape = (len(cells[0]), len(cells)) if isinstance(cells, list) else cells.shape
        outputs = as_targets(y, shape, counts[1], "y", "u")
    require_finite(outputs, "y", allow_nan=True, names=output_names)
    return cells, outputs


def _joined(first: Encodings, second: Encodings) -> Encodings:
    """The categories of both."""

    def both(one: Encoding, other: Encoding) -> Encoding:
        if one.kind != "category":
            return one
        return replace(one, categories=tuple(sorted({*one.categories, *other.categories})))

    return tuple(map(both, first, second))
