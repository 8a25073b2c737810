"""All that differs between regression and classification."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from marquardt._base.arrays import Array
from marquardt._data.splits import Splitter
from marquardt._description.committee import Committee
from marquardt._description.uncertainty import Uncertainty
from marquardt._fitting.context import Context, Design
from marquardt._fitting.member import Choice
from marquardt._fitting.policy import Hidden
from marquardt._fitting.recipe import Recipe
from marquardt._fitting.sample import Sample
from marquardt._fitting.search import Candidates, Family, Tried


class Combination(NamedTuple):
    """What a search found: the families, and the share of each."""

    tried: Tried
    shares: Array


class Calibrated(NamedTuple):
    """A committee that is as sure as it should be, and its encoded outputs for the sample."""

    committee: Committee
    outputs: Array
    uncertainty: Uncertainty | None = None


class Task(Protocol):
    """A task decides, and the stages train."""

    @property
    def design(self) -> Design: ...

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

    def error(self, outputs: Array, sample: Sample) -> tuple[float, ...]:
        """That of encoded outputs for the sample, as a report gives it."""
