"""Whether rows that might belong together do, judged by their residuals."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import Array
from marquardt._data.encoding import Transform
from marquardt._data.rows import Data
from marquardt._data.splits import in_blocks
from marquardt._fitting.choosing import pilot
from marquardt._fitting.context import Context
from marquardt._fitting.groups import Groups, likely_groups
from marquardt._fitting.logarithms import standard_errors
from marquardt._fitting.policy import Grouping
from marquardt._fitting.task import Combination, Task


class Dependence(NamedTuple):
    """Groups whose rows tell more of one another than of others, and a pilot that held them out."""

    groups: Groups
    pilot: Combination


def find_dependence(found: Combination, task: Task, context: Context) -> Dependence | None:
    """`found` is a search on random folds."""
    sample, rule = context.sample, context.policy.grouping
    T, weights = sample.targets
    residuals = (T - found.outputs_for(sample.data)) * np.sqrt(weights)
    # Ranks keep a few large residuals from deciding.
    worst = residuals[:, np.argmax(np.mean(residuals**2, axis=0))]
    scores = np.where(worst == 0, 0, np.argsort(np.argsort(worst)) / (len(worst) - 1) - 0.5)
    if not task.has_residuals:  # ranks would tie together all rows of which a classifier is sure
        scores = worst

    def correlates(correlation: float, error: float) -> bool:
        return correlation > max(rule.correlation, rule.significance * error)

    # A lone column that repeats in no order is a setting, unless the residuals say otherwise.
    likely = [
        (with_true_identifiers(groups, task, context), is_tied)
        for groups, is_likely in likely_groups(sample.data, rule)
        if (is_tied := correlates(*groups.correlation(scores))) or is_likely
    ]
    levels = [groups for groups, _ in likely if _are_levels(groups, sample.data, rule)]
    candidates = [pair for pair in likely if pair[0] not in levels][: rule.groupings]
    serial = float(scores[1:] @ scores[:-1] / max(scores @ scores, 1e-300))
    if correlates(serial, len(scores) ** -0.5) and not any(groups.are_runs for groups in levels):
        candidates.append((_blocks(scores, context, rule), True))
    if not candidates:
        return None

    at_random = _squares(pilot(task, context))
    verified = []
    for groups, is_tied in candidates:
        together = pilot(task, with_groups(context, groups))
        squares = _squares(together)
        is_harder = len(squares) == len(at_random) and (
            squares.mean() > rule.error_ratio * at_random.mean()
            and standard_errors(np.sqrt(squares) - np.sqrt(at_random)) > rule.significance
        )
        if (is_tied or is_harder) and squares.mean() > rule.negligible:
            verified.append(Dependence(groups, together))
    # The grouping that is clearly the hardest to predict across, or else the likeliest.
    hardest = max((found.pilot.variances.mean() for found in verified), default=0)
    return next(
        (d for d in verified if d.pilot.variances.mean() * rule.error_ratio >= hardest), None
    )


def with_true_identifiers(groups: Groups, task: Task, context: Context) -> Groups:
    """A column that counts the groups is a quantity after all, if it helps to predict new ones."""
    inputs = context.sample.inputs
    counts = groups.identifies & (inputs.transforms[inputs.kept, 0] < Transform.CATEGORY)
    if not counts.any():
        return groups
    useful = replace(groups, identifies=groups.identifies & ~counts)
    without, within = (
        pilot(task, with_groups(context, g)).variances.mean() for g in (groups, useful)
    )
    return useful if within * context.policy.grouping.error_ratio < without else groups


def _are_levels(groups: Groups, data: Data, rule: Grouping) -> bool:
    """Whether they are the chosen values of one input, between which the response is smooth."""
    assert data.inputs is not None
    columns = np.unique(data.inputs.sources[data.inputs.kept][groups.shared])
    if len(columns) != 1 or groups.identifies.any():
        return False
    values = np.unique(data.column(data.P, columns[0]))
    spacings = [np.diff(values), *([np.diff(np.log(values))] if values[0] > 0 else [])]
    return len(values) <= rule.levels or any(np.ptp(s) < rule.uneven * s.mean() for s in spacings)


def with_groups(context: Context, groups: Groups) -> Context:
    return replace(context, sample=replace(context.sample, groups=groups))


def _squares(found: Combination) -> Array:
    """Of each held-out row, in the order of the rows."""
    tried = found.tried
    return np.asarray(
        np.mean(tried.weights * (found.outputs - tried.targets) ** 2, axis=1)[
            np.argsort(found.held_rows)
        ]
    )


def _blocks(scores: Array, context: Context, rule: Grouping) -> Groups:
    """Long enough for the correlation of the residuals to die out within each."""
    spectrum = np.abs(np.fft.rfft(scores, 2 * len(scores))) ** 2
    covariances = np.fft.irfft(spectrum)[: len(scores)]
    time = 2 * np.sum(covariances[: np.argmax(covariances < 0)]) / covariances[0] - 1
    count = int(
        np.clip(len(scores) / (rule.block_span * max(time, 1)), rule.least_groups, rule.blocks)
    )
    what = "neighbouring places in the record"
    return replace(
        Groups.of(in_blocks(len(scores), count), what, context.sample.data), are_blocks=True
    )
