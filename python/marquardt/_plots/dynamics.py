"""Pictures of a dynamic model beside a measured record."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from marquardt._base import checks
from marquardt._base.arrays import Array
from marquardt._data.correlation import correlations
from marquardt._models.dynamic import DynamicModel
from marquardt._models.free_runs import opening_of
from marquardt._models.narx import NarxModel
from marquardt._plots.axes import _axes, _column, _legend_beside, _require

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _record(
    model: DynamicModel | NarxModel, u: object, y: object, output: int | str
) -> tuple[Array, Array, int, str]:
    """u and y as tables, and the output's index and label."""
    _require(model, "model", DynamicModel, NarxModel)
    if isinstance(model, DynamicModel):
        (inputs, outputs), names = model._measured(u, y), model.output_names
    else:
        inputs, outputs = np.split(model._measured(u, y), [model._lags.inputs], axis=1)
        names = model.model.output_names
    k, label = _column(output, names, outputs.shape[1], "output")
    return inputs.astype(float), outputs.astype(float), k, label


def simulation(
    model: DynamicModel | NarxModel,
    u: ArrayLike | None,
    y: ArrayLike,
    *,
    output: int | str = 0,
    window: int | None = None,
    level: float | None = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """One output's free run over its measurement, with a `DynamicModel`'s interval at `level`.

    The first `window` rows set the state, as in `evaluate`.
    """
    _, outputs, k, label = _record(model, u, y, output)
    window = opening_of(window, outputs, model.largest_lag)
    y0, steps = outputs[:window], np.arange(len(outputs))
    if isinstance(model, DynamicModel):
        level = None if level is None else checks.number(level, "level", above=0, below=1)
        run, *bounds = model._free_run(u, y0, level)
    else:
        run, bounds = model.simulate(u, y0, steps=len(outputs)).reshape(outputs.shape), []
    ax = _axes(ax, "step", label)
    ax.plot(steps, outputs[:, k], color="0.25", linewidth=0.8, label="measured")
    (line,) = ax.plot(steps[window:], run[window:, k], linewidth=1.2, label="free run")
    if bounds:
        limits = ax.get_ylim()  # a band can be far wider than the signal
        low, high = (side[window:, k] for side in bounds)
        style = {"color": line.get_color(), "alpha": 0.25, "linewidth": 0}
        ax.fill_between(steps[window:], low, high, label=f"{level:.0%} interval", **style)  # type: ignore[arg-type]
        ax.set_ylim(limits)
    ax.axvspan(0, window, color="0.9", zorder=0, label="sets the state")
    _legend_beside(ax)
    return ax


def residual_correlation(
    model: DynamicModel | NarxModel,
    u: ArrayLike | None,
    y: ArrayLike,
    *,
    output: int | str = 0,
    ahead: int = 1,
    lags: int = 25,
    ax: Axes | None = None,
) -> Axes:
    """The correlation of one output's prediction errors with earlier errors and earlier inputs.

    White errors stay in the band 99 times in 100. Correlation with an input shows dynamics that the
    model lacks, and correlation of the errors alone shows coloured noise.
    """
    inputs, outputs, k, label = _record(model, u, y, output)
    window = opening_of(None, outputs, model.largest_lag)
    errors = (outputs - model.predict(u, y, ahead).reshape(outputs.shape))[window:, k]  # type: ignore[arg-type]
    count = np.count_nonzero(~np.isnan(errors))
    if count < 2:
        raise ValueError(f"y has {count} value(s) to compare after its first {window} row(s)")
    lags = checks.integer(lags, "lags", at_least=1, below=len(errors))
    names = model.input_names if isinstance(model, DynamicModel) else model._lags.input_names
    ax = _axes(ax, "lag", f"correlation of the errors in {label}")
    errors, steps = errors - np.nanmean(errors), np.arange(lags + 1)
    ax.plot(steps[1:], correlations(errors, errors, lags)[1:], ".-", label="with themselves")
    for j, column in enumerate(inputs[window:].T):
        if not np.isnan(column).all():
            found = correlations(errors, column - np.nanmean(column), lags)
            ax.plot(
                steps, found, ".-", label=f"with {_column(j, names, inputs.shape[1], 'input')[1]}"
            )
    reach = NormalDist().inv_cdf(0.995) / np.sqrt(count)
    ax.axhspan(-reach, reach, color="0.9", zorder=0, label="chance")
    _legend_beside(ax)
    return ax
