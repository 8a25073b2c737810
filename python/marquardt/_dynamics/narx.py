"""`fit_narx`: records in, a model of the system out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marquardt._base.arrays import Array, Numbers, as_targets, as_weights, require_finite
from marquardt._base.names import Names, by_name, column_names
from marquardt._data.columns import Columns
from marquardt._data.lags import Lags
from marquardt._data.moments import Moments
from marquardt._data.rows import Data
from marquardt._dynamics.parsimony import fit_for_free_run, free_run_error, longest_stretch
from marquardt._fitting.options import FitKeywords, FitOptions
from marquardt._fitting.policy import POLICY
from marquardt._fitting.regression import Regression
from marquardt._fitting.stages import fit_model, opened
from marquardt._models.model import Model
from marquardt._models.narx import NarxModel, as_signal
from marquardt._training.local_source import LocalSource

Record = tuple[ArrayLike | None, ArrayLike]

_INPUT_LAGS, _OUTPUT_LAGS = range(6), range(1, 6)


class _Channels(NamedTuple):
    """What every record must share. A count of None is not known yet."""

    inputs: int | None
    outputs: int | None
    input_names: Names | None
    output_names: Names | None


def fit_narx(
    u: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    input_lags: Iterable[int] | None = None,
    output_lags: Iterable[int] | None = None,
    records: Iterable[Record] | None = None,
    sample_weight: ArrayLike | Iterable[ArrayLike] | None = None,
    start: NarxModel | None = None,
    **keywords: Unpack[FitKeywords],
) -> NarxModel:
    """Fit y(t) to earlier inputs and outputs, one step ahead. The keywords are those of `fit`.

    Args:
        u: The inputs, one row per step. None gives an autoregressive model.
        y: The outputs. NaN marks a gap: the steps that need that value are left out.
        input_lags: Each i for which u(t − i) is a regressor. The default is 0 to 5.
        output_lags: Each j for which y(t − j) is one. The default is 1 to 5, and `()` gives a
            time-delay network.
        records: Several `(u, y)` in place of one. Lags never reach from one into another.
        sample_weight: Counts, per step or per value of `y`; with `records`, a list with an array
            for each. A step of weight 0 is not fitted, but still serves as a lag.
        start: A model to train further, with its lags. It is not changed.

    >>> u = np.random.default_rng(0).normal(size=100)
    >>> y = np.convolve(u, 0.5 ** np.arange(100))[:100]  # y(t) = u(t) + y(t − 1)/2
    >>> model = fit_narx(u, y, input_lags=[0], output_lags=[1], hidden=())
    >>> model.simulate([0, 1, 0, 0], y0=[0]).round(3).tolist()
    [0.0, 1.0, 0.5, 0.25]
    """
    options = FitOptions.checked(**keywords)
    if start is not None and not isinstance(start, NarxModel):
        raise TypeError(f"start must be a NarxModel, got {start!r:.80}")
    pairs = _pairs(u, y, records)
    signals, columns = _signals(pairs, start, numbered=records is not None)
    lags = _lags(input_lags, output_lags, columns, start)
    record, steps = _joined(signals, lags)
    weights = _weights(sample_weight, signals, lags, numbered=records is not None)
    if weights is not None and not weights[steps].any():
        raise ValueError("sample_weight leaves no step that has all of its lags")
    data = Data(lags.windows(record), record[lags.largest :, lags.inputs :], weights, steps)
    source = LocalSource(data)
    sides = _standardizing(record, lags) if start is None else (start._window, start.model.outputs)
    with opened(source, sides, Regression(), options, POLICY) as context:
        if start is None:
            fitted = steps if weights is None else steps[weights[steps].all(axis=1)]
            error = partial(free_run_error, lags, longest_stretch(lags, record, fitted), *sides)
            model = fit_for_free_run(source, error, context)
        else:
            model = fit_model(source, Regression(), start._describe(), context)
    model = replace(
        model,
        inputs=model.inputs.picked(lags.columns).named(lags.names(columns.output_names)),
        outputs=model.outputs.named(columns.output_names),
        flat=np.ndim(pairs[0][1]) < 2,
    )
    return NarxModel(Model._of(model), lags)


def _pairs(u: ArrayLike | None, y: ArrayLike | None, records: object) -> list[Record]:
    if records is None:
        if y is None:
            raise TypeError("fit_narx needs y or records=. With no inputs, use fit_narx(None, y)")
        return [(u, y)]
    if u is not None or y is not None:
        raise TypeError("pass either u and y, or records=, but not both")
    pairs = list(records) if isinstance(records, Iterable) else []
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise ValueError(f"records must be a list of (u, y), got {records!r:.80}")
    return pairs


def _signals(
    pairs: list[Record], start: NarxModel | None, numbered: bool
) -> tuple[list[tuple[Numbers, Numbers]], _Channels]:
    """Each record's u and y as tables, with the columns of `start` or of the first record."""
    if start is None:
        columns = _Channels(None, None, column_names(pairs[0][0]), column_names(pairs[0][1]))
    else:
        lags = start._lags
        columns = _Channels(lags.inputs, lags.outputs, lags.input_names, start.model.output_names)
    signals = []
    for index, (u, y) in enumerate(pairs):
        try:
            inputs, outputs = _tables(u, y, columns)
        except (TypeError, ValueError) as error:
            raise type(error)(f"in record {index}, {error}" if numbered else error) from None
        columns = columns._replace(inputs=inputs.shape[1], outputs=outputs.shape[1])
        signals.append((inputs, outputs))
    return signals, columns


def _tables(u: object, y: object, columns: _Channels) -> tuple[Numbers, Numbers]:
    if columns.inputs is not None and (u is None) != (columns.inputs == 0):
        raise ValueError(
            f"u must have {columns.inputs} column(s)" if u is None else "u must be None"
        )
    if u is None:
        outputs = as_signal(y, "y", columns.outputs, columns.output_names)
        inputs = np.empty((len(outputs), 0))
    else:
        inputs = as_signal(u, "u", columns.inputs, columns.input_names)
        y = by_name(y, columns.output_names, "y")
        outputs = as_targets(y, inputs.shape, columns.outputs, "y", "u")
    require_finite(inputs, "u")
    require_finite(outputs, "y", allow_nan=True)
    return inputs, outputs


def _lags(
    input_lags: object, output_lags: object, columns: _Channels, start: NarxModel | None
) -> Lags:
    if input_lags is None:
        input_lags = start.input_lags if start else _INPUT_LAGS if columns.inputs else ()
    if output_lags is None:
        output_lags = start.output_lags if start else _OUTPUT_LAGS
    lags = Lags.checked(input_lags, output_lags, *columns[:3])
    if start is not None and lags != start._lags:
        raise ValueError(f"start has {start._lags}, but this call has {lags}")
    return lags


def _joined(signals: list[tuple[Numbers, Numbers]], lags: Lags) -> tuple[Array, NDArray[np.intp]]:
    """The records end to end, and those of its windows that lie in one record and have no gap."""
    for index, (_, y) in enumerate(signals):
        if len(y) <= lags.largest:
            raise ValueError(
                f"{'y' if len(signals) == 1 else f'record {index}'} has {len(y)} row(s), "
                f"but a lag of {lags.largest} needs at least {lags.largest + 1}"
                + (". Time runs down the rows: transpose" if y.shape[1] > len(y) else "")
            )
    record = lags.new_record(sum(len(y) for _, y in signals))
    usable, first = np.ones(len(record), dtype=bool), 0
    for u, y in signals:
        np.concatenate([u, y], axis=1, out=record[first : first + len(y)])
        usable[first : first + lags.largest] = False
        first += len(y)
    usable, gaps = usable[lags.largest :], np.isnan(record[:, lags.inputs :])
    usable &= ~gaps[lags.largest :].all(axis=1)
    incomplete = np.asarray(gaps.any(axis=1))
    for lag in lags.output_lags:
        usable &= ~incomplete[lags.largest - lag : -lag]
    if not usable.any():
        raise ValueError("y has so many gaps (NaN) that no step has all of its lags")
    return record, np.flatnonzero(usable)


def _weights(
    given: object, signals: list[tuple[Numbers, Numbers]], lags: Lags, numbered: bool
) -> Numbers | None:
    """Those of each window of the joined record."""
    if given is None:
        return None
    parts = list(given) if numbered and isinstance(given, Iterable) else [given]
    if len(parts) != len(signals):
        raise ValueError(
            f"sample_weight must have an array for each of {len(signals)} records, got {len(parts)}"
        )
    tables = []
    for part, (_, y) in zip(parts, signals, strict=True):
        table = as_weights(part, y.shape)
        tables.append(np.broadcast_to(1.0 if table is None else table, y.shape))
    return np.concatenate(tables)[lags.largest :]


def _standardizing(record: Array, lags: Lags) -> tuple[Columns, Columns]:
    """Those of the windows and of the outputs. All lags of a channel share its scaling."""
    y = Columns(*Moments.of(record[:, lags.inputs :], None).standardizing("y"))
    channels = Columns(*Moments.of(record, None).standardizing("u"))
    return lags.widened(channels.picked(lags.columns % lags.channels)), y
