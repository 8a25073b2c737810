"""What held-out residuals show: wild rows, and the noise that gaps add."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from marquardt._base.arrays import Array, Mask
from marquardt._fitting.findings import LEFT_OUT, Findings, gap_precision
from marquardt._fitting.policy import Cleaning
from marquardt._fitting.sample import Sample
from marquardt._fitting.tails import are_supported, wild_count

_ITERATIONS = 30


def review(findings: Findings, outputs: Array, sample: Sample, rule: Cleaning) -> Findings:
    """`outputs` are encoded, for each row from networks that were not trained on it.

    A row that was wild before stays so, unless these networks predict it about as well as others.
    """
    residuals, gap_noise = _residuals(findings, outputs, sample)
    sizes, kept = np.abs(residuals), sample.outputs.kept
    suspects = np.zeros(sizes.shape, dtype=bool)
    for k, own in enumerate(sizes.T):
        order = np.argsort(-own)[: np.count_nonzero(own)]
        suspects[order[: wild_count(own[order], rule.residual_jump, rule)], k] = True
    suspects = _unsupported(
        suspects & (sizes > rule.least_residual), residuals, findings, sample, rule
    )
    honest = np.where(suspects | findings.wild[:, kept], 0, sizes)
    wild = np.zeros_like(findings.wild)
    wild[:, kept] = suspects | (findings.wild[:, kept] & (sizes > _usual_limit(honest, rule)))
    return replace(findings, wild=wild, gap_noise=gap_noise)


def doubtful(findings: Findings, outputs: Array, sample: Sample, rule: Cleaning) -> Findings | None:
    """Without large residuals that passed the review, if they hold much of the error.

    Wild rows can hide by bending the networks, so that honest rows get large residuals too.
    """
    kept = sample.outputs.kept
    residuals = _residuals(findings, outputs, sample)[0] * ~findings.wild[:, kept]
    squares, (of_errors, of_target) = residuals**2, rule.doubtful
    is_large = squares > np.maximum(of_errors**2 * _mean_of_present(squares), of_target**2)
    is_large = _unsupported(is_large, residuals, findings, sample, rule)
    is_large &= np.sum(squares * is_large, axis=0) > rule.doubtful_share * squares.sum(axis=0)
    wild = findings.wild.copy()
    wild[:, kept] |= is_large
    return replace(findings, wild=wild) if is_large.any() else None


def errors_of_honest(findings: Findings, outputs: Array, sample: Sample) -> Array:
    """The logarithm of each output's summed squares, whatever its scaling."""
    kept = sample.outputs.kept
    residuals = _residuals(findings, outputs, sample)[0] * ~findings.wild[:, kept]
    return np.asarray(
        np.log(np.sum(residuals**2, axis=0) + 1e-300)
        + 2 * np.log(np.abs(sample.outputs.scale[kept]))
    )


def _unsupported(
    suspects: Mask, residuals: Array, findings: Findings, sample: Sample, rule: Cleaning
) -> Mask:
    if not suspects.any():
        return suspects
    # An input may vary only in the rows that were set aside, and so be lost to the sample.
    everything = replace(findings, wild=np.zeros_like(findings.wild))
    inputs = everything.standardizing("y")[0]
    result, Z = (
        suspects & ~_are_levels(findings, sample),
        findings.data._replace(inputs=inputs).encoded_inputs(),
    )
    # Held out, the few rows of a rare category or 0/1 input are more than a network can know.
    for is_apart in Z.min(axis=0) < Z, Z.max(axis=0) > Z:
        result[is_apart[:, is_apart.sum(axis=0) <= rule.rare_rows].any(axis=1)] = False
    T = findings.data._replace(outputs=sample.outputs).encoded_targets()[0]
    for k in np.flatnonzero(result.any(axis=0)):
        rows = np.flatnonzero(result[:, k])
        supported = partial(are_supported, rows, residuals[:, k], Z, rule)
        result[rows, k] = ~(supported() | supported(T[:, k]))
    return result


def _mean_of_present(values: Array) -> Array:
    return np.asarray(values.sum(axis=0) / np.maximum(np.count_nonzero(values, axis=0), 1))


def _usual_limit(sizes: Array, rule: Cleaning) -> Array:
    return np.asarray(np.maximum(sizes.max(axis=0), rule.least_residual))


def trimmed(findings: Findings, outputs: Array, sample: Sample, rule: Cleaning) -> Findings:
    """For the next pilot alone: without every row that might be wild."""
    residuals, gap_noise = _residuals(findings, outputs, sample)
    wild = np.zeros_like(findings.wild)
    for k, sizes in zip(sample.outputs.kept, np.abs(residuals.T), strict=True):
        if sizes.any():
            median, most = np.quantile(sizes[sizes > 0], [0.5, 1 - rule.wild_share])
            wild[:, k] = sizes > max(rule.trimmed_beyond * median, most, rule.least_residual)
    wild[:, sample.outputs.kept] &= ~_are_levels(findings, sample)
    return replace(findings, wild=wild, gap_noise=gap_noise)


def _residuals(findings: Findings, outputs: Array, sample: Sample) -> tuple[Array, Array]:
    """Each as that of a full row of typical weight, or 0 if it does not count; and `gap_noise`."""
    data = findings.data._replace(inputs=sample.inputs, outputs=sample.outputs)
    T, weights = data.encoded_targets()
    weights *= (np.asarray(gap_precision(data, findings.gap_noise)) > 0) & ~findings.copies[:, None]
    is_present = weights > 0
    typical = weights.sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
    residuals = np.where(is_present, T - outputs, 0) * np.sqrt(weights / typical)

    gap_noise = findings.gap_noise.copy()
    columns = np.intersect1d(sample.inputs.can_be_missing, np.flatnonzero(gap_noise < LEFT_OUT))
    missing, counts = data.missing(columns), is_present & ~findings.wild[:, sample.outputs.kept]
    gap_noise[columns] = _gap_noise(residuals, counts, missing)
    for own, t, rows in zip(residuals.T, T.T, is_present.T, strict=True):
        own[np.isin(t, _levels(t[rows])[:1])] = (
            0  # the commonest level would hide the others' spread
        )
    return residuals * np.sqrt(gap_precision(data, gap_noise)), gap_noise


def _are_levels(findings: Findings, sample: Sample) -> Mask:
    T, weights = findings.data._replace(outputs=sample.outputs).encoded_targets()
    return np.array([np.isin(t, _levels(t[w > 0])) for t, w in zip(T.T, weights.T, strict=True)]).T


def _levels(targets: Array) -> Array:
    """Those that repeat, the commonest first, if that one fills many rows as in counts or grades.

    Beside it, any other would look wild.
    """
    levels, sizes = np.unique(targets, return_counts=True)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]
    return levels[order if 4 * sizes.max(initial=0) > len(targets) else []]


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
    return np.asarray(np.minimum(parts[1:] / parts[0], np.sqrt(LEFT_OUT)))
