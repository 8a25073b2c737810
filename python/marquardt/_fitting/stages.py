"""From checked rows to the description of a model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from marquardt._data.columns import Columns
from marquardt._data.moments import Moments
from marquardt._description.committee import Committee
from marquardt._description.description import Description
from marquardt._description.report import Report
from marquardt._description.uncertainty import Uncertainty
from marquardt._fitting.choosing import compare, from_committee, from_options, from_search
from marquardt._fitting.context import Context
from marquardt._fitting.member import Choice
from marquardt._fitting.options import FitOptions
from marquardt._fitting.pacing import Pacing
from marquardt._fitting.policy import Policy
from marquardt._fitting.sample import Sample
from marquardt._fitting.task import Combination, Task
from marquardt._fitting.training import finish
from marquardt._training.source import Source


@contextmanager
def opened(
    source: Source,
    columns: tuple[Columns, Columns],
    task: Task,
    options: FitOptions,
    policy: Policy,
) -> Iterator[Context]:
    """Starts the clock, and draws the sample."""
    source.check_method(options.method)
    with closing(Pacing(options, policy.budget.quiet_seconds)) as pacing:
        sample = Sample.drawn(source, *columns, task.design.loss, options.seed, policy)
        yield Context(sample, task.design, options, policy, pacing)


def fit_model(
    source: Source, task: Task, start: Description | None, context: Context
) -> Description:
    """Chooses members on the sample, finishes them on all the rows, and calibrates them."""
    if start is not None and (context.options.hidden, context.options.members) != (None, None):
        raise ValueError("start fixes the networks, so hidden and members cannot be given with it")
    if 0 in context.dimensions or (start is not None and not start.committee.networks):
        return _constant(source.rows, task, context.sample)
    choice, found = choose(task, start, context)
    choice = replace(choice, members=finish(choice.members, source, context))
    return describe(choice, found, task, context)


def choose(
    task: Task, start: Description | None, context: Context
) -> tuple[Choice, Combination | None]:
    """The members after their first round, and the search if one chose them."""
    if start is not None:
        return from_committee(start.committee, start.uncertainty is not None, task, context), None
    if context.options.hidden is None and _can_compare(context):
        found = compare(task, context)
        return from_search(found, task, context), found
    return from_options(task, context), None


def describe(
    choice: Choice, found: Combination | None, task: Task, context: Context, why: str | None = None
) -> Description:
    """Finished members, with their error bars and their report."""
    sample, tried = context.sample, () if found is None else found.tried.names
    if found is None and _can_compare(context) and task.needs_held_out_error(choice, context):
        options = context.options._replace(method=None, epochs=None)
        found = compare(task, replace(context, options=options))
    committee, outputs, uncertainty = task.calibrate(choice, found, context)
    methods = list(Counter(type(member.recipe.method).__name__ for member in choice.members))
    report = Report(
        method=" and ".join(methods),
        why=why or _why(methods, context.options),
        rows=sample.total,
        epochs=tuple(member.epochs for member in choice.members),
        stops=tuple(str(member.run.stop) for member in choice.members if member.run),
        training_error=task.error(outputs, sample),
        scored_rows=0 if sample.is_whole else sample.data.rows,
        tried=tried,
    )
    return Description(committee, sample.inputs, sample.outputs, False, uncertainty, report)


def _can_compare(context: Context) -> bool:
    return context.dimensions.rows >= context.policy.thresholds.rows_to_compare


def _why(methods: list[str], options: FitOptions) -> str:
    if options.method is not None:
        return "as requested"
    if "LBFGS" in methods:
        which = "networks this large" if len(methods) == 1 else "the larger networks"
        return f"Levenberg-Marquardt's matrix would cost too much for {which}"
    return "Levenberg-Marquardt's matrix is affordable at this size"


def _constant(all_rows: int, task: Task, sample: Sample) -> Description:
    """With no input or no target that varies, the best prediction is the mean."""
    rows, outputs, errors = all_rows, sample.outputs, (0.0,) * sample.outputs.count
    if outputs.width:
        mean = Moments.of(*sample.targets).mean
        rows, outputs, errors = sample.total, outputs.held_at(mean), task.error(mean, sample)
    why = "the inputs or the targets are constant, so the mean is predicted"
    is_exact = rows > 1 and not any(errors)
    return Description(
        Committee((), np.empty(0)),
        sample.inputs,
        outputs,
        uncertainty=Uncertainty(np.empty(0), (), rows - 1.0) if is_exact else None,
        report=Report("None", why, rows, (), (), errors),
    )
