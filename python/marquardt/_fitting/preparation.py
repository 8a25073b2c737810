"""From a raw table to encoded, weighted rows, and the search that confirms them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import Indices
from marquardt._data.columns import Columns
from marquardt._description.description import Description
from marquardt._fitting.choosing import compare, pilot
from marquardt._fitting.context import Context
from marquardt._fitting.findings import Findings
from marquardt._fitting.inheritance import inherited, warn_of_ignored
from marquardt._fitting.logarithms import Scores, with_logarithms
from marquardt._fitting.options import FitOptions
from marquardt._fitting.pacing import Pacing
from marquardt._fitting.policy import Policy
from marquardt._fitting.review import is_material
from marquardt._fitting.sample import Sample
from marquardt._fitting.screening import Screened, screen
from marquardt._fitting.survey import survey
from marquardt._fitting.task import Combination, Task
from marquardt._training.sampling import Drawn, draw_sample
from marquardt._training.source import Source


class Table(NamedTuple):
    """Checked rows, with unscaled columns that know only their names and kinds.

    Inputs with the same number in `signals` are lags of one signal.
    """

    source: Source
    inputs: Columns
    outputs: Columns
    signals: Indices | None = None


class Prepared(NamedTuple):
    """All the rows as they are to be trained on, and any search on their sample."""

    rows: Screened
    context: Context
    found: Combination | None


@dataclass(frozen=True, eq=False)
class Preparation:
    """The stages before the members are chosen."""

    table: Table
    task: Task
    start: Description | None
    options: FitOptions
    policy: Policy
    pacing: Pacing

    def prepared(self) -> Prepared:
        findings, rule = Findings.none_for(self.drawn.data), self.policy.cleaning
        findings = survey(findings, self.task.targets_name, rule)
        if self.start is not None:
            warn_of_ignored(self.start, self.task.columns(findings)[0])
        context, found, reviewer = self.context(findings), None, None
        if 0 not in context.dimensions:
            findings, reviewer = self.piloted(findings)
            context = self.context(findings)
        for _ in range(rule.reviews if self.searches(context) else 0):
            found = reviewer = compare(self.task, context := self.context(findings))
            findings, is_settled = self.reviewed(findings, found, context)
            if is_settled:
                break
        sample = self.sample(findings, (context.sample.inputs, context.sample.outputs))
        rows = screen(self.table.source, self.drawn, findings, sample, reviewer, rule)
        return Prepared(rows, replace(context, sample=sample), found)

    @cached_property
    def drawn(self) -> Drawn:
        table, budget = self.table, self.policy.budget
        width = max(table.inputs.width, table.inputs.count)
        rows = min(max(budget.sample_values // width, budget.least_sample_rows), budget.sample_rows)
        source, examples = (
            table.source.encoded(table.inputs, table.outputs),
            self.policy.thresholds.examples,
        )
        drawn = draw_sample(source, rows, examples, self.task.design.loss, self.options.seed)
        if drawn.total == 0:
            name = self.task.targets_name
            raise ValueError(
                f"column 0 of {name} has no values"
                if drawn.data.weights is None
                else f"sample_weight is zero for every row in which {name} has a value"
            )
        return drawn

    def searches(self, context: Context) -> bool:
        is_open = self.start is None and self.options.hidden is None
        return is_open and context.can_compare and 0 not in context.dimensions

    def piloted(self, findings: Findings) -> tuple[Findings, Combination | None]:
        """Logarithms and wild rows each hide the other, so they are sought in turns."""
        rule, context = self.policy.cleaning, self.context(findings)
        signals = self.table.signals
        signals = np.arange(findings.inputs.count) if signals is None else signals
        # A linear model is linear in the user's own columns.
        may_transform = self.start is None and self.options.hidden != ()
        if not context.can_compare or not self.has_time:
            return with_logarithms(
                findings, signals, None, rule
            ) if may_transform else findings, None
        found = None
        for _ in range(rule.reviews):
            if may_transform:
                findings = with_logarithms(findings, signals, self.scores, rule)
            context = self.context(findings)
            if (
                self.searches(context)
                and not any(e.gaps or e.marked for e in findings.inputs.encodings)
                and not self._has_logarithms(findings)
            ):
                break  # the search itself will review the rows
            found = pilot(self.task, context)
            findings, is_settled = self.reviewed(findings, found, context)
            if is_settled:
                break
        return findings, found

    @staticmethod
    def _has_logarithms(findings: Findings) -> bool:
        return bool(findings.inputs.are_logarithms.any() or findings.outputs.are_logarithms.any())

    @property
    def has_time(self) -> bool:
        return self.pacing.seconds_left(self.policy.budget.search_time_share) > 0

    def scores(self, findings: Findings) -> Scores:
        context = self.context(findings)
        return self.task.scores(pilot(self.task, context), context.sample)

    def reviewed(
        self, findings: Findings, found: Combination, context: Context
    ) -> tuple[Findings, bool]:
        """New findings, and whether the search stands."""
        if not self.has_time:  # networks that were cut short say nothing of the rows
            return findings, True
        outputs = found.outputs_for(context.sample.data)
        revised = self.task.review(findings, outputs, context)
        return revised, not is_material(
            findings, revised, outputs, context.sample, self.policy.cleaning
        )

    def context(self, findings: Findings) -> Context:
        columns = self.task.columns(findings)
        if self.start is not None:
            columns = inherited(self.start, *columns)
        sample = self.sample(findings, columns)
        return Context(sample, self.task.design, self.options, self.policy, self.pacing)

    def sample(self, findings: Findings, columns: tuple[Columns, Columns]) -> Sample:
        data = findings.weighted()._replace(inputs=columns[0], outputs=columns[1])
        return Sample(data, *columns, self.drawn.total, findings.gap_noise)
