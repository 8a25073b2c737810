"""`fit_narx`: records in, a network of lagged inputs and outputs out."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from typing import Unpack

from numpy.typing import ArrayLike

from marquardt._base import checks
from marquardt._data.lags import Lags
from marquardt._dynamics.narx_choice import NarxFit
from marquardt._dynamics.policy import DYNAMICS
from marquardt._dynamics.records import Channels, Record, Records
from marquardt._dynamics.windows import Windows
from marquardt._fitting.intake import kinds_of
from marquardt._fitting.options import FitKeywords, FitOptions
from marquardt._fitting.pacing import Pacing
from marquardt._fitting.policy import POLICY
from marquardt._fitting.stages import warn_of_suspects
from marquardt._models.narx import NarxModel


def fit_narx(
    u: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    input_lags: Iterable[int] | None = None,
    output_lags: Iterable[int] | None = None,
    records: Iterable[Record] | None = None,
    sample_weight: ArrayLike | Iterable[ArrayLike] | None = None,
    start: NarxModel | None = None,
    free_run: bool | None = None,
    **keywords: Unpack[FitKeywords],
) -> NarxModel:
    """Fit y(t) to earlier inputs and outputs. The other keywords are those of `fit`.

    Args:
        u: The inputs, one row per step, with columns as `fit` takes them. None gives an
            autoregressive model.
        y: The outputs. NaN marks a gap.
        input_lags: Each i for which u(t − i) is a regressor. By default they are chosen, dead time
            included; with `free_run=False`, they are 0 to 5.
        output_lags: Each j for which y(t − j) is one, and `()` for a time-delay network. By default
            they are chosen; with `free_run=False` or no inputs, they are 1 to 5.
        records: Several `(u, y)` in place of one. Lags never reach from one into another.
        sample_weight: Per step or per value of `y`; with `records`, a list with an array for each.
            A step of weight 0 is not fitted, but still serves as a lag.
        start: A model to train further, with its lags. It is not changed.
        free_run: Whether to train on the free run, or one step ahead. By default a system with
            inputs gets both, and the better simulation wins. `method`, `epochs` and several
            hidden layers are for one step only.

    >>> import numpy as np
    >>> u = np.random.default_rng(0).normal(size=100)
    >>> y = np.convolve(u, 0.5 ** np.arange(100))[:100]  # y(t) = u(t) + y(t − 1)/2
    >>> model = fit_narx(u, y, input_lags=[0], output_lags=[1], hidden=())
    >>> model.simulate([0, 1, 0, 0], y0=[0]).round(3).tolist()
    [0.0, 1.0, 0.5, 0.25]
    """
    options = FitOptions.checked(**keywords)
    free_run = None if free_run is None else checks.flag(free_run, "free_run")
    if start is not None and not isinstance(start, NarxModel):
        raise TypeError(f"start must be a NarxModel, got {start!r:.80}")
    given = Records.checked(u, y, records, None if start is None else _channels_of(start), POLICY)
    lags = _lags(input_lags, output_lags, given.channels, start)
    fixed = (input_lags is not None or bool(start), output_lags is not None or bool(start))
    weights = given.weights(sample_weight, records is not None)
    Windows.require_room(given, lags)
    obstacle = _obstacle(lags, options, start) or given.shortage(
        weights, DYNAMICS.start.rows_per_state
    )
    if free_run and obstacle:
        raise ValueError(f"free_run=True cannot be used here: {obstacle}")
    with closing(Pacing(options, POLICY.budget.quiet_seconds)) as pacing:
        call = NarxFit(given, weights, options, start, pacing)
        # A start that was trained one step ahead goes on that way.
        if obstacle or free_run is False or (not free_run and start and start._noise is None):
            model = call.one_step(lags)
        else:
            model = call.best(lags, fixed, bool(free_run))
    warn_of_suspects(model._describe())
    return model


def _obstacle(lags: Lags, options: FitOptions, start: NarxModel | None) -> str | None:
    """Why there is no training on the free run, if there is none."""
    if not lags.input_lags or not lags.output_lags:
        return "it needs lags of both u and y"
    if options.method is not None or options.epochs is not None:
        return "method and epochs belong to training one step ahead"
    if options.hidden is not None and len(options.hidden) > 1:
        return "it trains networks of one hidden layer"
    if start is not None and (options.hidden, options.members) != (None, None):
        return "start fixes the networks, so hidden and members cannot be given with it"
    return None


def _channels_of(start: NarxModel) -> Channels:
    lags = start._lags
    return Channels(kinds_of(start._of_u), lags.outputs, lags.input_names, start.model.output_names)


def _lags(
    input_lags: object, output_lags: object, channels: Channels, start: NarxModel | None
) -> Lags:
    usual = range(DYNAMICS.lagged.lags + 1)
    if input_lags is None:
        input_lags = start.input_lags if start else usual if channels.inputs else ()
    if output_lags is None:
        output_lags = start.output_lags if start else usual[1:]
    lags = Lags.checked(
        input_lags, output_lags, len(channels.inputs), channels.outputs, channels.input_names
    )
    if start is not None and lags != start._lags:
        raise ValueError(f"start has {start._lags}, but this call has {lags}")
    return lags
