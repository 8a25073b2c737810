"""`fit` and `fit_classifier`: raw data in, a model out."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from marquardt._base.arrays import (
    as_inputs,
    as_numbers,
    as_targets,
    as_weights,
    is_dask_array,
    require_finite,
)
from marquardt._base.labels import encode_labels
from marquardt._base.names import by_name, column_names
from marquardt._base.warn import warn
from marquardt._dask.blocks import Blocks
from marquardt._dask.labels import encode_block_labels
from marquardt._data.columns import Columns
from marquardt._data.moments import Moments
from marquardt._data.rows import Data
from marquardt._description.description import Description
from marquardt._fitting.classification import Classification
from marquardt._fitting.options import FitKeywords, FitOptions
from marquardt._fitting.policy import POLICY, Policy
from marquardt._fitting.regression import Regression
from marquardt._fitting.stages import fit_model, opened
from marquardt._models.classifier import ClassifierModel
from marquardt._models.model import Model
from marquardt._training.dask_source import DaskSource
from marquardt._training.local_source import LocalSource
from marquardt._training.source import Source


def fit(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    start: Model | None = None,
    **keywords: Unpack[FitKeywords],
) -> Model:
    """Fit a committee of networks to raw data. It scales the data and chooses the sizes itself.

    Args:
        X: The inputs, one sample per row: an array, lists or a DataFrame. 1-D is one input.
        y: The targets, 1-D or with a column per output. Any that are NaN are left out.
        sample_weight: Counts, per row or per target value.
        start: A model to train further. It is not changed; its sizes and scaling are kept.

    Keyword Args:
        hidden: The units of one hidden layer, or of each. `()` is a linear model.
        members: The number of networks in the committee.
        method: The training method. One without regularisation gets a validation stop.
        seed: Fixes the result, at any number of threads; 0 unless given.
        epochs: The most epochs of each network.
        time_limit: Seconds after which no new epoch starts.
        threads: The most threads to use.
        progress: Show a progress bar. By default a terminal or notebook gets one after 2 seconds.

    >>> x = np.linspace(0, 3, 50)
    >>> fit(x, np.sin(x)).predict([0.5, 1.0]).round(3).tolist()
    [0.479, 0.841]
    """
    return regress(X, y, sample_weight, start, FitOptions.checked(**keywords), POLICY)


def fit_classifier(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    start: ClassifierModel | Model | None = None,
    **keywords: Unpack[FitKeywords],
) -> ClassifierModel:
    """Fit a committee of softmax networks by cross-entropy. The keywords are those of `fit`.

    Args:
        X: The inputs, as for `fit`.
        labels: One for each row: text, booleans or whole numbers.
        sample_weight: Counts, per row.
        start: A classifier to train further, or a `Model` with a softmax output for each label
            in sorted order.

    >>> model = fit_classifier([0, 1, 2, 7, 8, 9], ["low"] * 3 + ["high"] * 3)
    >>> model.predict([1.5, 8.5]).tolist()
    ['low', 'high']
    """
    return classify(X, labels, sample_weight, start, FitOptions.checked(**keywords), POLICY)


def regress(
    X: Any, y: Any, weights: object, start: object, options: FitOptions, policy: Policy
) -> Model:
    """`fit`, under any policy."""
    if start is not None and not isinstance(start, Model):
        raise TypeError(
            f"start must be a Model, such as Model.from_network(net), got {start!r:.80}"
        )
    earlier = None if start is None else start._describe()
    names = column_names(X), column_names(y)
    if earlier is not None:
        X, y = by_name(X, earlier.inputs.names, "X"), by_name(y, earlier.outputs.names, "y")
    if not hasattr(y, "shape"):
        y = as_numbers(y, "y")
    source = _source(X, y, weights, earlier, "y")
    inputs, outputs = _standardizing(source, "y")
    columns = inputs.named(names[0]), outputs.named(names[1])
    if earlier is not None:
        if len(held := np.setdiff1d(earlier.outputs.unused, outputs.unused)):
            raise ValueError(
                f"column {held[0]} of y varies, but start holds it constant; fit afresh"
            )
        outputs = earlier.outputs.named(earlier.outputs.names or names[1])
        columns = _inputs_of(earlier, columns[0]), outputs
    with opened(source, columns, Regression(), options, policy) as context:
        model = fit_model(source, Regression(), earlier, context)
    return Model._of(replace(model, flat=len(np.shape(y)) < 2))


def classify(
    X: Any, labels: Any, weights: Any, start: object, options: FitOptions, policy: Policy
) -> ClassifierModel:
    """`fit_classifier`, under any policy."""
    known = start.classes if isinstance(start, ClassifierModel) else None
    start = start.model if isinstance(start, ClassifierModel) else start
    encode = encode_block_labels if is_dask_array(X) and is_dask_array(labels) else encode_labels
    classes, one_hot = encode(labels, known)
    earlier = None if start is None else _checked_classifier(start, len(classes))
    names = column_names(X)
    if earlier is not None:
        X = by_name(X, earlier.inputs.names, "X")
    if weights is not None and not is_dask_array(weights):
        weights = as_numbers(weights, "sample_weight")
    if np.shape(weights)[1:] not in ((), (1,)):
        raise ValueError("sample_weight must have one count per row of labels")
    source = _source(X, one_hot, weights, earlier, "labels")
    inputs = _standardizing(source, "labels")[0].named(names)
    inputs = inputs if earlier is None else _inputs_of(earlier, inputs)
    outputs = (
        Columns.identity(len(classes)) if len(classes) > 1 else Columns(np.ones(1), np.zeros(1))
    )
    with opened(source, (inputs, outputs), Classification(), options, policy) as context:
        model = fit_model(source, Classification(), earlier, context)
    return ClassifierModel(Model._of(model), classes)


def _source(X: Any, y: Any, weights: object, start: Description | None, y_name: str) -> Source:
    counts = (None, None) if start is None else (start.inputs.count, start.outputs.count)
    if is_dask_array(X):
        return DaskSource(Blocks.checked(X, y, weights, counts, ("X", y_name)))
    P, _ = as_inputs(X, counts[0], "X")
    require_finite(P, "X")
    if y_name == "labels":
        as_targets(y[:, 0], P.shape, 1, y_name, "X")  # a label for each row
    T = as_targets(y, P.shape, counts[1], y_name, "X")
    require_finite(T, y_name, allow_nan=True)
    if start is None and P.shape[1] == T.shape[1] >= 4 * len(P):
        warn(
            f"X and y both have shape {P.shape}, which is taken as {len(P)} sample(s). "
            "Samples are rows here: if yours are columns, transpose: X.T and y.T"
        )
    return LocalSource(Data(P, T, as_weights(weights, T.shape)))


def _standardizing(source: Source, y_name: str) -> tuple[Columns, Columns]:
    of_inputs, of_outputs = (reduce(add, side) for side in zip(*source.each(_moments), strict=True))
    if not of_outputs.weight.any() and source.each(_is_weighted)[0]:
        raise ValueError(f"sample_weight is zero for every row in which {y_name} has a value")
    outputs = Columns(*of_outputs.standardizing(y_name))
    return Columns(*of_inputs.standardizing("X")), outputs


def _moments(data: Data, first_row: int) -> tuple[Moments, Moments]:
    return data.moments()


def _is_weighted(data: Data, first_row: int) -> bool:
    return data.weights is not None


def _inputs_of(start: Description, found: Columns) -> Columns:
    if len(ignored := np.setdiff1d(start.inputs.unused, found.unused)):
        warn(
            f"column {ignored[0]} of X varies, but start holds it constant, so it has no effect; "
            "fit afresh to use it"
        )
    return start.inputs.named(start.inputs.names or found.names)


def _checked_classifier(model: object, classes: int) -> Description:
    if not isinstance(model, Model):
        raise TypeError(f"start must be a ClassifierModel or a Model, got {model!r:.80}")
    outputs = model.outputs
    if outputs.count != classes:
        raise ValueError(f"start has {outputs.count} outputs, but there are {classes} labels")
    scaled = outputs.center.any() or (outputs.scale != 1).any()
    if model.networks and (scaled or any(net.f[-1] != "softmax" for net in model.networks)):
        raise ValueError("start must end in softmax, with no scaling after it; use fit instead")
    return model._describe()
