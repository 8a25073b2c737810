"""`fit_narx`: records in, a model of the system out."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from marquardt._base.arrays import (
    Array,
    Indices,
    Mask,
    Numbers,
)
from marquardt._data.columns import Columns
from marquardt._data.encoding import NUMBER
from marquardt._data.lags import Lags
from marquardt._data.rows import Data
from marquardt._description.description import Description
from marquardt._dynamics.parsimony import fit_for_free_run, free_run_error, longest_stretch
from marquardt._dynamics.records import Channels, Record, Records
from marquardt._fitting.inheritance import continued
from marquardt._fitting.intake import kinds_of
from marquardt._fitting.options import FitKeywords, FitOptions
from marquardt._fitting.pacing import Pacing
from marquardt._fitting.policy import POLICY
from marquardt._fitting.preparation import Table
from marquardt._fitting.regression import Regression
from marquardt._fitting.screening import Screened, Side, account
from marquardt._fitting.stages import fit_prepared, prepare, warn_of_suspects
from marquardt._models.model import Model
from marquardt._models.narx import NarxModel
from marquardt._training.local_source import LocalSource

_INPUT_LAGS, _OUTPUT_LAGS = range(6), range(1, 6)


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
        u: The inputs, one row per step, with columns as `fit` takes them. None gives an
            autoregressive model.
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
    given = Records.checked(u, y, records, None if start is None else _channels_of(start), POLICY)
    lags = _lags(input_lags, output_lags, given.channels, start)
    windows = _Windows.of(given, given.weights(sample_weight, records is not None), lags)
    earlier = None if start is None else replace(start._describe(), inputs=start._window)
    with closing(Pacing(options, POLICY.budget.quiet_seconds)) as pacing:
        fitted = partial(_fitted, windows, pacing)
        model = (
            fitted(None, options)
            if earlier is None
            else continued(earlier, fitted, options, POLICY)
        )
    warn_of_suspects(model)
    if (bars := model.uncertainty) is not None and bars.missing is not None:
        model = replace(model, uncertainty=replace(bars, missing=bars.missing[lags.columns]))
    inputs = model.inputs.picked(lags.columns).named(lags.names(given.channels.output_names))
    return NarxModel(Model._of(replace(model, inputs=inputs, flat=given.flat)), lags)


class _Windows(NamedTuple):
    """The records end to end. `usable` tells the steps whose lags lie in their own record."""

    record: Array
    usable: Mask
    weights: Numbers | None
    lags: Lags
    channels: Channels

    @classmethod
    def of(cls, given: Records, weights: Numbers | None, lags: Lags) -> _Windows:
        signals = given.signals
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
        weights = None if weights is None else weights[lags.largest :]
        return cls(record, usable[lags.largest :], weights, lags, given.channels)

    def steps(self) -> Indices:
        """The windows that have a target, and no gap among their earlier outputs."""
        lags = self.lags
        gaps = np.isnan(self.record[:, lags.inputs :])
        usable, incomplete = self.usable & ~gaps[lags.largest :].all(axis=1), gaps.any(axis=1)
        for lag in lags.output_lags:
            usable &= ~np.asarray(incomplete)[lags.largest - lag : -lag]
        if not usable.any():
            raise ValueError("y has so many gaps (NaN) that no step has all of its lags")
        if self.weights is not None and not self.weights[usable].any():
            raise ValueError("sample_weight leaves no step that has all of its lags")
        return np.flatnonzero(usable)

    def table(self) -> Table:
        lags, channels = self.lags, self.channels
        T = self.record[lags.largest :, lags.inputs :]
        source = LocalSource(Data(lags.windows(self.record), T, self.weights, self.steps()))
        of_outputs = (NUMBER,) * lags.outputs
        kinds = channels.inputs + of_outputs
        regressors = Columns.unscaled(
            tuple(kinds[j % lags.channels] for j in lags.columns), None, False
        )
        outputs = Columns.unscaled(of_outputs, channels.output_names, True)
        return Table(
            source, lags.widened(regressors), outputs, np.arange(lags.width) % lags.channels
        )

    def wild_values(self, rows: Screened) -> Indices:
        """The step and channel of each: (2, values)."""
        lags, (windows, columns) = self.lags, rows.wild_cells
        cells = {*zip(windows + columns // lags.channels, columns % lags.channels, strict=True)}
        steps, causes = set(), {int(step) for step, _ in cells}
        # A wild value also spoils the predictions that have it as a lag.
        for window, output in rows.wild_targets.T.tolist():
            step, channel = window + lags.largest, lags.inputs + output
            if step in steps or not any(step - lag in causes for lag in lags.output_lags):
                cells.add((step, channel))
                causes.add(step)
                steps.add(step)
        return np.array(sorted(cells), dtype=np.intp).reshape(-1, 2).T


def _fitted(
    windows: _Windows, pacing: Pacing, start: Description | None, options: FitOptions
) -> Description:
    lags, task = windows.lags, Regression()
    prepared = prepare(windows.table(), task, start, options, POLICY, pacing)
    wild = windows.wild_values(prepared.rows)
    if (of_outputs := wild[:, wild[1] >= lags.inputs]).size:
        # As gaps, they take the steps that need them along.
        windows = windows._replace(record=windows.record.copy())
        windows.record[of_outputs[0], of_outputs[1]] = np.nan
        prepared = prepare(windows.table(), task, start, options, POLICY, pacing)
        wild = np.unique(np.hstack([wild, windows.wild_values(prepared.rows)]), axis=1)
    if start is None:
        steps, sample = windows.steps(), prepared.context.sample
        steps = steps if windows.weights is None else steps[windows.weights[steps].all(axis=1)]
        stretch = longest_stretch(lags, windows.record, steps)
        error = partial(free_run_error, lags, stretch, sample.inputs, sample.outputs)
        model = fit_for_free_run(prepared, error)
    else:
        model = fit_prepared(prepared, task, start)
    assert model.report is not None
    channels, is_input = windows.channels, wild[1] < lags.inputs
    sides = (
        Side("u", lags.inputs, channels.input_names, wild[1, is_input]),
        Side("y", lags.outputs, channels.output_names, wild[1, ~is_input] - lags.inputs),
    )
    suspects = tuple(np.unique(wild[0]).tolist())
    return replace(
        model, report=replace(model.report, suspects=suspects, set_aside=account(*sides))
    )


def _channels_of(start: NarxModel) -> Channels:
    lags = start._lags
    return Channels(kinds_of(start._of_u), lags.outputs, lags.input_names, start.model.output_names)


def _lags(
    input_lags: object, output_lags: object, channels: Channels, start: NarxModel | None
) -> Lags:
    if input_lags is None:
        input_lags = start.input_lags if start else _INPUT_LAGS if channels.inputs else ()
    if output_lags is None:
        output_lags = start.output_lags if start else _OUTPUT_LAGS
    lags = Lags.checked(
        input_lags, output_lags, len(channels.inputs), channels.outputs, channels.input_names
    )
    if start is not None and lags != start._lags:
        raise ValueError(f"start has {start._lags}, but this call has {lags}")
    return lags
