"""From checked rows to the description of a model."""

from __future__ import annotations

from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np

from marquardt._base.warn import warn
from marquardt._data.moments import Moments
from marquardt._description.committee import Committee
from marquardt._description.description import Description
from marquardt._description.hull import Hull
from marquardt._description.report import Report
from marquardt._description.uncertainty import Uncertainty
from marquardt._fitting.choosing import compare, from_committee, from_options, from_search
from marquardt._fitting.inheritance import continued
from marquardt._fitting.member import Choice
from marquardt._fitting.options import FitOptions
from marquardt._fitting.pacing import Pacing
from marquardt._fitting.policy import Policy
from marquardt._fitting.preparation import Preparation, Prepared, Table
from marquardt._fitting.screening import Side, account
from marquardt._fitting.task import Task
from marquardt._fitting.training import finish


def fit_table(
    table: Table, task: Task, start: Description | None, options: FitOptions, policy: Policy
) -> Description:
    """Cleans and searches on a sample, finishes the members on all rows, and calibrates them."""
    with closing(Pacing(options, policy.budget.quiet_seconds)) as pacing:

        def fitted(first: Description | None, options: FitOptions) -> Description:
            own = table.afresh() if table.afresh and first is not start else table
            return fit_prepared(prepare(own, task, first, options, policy, pacing), task, first)

        model = (
            fitted(None, options) if start is None else continued(start, fitted, options, policy)
        )
    warn_of_suspects(model)
    return model


def prepare(
    table: Table,
    task: Task,
    start: Description | None,
    options: FitOptions,
    policy: Policy,
    pacing: Pacing,
) -> Prepared:
    if start is not None and (options.hidden, options.members) != (None, None):
        raise ValueError("start fixes the networks, so hidden and members cannot be given with it")
    table.source.check_method(options.method)
    return Preparation(table, task, start, options, policy, pacing).prepared()


def fit_prepared(prepared: Prepared, task: Task, start: Description | None) -> Description:
    if 0 in prepared.context.dimensions or (start is not None and not start.committee.networks):
        return _constant(prepared, task)
    choice = choose(prepared, task, start)
    members = finish(choice.members, prepared.rows.source, prepared.context)
    return describe(replace(choice, members=members), prepared, task)


def choose(prepared: Prepared, task: Task, start: Description | None) -> Choice:
    """The members after their first round."""
    context = prepared.context
    if start is not None:
        return from_committee(start.committee, start.uncertainty is not None, task, context)
    if prepared.found is not None:
        return from_search(prepared.found, task, context)
    return from_options(task, context)


def describe(choice: Choice, prepared: Prepared, task: Task, why: str | None = None) -> Description:
    """Finished members, with their error bars and their report."""
    rows, context, found = prepared
    sample, tried = context.sample, () if found is None else found.tried.names
    if found is None and context.can_compare and task.needs_held_out_error(choice, context):
        options = context.options._replace(method=None, epochs=None)
        found = compare(task, replace(context, options=options))
    committee, outputs, uncertainty = task.calibrate(choice, found, context)
    methods = list(Counter(type(member.recipe.method).__name__ for member in choice.members))
    errors = task.error(outputs.decode(committee.outputs_for(sample.data)), sample)
    report = replace(
        _report(
            prepared, task, " and ".join(methods), why or _why(methods, context.options), errors
        ),
        epochs=tuple(member.epochs for member in choice.members),
        stops=tuple(str(member.run.stop) for member in choice.members if member.run),
        tried=tried,
    )
    inputs = rows.with_ranges(sample.inputs)
    return Description(
        committee, inputs, outputs, False, uncertainty, report, hull=Hull.of(sample.data)
    )


def warn_of_suspects(model: Description) -> None:
    if model.report is not None and model.report.suspects:
        warn(f"{model.report.set_aside}. model.report.suspects has their rows")


def _report(
    prepared: Prepared, task: Task, method: str, why: str, errors: tuple[float, ...]
) -> Report:
    rows, sample = prepared.rows, prepared.context.sample
    _, counts = np.unique(rows.wild_targets[0], return_counts=True)
    return Report(
        method=method,
        why=why,
        rows=sample.total - int(np.count_nonzero(counts == sample.outputs.count)),
        epochs=(),
        stops=(),
        training_error=errors,
        scored_rows=0 if sample.is_whole else sample.data.rows,
        suspects=tuple(rows.suspects.tolist()),
        set_aside=account(
            Side("X", sample.inputs.count, sample.inputs.names, rows.wild_cells[1]),
            Side(
                task.targets_name, sample.outputs.count, sample.outputs.names, rows.wild_targets[1]
            ),
        ),
    )


def _why(methods: list[str], options: FitOptions) -> str:
    if options.method is not None:
        return "as requested"
    if "LBFGS" in methods:
        which = "networks this large" if len(methods) == 1 else "the larger networks"
        return f"Levenberg-Marquardt's matrix would cost too much for {which}"
    return "Levenberg-Marquardt's matrix is affordable at this size"


def _constant(prepared: Prepared, task: Task) -> Description:
    """With no input or no target that varies, the best prediction is the mean."""
    sample = prepared.context.sample
    outputs, errors = sample.outputs, (0.0,) * sample.outputs.count
    if outputs.width:
        outputs = outputs.held_at(Moments.of(*sample.targets).mean)
        errors = task.error(np.tile(outputs.center, (sample.data.rows, 1)), sample)
    why = "the inputs or the targets are constant, so the mean is predicted"
    report = _report(prepared, task, "None", why, errors)
    is_exact = report.rows > 1 and not any(errors)
    uncertainty = Uncertainty(np.empty(0), (), report.rows - 1.0) if is_exact else None
    inputs = prepared.rows.with_ranges(sample.inputs)
    return Description(Committee((), np.empty(0)), inputs, outputs, False, uncertainty, report)
