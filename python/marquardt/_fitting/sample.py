"""The rows on which a fit makes its choices."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marquardt._base.arrays import Array
from marquardt._data.columns import Columns
from marquardt._data.rows import Data
from marquardt._fitting.policy import Policy
from marquardt._fitting.recipe import Dimensions
from marquardt._optimize.loss import Loss
from marquardt._training.sampling import draw_sample
from marquardt._training.source import Source


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in this process, which stand for the `total` rows of a source that count."""

    data: Data
    inputs: Columns
    outputs: Columns
    total: int

    @classmethod
    def drawn(
        cls,
        source: Source,
        inputs: Columns,
        outputs: Columns,
        loss: Loss,
        seed: int,
        policy: Policy,
    ) -> Sample:
        budget = policy.budget
        affordable = max(budget.sample_values // max(inputs.width, 1), budget.least_sample_rows)
        limit = min(affordable, budget.sample_rows)
        encoded = source.encoded(inputs, outputs)
        data = draw_sample(encoded, limit, policy.thresholds.examples, loss, seed)
        return cls(data, inputs, outputs, data.rows if data.rows < limit else source.rows)

    @property
    def is_whole(self) -> bool:
        return self.data.rows == self.total

    @cached_property
    def dimensions(self) -> Dimensions:
        return Dimensions(self.data.rows, self.inputs.width, self.outputs.width)

    @cached_property
    def targets(self) -> tuple[Array, Array]:
        """Encoded, with the weight of each."""
        return self.data.encoded_targets()

    @cached_property
    def row_weight(self) -> float:
        """The weight of a typical row, which scales every penalty."""
        weights = self.targets[1]
        return min(float(weights[weights > 0].mean()), 1.0)

    def mean_squares(self, outputs: Array) -> Array:
        """Of the errors of these encoded outputs."""
        T, weights = self.targets
        return np.asarray(np.average((outputs - T) ** 2, axis=0, weights=weights))
