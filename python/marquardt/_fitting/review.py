"""What held-out residuals show: wild rows, and the noise that gaps add."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from marquardt._base.arrays import Array, Mask
from marquardt._fitting.findings import Findings
from marquardt._fitting.policy import Cleaning
from marquardt._fitting.sample import Sample
from marquardt._fitting.tails import are_supported, wild_count

_ITERATIONS = 30


def review(findings: Findings, outputs: Array, sample: Sample, rule: Cleaning) -> Findings:
    """`outputs` are encoded, for each row from networks that were not trained on it."""
    data, kept = (
        findings.data._replace(inputs=sample.inputs, outputs=sample.outputs),
        sample.outputs.kept,
    )
    T, weights = data.encoded_targets()
    is_present = weights > 0
    typical = weights.sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
    residuals = np.where(is_present, T - outputs, 0) * np.sqrt(weights / typical)

    columns = sample.inputs.can_be_missing
    missing = data.missing(columns)
    gap_noise = np.zeros(sample.inputs.count)
    gap_noise[columns] = _gap_noise(residuals, is_present & ~findings.wild[:, kept], missing)
    residuals /= np.sqrt(1 + missing @ gap_noise[columns])[:, None]

    wild, Z = np.zeros_like(findings.wild), None
    for k, own in zip(kept, residuals.T, strict=True):
        present = np.flatnonzero(own)
        order = present[np.argsort(-np.abs(own[present]))]
        suspects = order[: wild_count(np.abs(own[order]), rule.residual_jump, rule)]
        suspects = suspects[np.abs(own[suspects]) > rule.least_residual]
        if len(suspects):
            Z = data.encoded_inputs() if Z is None else Z
            wild[suspects[~are_supported(suspects, own, Z, rule)], k] = True
    return replace(findings, wild=wild, gap_noise=gap_noise)


def is_material(
    before: Findings, after: Findings, outputs: Array, sample: Sample, rule: Cleaning
) -> bool:
    """Whether the weights that changed hold enough of the squared error to alter a search."""
    kept = sample.outputs.kept
    old, new = (f.weights[:, kept] / f.unit_weights[kept] for f in (before, after))
    T, _ = before.data._replace(outputs=sample.outputs).encoded_targets()
    squares = np.maximum(old, new) * (T - outputs) ** 2
    changed = np.maximum(old, new) > 2 * np.minimum(old, new)
    return bool(
        (np.sum(squares * changed, axis=0) > rule.material_share * squares.sum(axis=0)).any()
    )


def _gap_noise(residuals: Array, counts: Mask, missing: Mask) -> Array:
    """The likeliest v ≥ 0 if a row's variance is in proportion to 1 + missing·v.

    The multiplicative updates are those for the Itakura-Saito divergence (Févotte et al. 2009).
    """
    rows = counts.any(axis=1)
    if not missing[rows].any():
        return np.zeros(missing.shape[1])
    squares = np.where(counts, residuals**2, 0)
    squares /= np.maximum(squares.sum(axis=0) / np.maximum(counts.sum(axis=0), 1), 1e-300)
    squares = squares[rows].sum(axis=1) / counts[rows].sum(axis=1)
    # One more full row of typical size, for tables that have none.
    design = np.vstack(
        [np.column_stack([np.ones(len(squares)), missing[rows]]), np.eye(1, 1 + missing.shape[1])]
    )
    squares = np.append(squares, np.median(squares) + 1e-300)
    parts = np.ones(design.shape[1])
    for _ in range(_ITERATIONS):
        precision = 1 / (design @ parts)
        parts *= (squares * precision**2) @ design / np.maximum(precision @ design, 1e-300)
    return np.asarray(parts[1:] / parts[0])
