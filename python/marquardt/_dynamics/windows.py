"""Records as windows of lags, and the cleaning of `fit` applied to them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import Array, Indices, Mask, Numbers
from marquardt._data.columns import Columns
from marquardt._data.encoding import NUMBER
from marquardt._data.lags import Lags
from marquardt._data.rows import Data
from marquardt._description.description import Description
from marquardt._dynamics.records import Channels, Records
from marquardt._fitting.options import FitOptions
from marquardt._fitting.pacing import Pacing
from marquardt._fitting.policy import POLICY
from marquardt._fitting.preparation import Prepared, Table
from marquardt._fitting.regression import Regression
from marquardt._fitting.screening import Screened, Side, account
from marquardt._fitting.stages import prepare
from marquardt._training.local_source import LocalSource


class Windows(NamedTuple):
    """The records end to end. `usable` tells the steps whose lags lie in their own record."""

    record: Array
    usable: Mask
    weights: Numbers | None
    lags: Lags
    channels: Channels

    @staticmethod
    def require_room(given: Records, lags: Lags) -> None:
        signals = given.signals
        for index, (_, y) in enumerate(signals):
            if len(y) <= lags.largest:
                raise ValueError(
                    f"{'y' if len(signals) == 1 else f'record {index}'} has {len(y)} row(s), "
                    f"but a lag of {lags.largest} needs at least {lags.largest + 1}"
                    + (". Time runs down the rows: transpose" if y.shape[1] > len(y) else "")
                )

    @classmethod
    def of(cls, given: Records, weights: Numbers | None, lags: Lags) -> Windows:
        cls.require_room(given, lags)
        signals = given.signals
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


class Cleaned(NamedTuple):
    """Windows whose wild outputs have become gaps. `wild` has each one's step and channel."""

    windows: Windows
    prepared: Prepared
    wild: Indices

    @classmethod
    def of(
        cls, windows: Windows, start: Description | None, options: FitOptions, pacing: Pacing
    ) -> Cleaned:
        prepared = prepare(windows.table(), Regression(), start, options, POLICY, pacing)
        wild = windows.wild_values(prepared.rows)
        if (of_outputs := wild[:, wild[1] >= windows.lags.inputs]).size:
            # As gaps, they take the steps that need them along.
            windows = windows._replace(record=windows.record.copy())
            windows.record[of_outputs[0], of_outputs[1]] = np.nan
            prepared = prepare(windows.table(), Regression(), start, options, POLICY, pacing)
            wild = np.unique(np.hstack([wild, windows.wild_values(prepared.rows)]), axis=1)
        return cls(windows, prepared, wild)


def suspects_of(wild: Indices, channels: Channels) -> tuple[tuple[int, ...], str]:
    """The steps of the wild values, and what was done about them."""
    inputs = len(channels.inputs)
    is_input = wild[1] < inputs
    sides = (
        Side("u", inputs, channels.input_names, wild[1, is_input]),
        Side("y", channels.outputs, channels.output_names, wild[1, ~is_input] - inputs),
    )
    return tuple(np.unique(wild[0]).tolist()), account(*sides)
