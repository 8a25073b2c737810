"""What a fit has found out about its table, and the sample that follows from that."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from marquardt._base.arrays import Array, Mask, Numbers, column_label
from marquardt._data.columns import Columns
from marquardt._data.encoding import Encodings, Transform
from marquardt._data.moments import Moments
from marquardt._data.rows import Data

# As `gap_noise`, this gives a row the weight 0.
LEFT_OUT = 1e30
# Two categories lie as far apart as the two values of a standardised 0/1 input.
_SCALE_OF_TWO, _SCALE_OF_MANY = 0.5, np.sqrt(0.5)


@dataclass(frozen=True, eq=False)
class Findings:
    """Each step of cleaning returns new ones.

    Attributes:
        data: The rows of the sample, with the user's weights and unscaled columns.
        wild: For each of those rows and each output, whether its residual set it aside.
        gap_noise: For each input, the noise that a missing cell adds, over that of a full row.
        copies: For each row, whether it only repeats an earlier one.
    """

    data: Data
    wild: NDArray[np.bool_]
    gap_noise: Array
    copies: Mask

    @classmethod
    def none_for(cls, data: Data) -> Findings:
        return cls(
            data,
            np.zeros((data.rows, data.T.shape[1]), bool),
            np.zeros(data.P.shape[1]),
            np.zeros(data.rows, bool),
        )

    @property
    def inputs(self) -> Columns:
        assert self.data.inputs is not None
        return self.data.inputs

    @property
    def outputs(self) -> Columns:
        assert self.data.outputs is not None
        return self.data.outputs

    @property
    def logarithms(self) -> list[bool]:
        return [*self.inputs.are_logarithms, *self.outputs.are_logarithms]

    def encoded(self, inputs: Encodings, outputs: Encodings) -> Findings:
        sides = (
            Columns.unscaled(inputs, self.inputs.names, False),
            Columns.unscaled(outputs, self.outputs.names, True),
        )
        return replace(self, data=self.data._replace(inputs=sides[0], outputs=sides[1]))

    @cached_property
    def given_weights(self) -> Array:
        """The user's, for each target. They are 0 for one that is missing, and for a copy."""
        return self.data.encoded_targets()[1] * ~self.copies[:, None]

    @cached_property
    def weights(self) -> Array:
        """Those to train with, before they are scaled."""
        precision = gap_precision(self.data, self.gap_noise)
        return np.asarray(self.given_weights * ~self.wild * precision)

    @cached_property
    def unit_weights(self) -> Array:
        """For each output, the mean of the positive `weights`."""
        present = np.count_nonzero(self.weights, axis=0)
        return np.where(present, self.weights.sum(axis=0) / np.maximum(present, 1), 1.0)

    def weighted(self) -> Data:
        """The rows with weights that average 1, so that their scale means nothing."""
        data = self.data
        if data.weights is None and not (
            self.wild.any() or self.gap_noise.any() or self.copies.any()
        ):
            return data
        weights = np.zeros(data.T.shape, np.float32)
        weights[slice(None) if data.subset is None else data.subset] = (
            self.weights / self.unit_weights
        )
        return data._replace(weights=narrowed(weights))

    def standardizing(self, y_name: str) -> tuple[Columns, Columns]:
        """An input counts as much as its weightiest target, and a filled cell not at all."""
        inputs, outputs, data = self.inputs, self.outputs, self.data
        weights = self.given_weights * (self.weights > 0)
        of_outputs = Moments.of(outputs.encode(data.read(data.T)), weights)
        if not of_outputs.weight.all():
            label = column_label(int(np.argmin(of_outputs.weight)), outputs.names)
            raise ValueError(f"{label} of {y_name} has no values; drop it")
        of_inputs = Moments.of(np.empty((0, inputs.width)), None)
        fillable = np.isin(inputs.sources, inputs.can_be_missing)
        fillable = (fillable & (inputs.transforms[:, 0] != Transform.MARK))[inputs.kept]
        for block in data.blocks() if inputs.width else ():
            table = data.read(data.P, block)
            Z = inputs.encode(table)
            if fillable.any():
                is_missing = inputs.missing(table, inputs.sources[inputs.kept][fillable])
                Z[:, fillable] = np.where(is_missing, np.nan, Z[:, fillable])
            of_inputs += Moments.of(Z, weights[block].max(axis=1, keepdims=True))
        return _standardized(inputs, of_inputs), _standardized(outputs, of_outputs)


def gap_precision(data: Data, gap_noise: Array) -> Array | float:
    """The weight of each row, (rows, 1), for the noise that its missing cells add."""
    columns = np.flatnonzero(gap_noise)
    if not len(columns):
        return 1.0
    added: Array = np.einsum("qj,j->q", data.missing(columns), gap_noise[columns])
    return np.where(added < LEFT_OUT, 1 / (1 + added), 0)[:, None]


def narrowed(weights: Numbers) -> Numbers:
    """One column if all are alike, which the core sums faster."""
    return weights[:, :1].copy() if (weights == weights[:, :1]).all() else weights


def _standardized(unscaled: Columns, moments: Moments) -> Columns:
    kept, encodings = (
        unscaled.kept,
        [unscaled.encodings[j] for j in unscaled.sources[unscaled.kept]],
    )
    center, scale = np.zeros((2, len(unscaled.center)))
    resolution = np.array([e.resolution if e.knee is None else 0 for e in encodings])
    center[kept], scale[kept] = moments.mean, moments.scale(resolution)
    is_flag = unscaled.transforms[kept, 0] >= Transform.CATEGORY
    of_flags = [_SCALE_OF_TWO if len(e.categories) == 2 else _SCALE_OF_MANY for e in encodings]
    scale[kept] = np.where(is_flag & (scale[kept] > 0), of_flags, scale[kept])
    return replace(unscaled, center=center, scale=scale)
