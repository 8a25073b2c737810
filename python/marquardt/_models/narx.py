"""Predicting one step ahead, and running free."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from marquardt import _core
from marquardt._base import checks
from marquardt._base.arrays import Array, Numbers, as_inputs, as_numbers, require_finite, row_blocks
from marquardt._base.names import by_name, require_aligned
from marquardt._base.warn import warn
from marquardt._data.columns import Columns
from marquardt._data.encoding import IGNORED, Encodings
from marquardt._data.lags import Lags
from marquardt._data.tables import as_given, read_table
from marquardt._description.description import Description
from marquardt._description.report import Report
from marquardt._description.summary import summary
from marquardt._models.merging import merged
from marquardt._models.model import Model
from marquardt._models.portable import Portable
from marquardt._network.network import Network

# In standard deviations of the training outputs: a free run that strays so far has blown up.
_FARTHEST = 100


class NarxModel(Portable):
    """y(t) = model(u(t − i) for i in input_lags, y(t − j) for j in output_lags), from `fit_narx`.

    Time runs down the rows. Results are shaped like the `y` that was fitted, and are as long as
    the arguments. Their first `largest_lag` rows have no past to be predicted from.

    Attributes:
        model: The `Model` of one step. Its `input_names` say which regressor each input is.
    """

    def __init__(self, model: Model, lags: Lags) -> None:
        shape = model.inputs.count, model.outputs.count
        if shape != (lags.count, lags.outputs):
            raise ValueError(
                f"the lags give {lags.count} regressors and {lags.outputs} outputs, "
                f"but the model has {shape[0]} inputs and {shape[1]} outputs"
            )
        self.model, self._lags = model, lags
        self._merged: tuple[list[bytes], _core.Committee] | None = None

    @property
    def networks(self) -> tuple[Network, ...]:
        """The members."""
        return self.model.networks

    @property
    def report(self) -> Report | None:
        """What the fit did. Its `suspects` are steps, with the records end to end."""
        return self.model.report

    @property
    def input_lags(self) -> tuple[int, ...]:
        """The lags of u, in rising order."""
        return self._lags.input_lags

    @property
    def output_lags(self) -> tuple[int, ...]:
        """The lags of y, in rising order."""
        return self._lags.output_lags

    @property
    def largest_lag(self) -> int:
        """The number of rows that a simulation starts from."""
        return self._lags.largest

    def predict(self, u: ArrayLike | None = None, y: ArrayLike | None = None) -> Array:
        """Each y(t) from the measured past: one step ahead. The first rows repeat those of `y`.

        A step whose regressors hold NaN gives NaN. Without output lags, `y` may be left out, and
        the first rows are then NaN.
        """
        record = self._measured(u, y)
        result = record[:, self._lags.inputs :].copy()
        if len(record) > self.largest_lag:
            result[self.largest_lag :] = self._of_windows.predict(self._lags.windows(record))
        return self.model._shaped(result, False)

    def regressors(self, u: ArrayLike | None = None, y: ArrayLike | None = None) -> Array:
        """The inputs of `model` at each step from `largest_lag` on, for its other methods."""
        windows = self._lags.windows(self._measured(u, y))
        _core.require_memory(
            8.0 * len(windows) * self._lags.count, "The regressors", "Pass fewer rows."
        )
        return as_given(windows[:, self._lags.columns], self.model.inputs.encodings)

    def simulate(
        self, u: ArrayLike | None = None, y0: ArrayLike | None = None, *, steps: int | None = None
    ) -> Array:
        """A free run: each prediction is fed back in place of a measurement.

        A run that blows up gives a `RuntimeWarning` that names the step, and is NaN once it has
        overflowed.

        Args:
            u: The inputs from the first row of `y0` on, or None if the model has none.
            y0: The first `largest_lag` outputs, with which the result begins. A model with no
                output lags needs none, and then begins with NaN.
            steps: The length of the result, `y0` included. The default is that of `u`.
        """
        lags, inputs = self._lags, self._inputs(u)
        steps = self._length(inputs, steps)
        record = self._record(inputs, steps)
        self._require_fillable(record[:, : lags.inputs])
        record[: lags.largest, lags.inputs :] = self._beginning(y0)
        run = record[lags.largest :, lags.inputs :]
        if len(run):
            finite = self._runner().predict_in_order(lags.windows(record), run)
            run[finite:] = np.nan
            self._warn_if_blown_up(run)
        return self.model._shaped(record[:, lags.inputs :].copy(), False)

    @cached_property
    def _window(self) -> Columns:
        return self._lags.widened(self.model.inputs)

    @cached_property
    def _of_windows(self) -> _core.Committee:
        return self.model._committee.compiled(self._window, self.model.outputs)

    def _runner(self) -> _core.Committee:
        """The fastest form for one row at a time. It is made anew if the weights were changed."""
        weights, known = [net.x.tobytes() for net in self.networks], self._merged
        if known is None or known[0] != weights:
            runner = merged(self.model._committee).compiled(self._window, self.model.outputs)
            known = self._merged = weights, runner
        return known[1]

    def _inputs(self, u: object) -> Numbers | None:
        if u is None and self.input_lags:
            raise ValueError("this model needs its inputs u, got None")
        if u is not None and not self._lags.inputs:
            raise ValueError(
                "this model was fitted with no inputs, so u must be None: "
                "use predict(None, y) or simulate(None, y0, steps=...)"
            )
        names = self._lags.input_names
        return None if u is None else read_table(by_name(u, names, "u"), self._of_u, names, "u")[0]

    @cached_property
    def _of_u(self) -> Encodings:
        """For each input, that of one of its lags: all have its kind and its gaps."""
        channels = (self._lags.columns % self._lags.channels).tolist()
        found = dict(zip(channels, self.model.inputs.encodings, strict=True))
        return tuple(found.get(j, IGNORED) for j in range(self._lags.inputs))

    def _require_fillable(self, inputs: Array) -> None:
        if not np.isfinite(inputs).all():
            is_filled = np.isnan(inputs) & [encoding.gaps for encoding in self._of_u]
            require_finite(np.where(is_filled, 0, inputs), "u", names=self._lags.input_names)

    def _outputs(self, y: object, name: str) -> Numbers:
        return as_inputs(by_name(y, self.model.output_names, name), self._lags.outputs, name)[0]

    def _record(self, inputs: Numbers | None, steps: int) -> Array:
        """With the inputs in place, and NaN for the outputs."""
        record = self._lags.new_record(steps)
        record[:, : self._lags.inputs] = 0 if inputs is None else inputs[:steps]
        return record

    def _measured(self, u: object, y: object) -> Array:
        require_aligned(u=u, y=y)
        inputs = self._inputs(u)
        if y is None:
            if inputs is None or self.output_lags:
                raise ValueError("this needs the measured y; to run without it, use simulate")
            return self._record(inputs, len(inputs))
        outputs = self._outputs(y, "y")
        if inputs is not None and len(inputs) != len(outputs):
            raise ValueError(f"u has {len(inputs)} rows, but y has {len(outputs)}")
        record = self._record(inputs, len(outputs))
        record[:, self._lags.inputs :] = outputs
        return record

    def _length(self, inputs: Numbers | None, steps: int | None) -> int:
        if inputs is None:
            if steps is None:
                raise ValueError("with no u, steps= must give the length of the run")
            return checks.integer(steps, "steps", at_least=self.largest_lag)
        length = len(inputs) if steps is None else checks.integer(steps, "steps")
        if not self.largest_lag <= length <= len(inputs):
            raise ValueError(
                f"a run must have from {self.largest_lag} rows (the largest lag) to the "
                f"{len(inputs)} of u, got {length}"
            )
        return length

    def _beginning(self, y0: object) -> Numbers | float:
        rows = self.largest_lag
        if not self.output_lags and (y0 is None or as_numbers(y0, "y0").size == 0):
            return np.nan
        outputs = None if y0 is None else self._outputs(y0, "y0")
        if outputs is None or len(outputs) != rows:
            got = None if outputs is None else len(outputs)
            raise ValueError(f"y0 must have {rows} row(s), the largest lag, got {got}: y[:{rows}]")
        require_finite(outputs, "y0")
        return outputs

    @cached_property
    def _bounds(self) -> Array:
        outputs = self.model.outputs
        return np.sort(outputs.decode(np.outer([-_FARTHEST, _FARTHEST], np.ones(outputs.width))), 0)

    def _warn_if_blown_up(self, run: Array) -> None:
        low, high = self._bounds
        for block in row_blocks(*run.shape):
            inside = (run[block] >= low) & (run[block] <= high)
            if not inside.all():
                step = self.largest_lag + block.start + np.argwhere(~inside)[0, 0]
                warn(
                    f"the simulation blew up: at step {step} it is over {_FARTHEST} standard "
                    "deviations from the training outputs. The model is unstable there, or u is "
                    "far outside the training data",
                    RuntimeWarning,
                )
                return

    def _describe(self) -> Description:
        return replace(self.model._describe(), lags=self._lags)

    def __reduce__(self) -> tuple[Any, ...]:
        return NarxModel, (self.model, self._lags)

    def __repr__(self) -> str:
        return f"<NarxModel: {self._lags}>"

    def __str__(self) -> str:
        step = summary(self._describe()).replace("Model", "One step ahead", 1)
        return f"NarxModel: {self._lags}\n{step}\nA free run has larger errors than one step."
