"""How well a model does on rows that the user has kept back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from marquardt._base.arrays import Array, Indices, Mask
from marquardt._base.labels import Labels
from marquardt._base.names import Names
from marquardt._base.text import counted
from marquardt._data.moments import Moments, root_mean_squares

_MOST_LINES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` returns. Each array has a value for each output.

    Attributes:
        rmse: The root mean squared error, in the output's units.
        r2: The share of the targets' variance that the model explains; NaN if they have none.
        coverage: The share of the targets within their intervals; NaN without error bars.
        level: The share that those intervals are meant to hold.
        rows: The number of rows that were scored.
        skipped: The number of others: their target is missing or wild, or their prediction NaN.
        names: Those of the outputs, or None.
    """

    rmse: Array
    r2: Array
    coverage: Array
    level: float
    rows: int
    skipped: int
    names: Names | None = None

    @classmethod
    def _of(
        cls,
        observed: Array,
        predicted: Array,
        bounds: tuple[Array, Array] | None,
        level: float,
        names: Names | None,
        weights: Array | float = 1.0,
    ) -> Evaluation:
        """All arrays are (rows, outputs)."""
        weights = np.where(np.isnan(observed) | np.isnan(predicted), 0.0, weights)
        rows = int(np.count_nonzero(weights.any(axis=1)))
        if rows == 0:
            raise ValueError("no row has both a target and a prediction")
        rmse, present = root_mean_squares(predicted - observed, weights), weights > 0
        with np.errstate(all="ignore"):
            spread = Moments.of(observed, weights).deviation
            r2 = np.where(spread > 0, 1 - (rmse / spread) ** 2, np.nan)
            inside = np.nan if bounds is None else (bounds[0] <= observed) & (observed <= bounds[1])
            coverage = np.sum(inside * present, axis=0) / present.sum(axis=0)
        return cls(rmse, r2, coverage, level, rows, len(observed) - rows, names)

    def __repr__(self) -> str:
        count = len(self.rmse)
        labels = self.names or (["y"] if count == 1 else [f"output {k}" for k in range(count)])
        shown = range(count) if count <= _MOST_LINES else np.argsort(self.r2)[:_MOST_LINES]
        table = [["", "RMSE", "R²", f"Within the {100 * self.level:g}% interval"]]
        for k in shown:
            covered = "no error bars" if np.isnan(self.coverage[k]) else f"{self.coverage[k]:.1%}"
            table.append([labels[k], f"{self.rmse[k]:.4g}", f"{self.r2[k]:.4f}", covered])
        worst = f", the worst {_MOST_LINES} of {count:,} outputs" if count > _MOST_LINES else ""
        return f"Evaluation on {_rows(self.rows, self.skipped)}{worst}\n{_aligned(table)}"


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierEvaluation:
    """What a classifier's `evaluate` returns.

    Attributes:
        confusion: `confusion[i, j]` rows of class i were given the label j.
        classes: The labels, in that order: the model's, and then any that it does not know.
        skipped: The number of rows without a label or without a prediction.
    """

    confusion: Indices
    classes: Labels
    skipped: int

    @classmethod
    def _of(cls, one_hot: Mask, probabilities: Array, classes: Labels) -> ClassifierEvaluation:
        scored = one_hot.any(axis=1) & ~np.isnan(probabilities[:, 0])
        if not scored.any():
            raise ValueError("no row has both a label and a prediction")
        confusion = np.zeros((len(classes),) * 2, dtype=np.intp)
        np.add.at(confusion, (one_hot[scored].argmax(1), probabilities[scored].argmax(1)), 1)
        return cls(confusion, classes, int(np.count_nonzero(~scored)))

    @property
    def error(self) -> float:
        """The share of the rows that got a wrong label."""
        return float(1 - np.trace(self.confusion) / self.confusion.sum())

    @property
    def recall(self) -> Array:
        """For each class, the share of its rows that got its label; NaN if it has none."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.confusion.diagonal() / self.confusion.sum(axis=1))

    def __repr__(self) -> str:
        counts, recall = self.confusion.sum(axis=1), self.recall
        shown = np.flatnonzero(counts)
        if len(shown) > _MOST_LINES:
            shown = shown[np.argsort(recall[shown])[:_MOST_LINES]]
        table = [["", "Rows", "Recall", "Most often taken for"]]
        mistakes, labels = (
            self.confusion * (1 - np.eye(len(counts), dtype=int)),
            self.classes.tolist(),
        )
        for k in shown:
            other = mistakes[k].argmax()
            taken = f"{labels[other]!r} ({mistakes[k, other]:,})" if mistakes[k, other] else ""
            table.append([repr(labels[k]), f"{counts[k]:,}", f"{recall[k]:.1%}", taken])
        worst = f", the worst {len(shown)} classes" if len(shown) < np.count_nonzero(counts) else ""
        rows = _rows(int(counts.sum()), self.skipped)
        return f"Evaluation on {rows}: {self.error:.2%} wrong{worst}\n{_aligned(table)}"


def _rows(scored: int, skipped: int) -> str:
    return counted(scored, "row") + (f" ({skipped:,} more could not be scored)" if skipped else "")


def _aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
