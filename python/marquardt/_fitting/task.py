"""All that differs between regression and classification."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from marquardt._base.arrays import Array
from marquardt._data.columns import Columns
from marquardt._data.rows import Data
from marquardt._data.splits import Splitter
from marquardt._description.committee import Committee
from marquardt._description.uncertainty import Uncertainty
from marquardt._fitting.context import Context, Design
from marquardt._fitting.findings import Findings
from marquardt._fitting.logarithms import Scores
from marquardt._fitting.member import Choice
from marquardt._fitting.policy import Hidden
from marquardt._fitting.recipe import Recipe
from marquardt._fitting.sample import Sample
from marquardt._fitting.search import Candidates, Family, Tried


class Combination(NamedTuple):
    """What a search found: the families, and the share of each."""

    tried: Tried
    shares: Array

    @property
    def outputs(self) -> Array:
        """Those of the mix, for the held-out rows."""
        return np.tensordot(self.shares, [family.outputs for family in self.tried.families], 1)

    def outputs_for(self, data: Data) -> Array:
        """For rows that include the search's: each from members that were not trained on it,
        unless it was never held out."""
        held = np.concatenate([fold.held.row_numbers() for fold in self.tried.folds])
        places = np.searchsorted(data.row_numbers(), held)
        result = np.empty((data.rows, self.tried.targets.shape[1]))
        result[places] = self.outputs
        if len(rest := np.setdiff1d(np.arange(data.rows), places)):
            result[rest] = self.committee().outputs_for(data.part(rest))
        return result

    def committee(self) -> Committee:
        """The mix of the members of the first fold."""
        used = np.flatnonzero(self.shares)
        return Choice(
            [self.tried.families[k].members[0] for k in used], self.shares[used]
        ).committee()


class Calibrated(NamedTuple):
    """A committee that is as sure as it should be, and the columns that decode its outputs."""

    committee: Committee
    outputs: Columns
    uncertainty: Uncertainty | None = None


class Task(Protocol):
    """A task decides, and the stages train."""

    @property
    def design(self) -> Design: ...

    @property
    def targets_name(self) -> str:
        """What messages call the targets."""

    def columns(self, findings: Findings) -> tuple[Columns, Columns]:
        """The inputs and the outputs, scaled for networks."""

    def pilots(self, context: Context) -> list[Recipe]:
        """Small networks that are enough to compare encodings."""

    def scores(self, found: Combination, sample: Sample) -> Scores:
        """Of the held-out rows, in a form that no encoding changes."""

    @property
    def has_residuals(self) -> bool:
        """Whether targets can be far from their predictions, which shows wild rows and noise."""

    def splitter(self, sample: Sample) -> Splitter:
        """How rows are held out."""

    def recipe(self, hidden: Hidden, context: Context) -> Recipe:
        """For a size that was not searched for."""

    def candidates(self, context: Context) -> Candidates:
        """Ever larger networks, for as long as they improve the mix."""

    def combine(self, tried: Tried, context: Context) -> Array:
        """The share of each family."""

    def member_count(self, family: Family, share: float, context: Context) -> int:
        """For a family of networks with hidden layers, if the caller left that open."""

    def needs_held_out_error(self, choice: Choice, context: Context) -> bool:
        """Whether members that no search chose are too flexible to be calibrated without one."""

    def calibrate(self, choice: Choice, found: Combination | None, context: Context) -> Calibrated:
        """Of finished members."""

    def error(self, predictions: Array, sample: Sample) -> tuple[float, ...]:
        """That of decoded outputs for the sample, as a report gives it."""
