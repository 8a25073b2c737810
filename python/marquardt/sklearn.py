"""`fit` and `fit_classifier` as scikit-learn estimators."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marquardt._base.arrays import Array, as_frame, as_numbers
from marquardt._base.extras import require
from marquardt._base.names import require_aligned
from marquardt._fitting.fit import fit, fit_classifier
from marquardt._optimize.methods import Method

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import (  # noqa: E402
    check_consistent_length,
    check_is_fitted,
    check_random_state,
    validate_data,
)

__all__ = ["Classifier", "Regressor"]


def _unmasked(data: ArrayLike) -> ArrayLike:
    """Masked entries as NaN: scikit-learn would drop the mask, and use the values under it."""
    return as_numbers(data, "a masked array") if np.ma.isMaskedArray(data) else data


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden: int | Iterable[int] | None = None,
        *,
        members: int | None = None,
        method: Method | None = None,
        epochs: int | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        progress: bool | None = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden = hidden
        self.members = members
        self.method = method
        self.epochs = epochs
        self.time_limit = time_limit
        self.threads = threads
        self.progress = progress
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _keywords(self) -> dict[str, Any]:
        """Those of `fit`. A subclass may have more parameters."""
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        names = "hidden", "members", "method", "epochs", "time_limit", "threads", "progress"
        return {name: getattr(self, name) for name in names} | {"seed": seed}

    def _inputs(self, X: ArrayLike) -> Any:
        # scikit-learn's checks take far longer than one prediction. They would pass such an array.
        if (
            type(X) is np.ndarray
            and X.dtype.kind == "f"
            and hasattr(self, "model_")
            and X.shape[1:] == (self.n_features_in_,)
            and len(X) > 0
            and not hasattr(self, "feature_names_in_")
            and np.isfinite(X).all()
        ):
            return X
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _validated(self, X: Any, reset: bool) -> Any:
        """Frames and text keep their types. scikit-learn checks their names and shape."""
        if as_frame(X) is not None and len(X.shape) == 2:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, dtype=object)
        dtype = None if getattr(X, "dtype", np.dtype(float)).kind in "OUMm" else "numeric"
        return validate_data(
            self, _unmasked(X), reset=reset, dtype=dtype, ensure_all_finite="allow-nan"
        )

    def _checked(self, X: ArrayLike, y: ArrayLike, **checks: bool) -> tuple[Any, Any]:
        """A fit that fails must not leave the new data's names on an old model."""
        if hasattr(self, "model_"):
            del self.model_
        require_aligned(X=X, y=y)
        targets = validate_data(self, y=y, **checks)
        X = self._validated(X, reset=True)
        check_consistent_length(X, targets)
        return X, targets

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """`marquardt.fit` as an estimator. It encodes and scales the data itself.

    Args:
        hidden, members, method, epochs, time_limit, threads, progress: As for `fit`.
        random_state: An integer is `fit`'s seed. A `RandomState`, or None for NumPy's, draws one.

    Attributes:
        model_: The fitted `Model`, with its intervals, derivatives and exports.

    >>> X = np.linspace(0, 3, 50)[:, None]
    >>> Regressor().fit(X, np.sin(X[:, 0])).predict([[0.5]]).round(3).tolist()
    [0.479]
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to one output or several. Weights are relative precisions."""
        X, y = self._checked(X, _unmasked(y), multi_output=True, y_numeric=True)
        self.model_ = fit(X, y, sample_weight=sample_weight, **self._keywords())
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predictions, and with `return_std` the standard deviation of a new observation."""
        table = self._inputs(X)
        y = self.model_.predict(table)
        return (y, self.model_.std(table)) if return_std else y

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """`marquardt.fit_classifier` as an estimator. The parameters are those of `Regressor`.

    Attributes:
        model_: The fitted `ClassifierModel`.
        classes_: The labels, in the order of `predict_proba`'s columns.

    >>> Classifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb")).predict([[8.5]]).tolist()
    ['b']
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to one label per row. Weights are relative."""
        if np.ma.isMaskedArray(y) and np.ma.is_masked(y):
            raise ValueError("y has masked labels; drop those rows")
        X, y = self._checked(X, y)
        check_classification_targets(y)
        self.model_ = fit_classifier(X, y, sample_weight=sample_weight, **self._keywords())
        self.classes_ = self.model_.classes.astype(np.asarray(y).dtype)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, (rows, classes)."""
        table = self._inputs(X)
        return self.model_.predict_proba(table)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable label of each row."""
        table = self._inputs(X)
        labels: NDArray[Any] = self.model_.predict(table).astype(self.classes_.dtype)
        return labels
