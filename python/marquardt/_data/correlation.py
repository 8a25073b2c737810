"""Correlations between signals, at a range of lags."""

from __future__ import annotations

import numpy as np

from marquardt._base.arrays import Array


def correlations(later: Array, earlier: Array, lags: int) -> Array:
    """Σ later(t)·earlier(t − k) over the product of their norms, for k from 0 to `lags`.

    Both are 1-D, and NaN counts as 0. No mean is removed.
    """
    a, b = np.nan_to_num(later), np.nan_to_num(earlier)
    size = 1 << (len(a) + lags).bit_length()
    sums = np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size).conj(), size)[: lags + 1]
    return np.asarray(sums / (np.linalg.norm(a) * np.linalg.norm(b) or 1.0))


def redundancy(errors: Array) -> float:
    """How many neighbouring errors say as much as one independent error: 1 + 2Σρ² (Bartlett)."""
    lags = len(errors) // 8
    chance = 2 * lags / max(int(np.count_nonzero(~np.isnan(errors))), 1)
    rho = correlations(errors, errors, lags)[1:]
    return max(float(1 + 2 * rho @ rho) / (1 + chance), 1.0)
