"""What every stage of one fit may read."""

from __future__ import annotations

from dataclasses import dataclass

from marquardt._fitting.options import FitOptions
from marquardt._fitting.pacing import Pacing
from marquardt._fitting.policy import Policy
from marquardt._fitting.recipe import Dimensions
from marquardt._fitting.sample import Sample
from marquardt._optimize.loss import Loss


@dataclass(frozen=True)
class Design:
    """What a task asks of its networks: their last layer, first weights and loss."""

    transfer: str
    init: str
    loss: Loss


@dataclass(frozen=True, eq=False)
class Context:
    sample: Sample
    design: Design
    options: FitOptions
    policy: Policy
    pacing: Pacing

    @property
    def dimensions(self) -> Dimensions:
        return self.sample.dimensions

    @property
    def can_compare(self) -> bool:
        """Whether there are enough rows to hold some out."""
        return self.dimensions.rows >= self.policy.thresholds.rows_to_compare

    @property
    def has_time(self) -> bool:
        """For more searching."""
        return self.pacing.seconds_left(self.policy.budget.search_time_share) > 0

    def has_room(self, hidden: tuple[int, ...], weights_per_error: float) -> bool:
        """Whether the rows can pin down such a network. Many inputs count as a few."""
        inputs = min(self.dimensions.inputs, self.policy.thresholds.counted_inputs)
        dimensions = self.dimensions._replace(inputs=inputs)
        return dimensions.parameters(hidden) <= weights_per_error * dimensions.errors
