"""Weights for kinds of member, from their errors on held-out rows (Breiman 1996)."""

from __future__ import annotations

import numpy as np

from marquardt._base.arrays import Array
from marquardt._fitting.policy import Thresholds


def blend(errors: Array, thresholds: Thresholds) -> tuple[Array, float]:
    """The shares of the best mixture of the rows of `errors`, and its mean squared error.

    Each held-out error comes from a single network, whose wild misses a committee would average
    away. So departures from a first mixture are clipped at a multiple of their RMS.
    """
    consensus = _least_squares_shares(errors, thresholds.least_share) @ errors
    departures = errors - consensus
    reach = thresholds.clipping * np.sqrt(np.mean(departures**2, axis=1, keepdims=True))
    clipped = consensus + np.clip(departures, -reach, reach)
    shares = _least_squares_shares(clipped, thresholds.least_share)
    return shares, float(np.mean((shares @ errors) ** 2))


def _least_squares_shares(errors: Array, least: float) -> Array:
    """Minimises |shares·errors|² for a sum of 1, dropping the least share until none is tiny."""
    products = np.einsum("ih,jh->ij", errors, errors)
    norms = np.sqrt(np.maximum(products.diagonal(), 1e-200))
    correlations = products / np.outer(norms, norms) + 1e-6 * np.eye(len(norms))
    kept = np.arange(len(norms))
    while True:
        solution = np.linalg.solve(correlations[np.ix_(kept, kept)], 1 / norms[kept]) / norms[kept]
        solution /= solution.sum()
        if solution.min() >= least:
            shares = np.zeros(len(norms))
            shares[kept] = solution
            return shares
        kept = np.delete(kept, solution.argmin())


def apportion(shares: Array, seats: int) -> list[int]:
    """Whole numbers in proportion to the shares, by Sainte-Laguë's rule."""
    counts = np.zeros(len(shares), dtype=int)
    for _ in range(seats):
        counts[np.argmax(shares / (2 * counts + 1))] += 1
    return [int(count) for count in counts]
