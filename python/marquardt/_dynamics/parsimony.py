"""Choosing networks for a free run.

`fit` chooses by the error one step ahead. With many rows, a large network wins that contest by a
percent or two. But a free run strays from the training data, and there a small network that has
converged is the more reliable. With few rows, `fit`'s mixture of sizes does better.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from marquardt._base.arrays import Array, Indices
from marquardt._data.columns import Columns
from marquardt._data.lags import Lags
from marquardt._description.committee import Committee
from marquardt._description.description import Description
from marquardt._fitting.choosing import from_committee, from_options
from marquardt._fitting.context import Context
from marquardt._fitting.member import Choice, Member
from marquardt._fitting.policy import Hidden
from marquardt._fitting.preparation import Prepared
from marquardt._fitting.regression import Regression, affords
from marquardt._fitting.stages import choose, describe, fit_prepared
from marquardt._fitting.training import finish
from marquardt._optimize.methods import BayesianLM
from marquardt._training.source import Source

_TASK = Regression()


def fit_for_free_run(prepared: Prepared, error_of: Callable[[Committee], float]) -> Description:
    """`fit`'s own choice, unless the rows are many and small networks are about as good."""
    source, context = prepared.rows.source, prepared.context
    options, rule = context.options, context.policy.free_run
    given = options.hidden, options.method, options.epochs, options.time_limit
    if any(value is not None for value in given) or 0 in context.dimensions:
        return fit_prepared(prepared, _TASK, None)
    general = choose(prepared, _TASK, None)
    general = replace(general, members=finish(general.members, source, context))
    hidden = _smallest_as_good(general, source, context)
    if hidden is None:
        return describe(general, prepared, _TASK)

    # Networks with equal errors one step ahead can differ widely in a free run.
    count = options.members or (rule.members if hidden else 1)
    pool = _converged(hidden, 2 * count, source, context)
    kept = sorted(pool, key=lambda member: error_of(Choice.of_equals([member]).committee()))[:count]
    # They have converged, so this does little but update their evidence.
    choice = from_committee(Choice.of_equals(kept).committee(), True, _TASK, context)
    members = [
        replace(new, epochs=old.epochs) for new, old in zip(choice.members, kept, strict=True)
    ]
    why = (
        f"the smallest networks within {rule.as_good - 1:.0%} of the best one-step error, "
        "which suit a free run"
    )
    return describe(
        Choice.of_equals(finish(members, source, context)),
        prepared._replace(found=None),
        _TASK,
        why,
    )


def _smallest_as_good(general: Choice, source: Source, context: Context) -> Hidden | None:
    policy, sample = context.policy, context.sample

    def errors(choice: Choice) -> Array:
        return np.sqrt(sample.mean_squares(choice.committee().outputs_for(sample.data)))

    allowed = policy.free_run.as_good * errors(general)
    for hidden in policy.ladder.parsimonious:
        needed = context.dimensions.parameters(hidden) * policy.free_run.rows_per_weight
        if needed > source.rows or not affords(hidden, context, policy.budget.matrix_stretch):
            break
        trial = _converged(hidden, policy.free_run.trial_members if hidden else 1, source, context)
        if (errors(Choice.of_equals(trial)) <= allowed).all():
            return hidden
    return None


def _converged(hidden: Hidden, count: int, source: Source, context: Context) -> list[Member]:
    policy = context.policy
    method = BayesianLM(
        penalty=policy.thresholds.first_penalty,
        tol=policy.free_run.tolerance,
        period=policy.budget.evidence_period,
    )
    options = context.options._replace(
        hidden=hidden, members=count, method=method, epochs=policy.free_run.epochs
    )
    context = replace(context, options=options)
    return finish(from_options(_TASK, context).members, source, context)


def linear_committee(prepared: Prepared) -> Committee:
    """The linear model with the same lags, to compare with."""
    return Choice.of_equals(_converged((), 1, prepared.rows.source, prepared.context)).committee()


def longest_stretch(lags: Lags, record: Array, steps: Indices) -> Array:
    """The rows of the longest run of consecutive windows among `steps`."""
    bounds = np.r_[0, np.flatnonzero(np.diff(steps) > 1) + 1, len(steps)]
    lengths = np.diff(bounds)
    longest = lengths.argmax()
    first = steps[bounds[longest]] if len(steps) else 0
    return record[first : first + lags.largest + lengths[longest]]


def free_run_error(
    lags: Lags, record: Array, window: Columns, outputs: Columns, committee: Committee
) -> float:
    """The summed squares of the standardised errors; infinite if the run overflows."""
    run, compiled = record.copy(), committee.compiled(window, outputs)
    y, measured = (table[lags.largest :, lags.inputs :] for table in (run, record))
    if len(y) and compiled.predict_in_order(lags.windows(run), y) < len(y):
        return np.inf
    with np.errstate(over="ignore"):
        return float(np.nansum((outputs.encode(y) - outputs.encode(measured)) ** 2))
