"""How much wider the error bars are for a row with a missing cell."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from marquardt._description.committee import Committee
from marquardt._description.uncertainty import Uncertainty
from marquardt._fitting.context import Context
from marquardt._fitting.findings import gap_precision
from marquardt._fitting.sample import Sample
from marquardt._training.sampling import spaced


def full_row_noise(sample: Sample) -> float:
    """Over the noise at the mean weight, which gaps have lowered."""
    precision = np.atleast_1d(gap_precision(sample.data, sample.gap_noise))
    return float(precision[precision > 0].mean())


def with_missing_cells(
    uncertainty: Uncertainty, committee: Committee, context: Context
) -> Uncertainty:
    """Where training had enough such cells, their residuals tell. Otherwise the variance is how
    much the predictions move when the cell is hidden, as for a category that is new."""
    sample, inputs = context.sample, context.sample.inputs
    if not len(inputs.can_be_missing):
        return uncertainty
    rows = min(sample.data.rows, context.policy.budget.rows_for_last_weights)
    table = sample.data.part(spaced(rows, sample.data.rows, 0)).read(sample.data.P).astype(float)
    predict = committee.compiled(inputs).predict
    noise = uncertainty.noise * full_row_noise(sample)
    added, known = np.outer(sample.gap_noise, noise), predict(table)
    for j in inputs.can_be_missing:
        encoding = inputs.encodings[j]
        if not encoding.marked:
            hidden = table.copy()
            beyond = np.finfo(float).max * (1 if encoding.limits[1] < np.inf else -1)
            hidden[:, j] = np.nan if encoding.gaps else beyond
            levels = max(len(encoding.categories), 2)
            # The variance of a new draw about the mean of so many earlier ones.
            novelty = (levels + 1) / (levels - 1) if encoding.categories else 1
            added[j] = novelty * np.mean((predict(hidden) - known) ** 2, axis=0)
    return replace(uncertainty, missing=added)
