"""A model whose outputs are the probabilities of classes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marquardt._base.arrays import Array, in_memory
from marquardt._base.labels import as_labels, encode_labels, with_new_classes
from marquardt._base.names import require_aligned
from marquardt._description.description import Description
from marquardt._description.report import Report
from marquardt._description.summary import classifier_summary, headline
from marquardt._models.evaluation import ClassifierEvaluation
from marquardt._models.model import Model
from marquardt._models.portable import Portable
from marquardt._network.network import Network


class ClassifierModel(Portable):
    """What `fit_classifier` returns.

    Attributes:
        model: The `Model` of the probabilities, with one output per class.
        classes: The labels in the order of those outputs: numbers, booleans or text.
    """

    def __init__(self, model: Model, classes: ArrayLike) -> None:
        self.model, self.classes = model, as_labels(classes).copy()
        if self.classes.shape != (model.outputs.count,):
            raise ValueError(
                f"{model.outputs.count} outputs need as many classes, got {self.classes.shape}"
            )

    @property
    def networks(self) -> tuple[Network, ...]:
        """The members."""
        return self.model.networks

    @property
    def report(self) -> Report | None:
        """What the fit did."""
        return self.model.report

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, (Q, classes). A gap where none was gives NaN."""
        return self.model.predict(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable label of each row. No label can stand for NaN, so that is an error."""
        probabilities = self.predict_proba(X)
        unknown = np.isnan(probabilities[..., 0])
        if unknown.any():
            raise ValueError(
                f"X has NaN in row {np.argmax(unknown)} where training had none, or infinity, so "
                "that row has no label; fill it in, or use predict_proba, which gives NaN"
            )
        labels: NDArray[Any] = self.classes[probabilities.argmax(axis=-1)]
        return labels

    def derivative(self, X: ArrayLike) -> Array:
        """The derivative of each probability by each input, (Q, classes, inputs)."""
        return self.model.derivative(X)

    def evaluate(self, X: ArrayLike, labels: ArrayLike) -> ClassifierEvaluation:
        """The error, each class's recall and the confusion matrix on these rows."""
        require_aligned(X=X, labels=labels)
        probabilities = np.atleast_2d(self.predict_proba(X))
        classes = with_new_classes(self.classes, in_memory(labels))
        one_hot = encode_labels(in_memory(labels), classes)[1]
        if len(one_hot) != len(probabilities):
            raise ValueError(
                f"X has {len(probabilities)} rows, but there are {len(one_hot)} labels"
            )
        return ClassifierEvaluation._of(one_hot, probabilities, classes)

    def outside(self, X: ArrayLike) -> NDArray[np.bool_]:
        """For each row, whether it is beyond what the model was fitted on, as for `Model`."""
        return self.model.outside(X)

    def __repr__(self) -> str:
        return headline(self._describe(), "Classifier", "class")

    def __str__(self) -> str:
        return classifier_summary(self._describe(), self.classes.tolist())

    def _describe(self) -> Description:
        return replace(self.model._describe(), classes=self.classes)
