"""A kind of member: its layers, its method, and what an epoch of it costs."""

from __future__ import annotations

from typing import NamedTuple

from marquardt._fitting.policy import Budget, Hidden
from marquardt._network.layout import parameter_count
from marquardt._optimize.methods import LMBP, BayesianLM, GeodesicLM, Method


class Dimensions(NamedTuple):
    """The size of a training problem, as networks see it."""

    rows: int
    inputs: int
    outputs: int

    @property
    def errors(self) -> int:
        return self.rows * self.outputs

    def sizes(self, hidden: Hidden) -> Hidden:
        return (self.inputs, *hidden, self.outputs)

    def parameters(self, hidden: Hidden) -> int:
        return parameter_count(self.sizes(hidden), [True] * (len(hidden) + 1))

    def matrix_size(self, hidden: Hidden) -> int:
        """That of JᵀJ or of JJᵀ, whichever is smaller."""
        return min(self.parameters(hidden), self.errors)


class Recipe(NamedTuple):
    """How to make a member.

    Attributes:
        hidden: The units of each hidden layer.
        method: The training method.
        penalty: λ for rows of unit weight, unless the method sets its own.
        validates: Whether a validation stop guards against overfitting.
        prunes: Whether inputs that matter little are penalised more.
        damping: The relevance of the inputs that a group shares.
    """

    hidden: Hidden
    method: Method
    penalty: float = 0.0
    validates: bool = False
    prunes: bool = False
    damping: float = 1.0

    @property
    def name(self) -> str:
        return "-".join(map(str, self.hidden)) or "none"

    @property
    def is_bayesian(self) -> bool:
        return isinstance(self.method, BayesianLM)

    @property
    def has_matrix(self) -> bool:
        return isinstance(self.method, LMBP | GeodesicLM)

    def epochs(self, dimensions: Dimensions, budget: Budget, warm: bool = False) -> int:
        """The epochs of one round of training: more of them where they are cheap."""
        least, most = budget.matrix_epochs if self.has_matrix else budget.gradient_epochs
        least = int(least * budget.warm_share) if warm else least
        affordable = round(budget.work_per_row / self._work_per_row(dimensions, budget))
        return min(max(affordable, least), most)

    def rounds(self, dimensions: Dimensions, budget: Budget) -> int:
        """The most rounds that may follow the first."""
        per_row = self.epochs(dimensions, budget) * self._work_per_row(dimensions, budget)
        affordable = int(budget.work_per_member / (per_row * dimensions.rows))
        return min(max(affordable, 1), budget.most_rounds)

    def _work_per_row(self, dimensions: Dimensions, budget: Budget) -> float:
        """Of one epoch: passes through the network, then the matrix and its factorisations."""
        parameters, size = dimensions.parameters(self.hidden), dimensions.matrix_size(self.hidden)
        if not self.has_matrix:
            return budget.gradient_work * parameters
        factoring = budget.factoring_work * size**3 / dimensions.rows
        return budget.matrix_pass_work * parameters + size**2 + factoring
