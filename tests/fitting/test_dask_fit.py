"""`fit` and `fit_classifier` on Dask arrays."""

from functools import partial

import numpy as np
import pytest
from cases import assert_close, smooth_data
from policies import classify_with, fit_with, policy

import marquardt as mq
from marquardt._dask.blocks import Blocks
from marquardt._data.columns import Columns
from marquardt._data.rows import Data
from marquardt._optimize.loss import SQUARED
from marquardt._training.dask_source import DaskSource
from marquardt._training.local_source import LocalSource
from marquardt._training.sampling import draw_sample

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

fit, fit_classifier = (partial(f, policy(sample_rows=100)) for f in (fit_with, classify_with))
SMALL = {"hidden": 3, "members": 1, "epochs": 8}
X, Y = smooth_data(600, inputs=3, outputs=2)
X, Y = X * [1, 1e3, 0] + [0, 1e6, 7], Y + np.random.default_rng(0).normal(0, 0.05, Y.shape)
LABELS = np.array(["low", "middle", "top"])[np.digitize(Y[:, 0], [0.4, 0.55])]


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


def split(*arrays):
    return [da.from_array(array, ((7, 0, 293, 300), *array.shape[1:])) for array in arrays]


def test_the_sample_is_that_of_local_arrays():
    y, weights = Y.copy(), np.arange(600) % 3
    y[:500, 1], y[:20], weights[:7] = np.nan, np.nan, 0
    local, spread = LocalSource(Data.checked(X, y, weights)), Blocks.checked(*split(X, y, weights))
    sources = [s.encoded(Columns.fit(X), Columns.fit(y)) for s in (local, DaskSource(spread))]
    for rows in 50, 1000:
        here, there = (draw_sample(source, rows, 8, SQUARED, 1).data for source in sources)
        for own, gathered in zip(here[:3], there[:3], strict=True):
            assert np.array_equal(here.read(own), gathered, equal_nan=True)


def test_fit_finishes_on_all_the_blocks():
    keywords = {"hidden": (), "sample_weight": np.arange(600) % 3}
    here, there = fit(X, Y, **keywords), fit(*split(X, Y), **keywords)
    assert 0 < there.report.scored_rows < there.report.rows
    assert_close(there.predict(X), here.predict(X), 1e-6)
    assert_close(there.std(X), here.std(X), 1e-6)


def test_a_model_is_trained_further():
    y, method = Y[:, 0], mq.BayesianLM(approximate=False)
    keywords = {"start": mq.fit(X[:50], y[:50], **SMALL), "method": method}
    here, there = fit(X, y, **keywords), fit(*split(X, y), **keywords)
    assert_close(there.predict(X), here.predict(X), 1e-6)


def test_classes_are_found_across_blocks():
    order = np.argsort(LABELS, kind="stable")  # so that no block has them all
    data = X[order], LABELS[order]
    here, there = fit_classifier(*data, hidden=()), fit_classifier(*split(*data), hidden=())
    assert there.classes.tolist() == ["low", "middle", "top"]
    assert_close(there.predict_proba(X), here.predict_proba(X), 1e-6)


def test_a_constant_target_and_a_single_class():
    assert mq.fit(*split(X, np.full(600, 0.1))).predict(X[:1]).tolist() == [0.1]
    assert mq.fit_classifier(*split(X, np.full(600, 4))).predict(X[:1]).tolist() == [4]


@pytest.mark.parametrize(
    ("function", "y", "weights", "message"),
    [
        (mq.fit, Y * np.nan, None, "column 0 of y has no values"),
        (mq.fit, Y + np.inf, None, "y has infinity in row"),
        (mq.fit, Y, np.zeros(600), "sample_weight is zero for every row"),
        (mq.fit_classifier, LABELS, np.ones((600, 3)), "sample_weight must have"),
        (
            mq.fit_classifier,
            np.where(np.arange(600) == 310, np.inf, 1),
            None,
            "300.* 10 is infinite",
        ),
        (mq.fit_classifier, Y > 0.5, None, "one label per row"),
    ],
)
def test_bad_data_is_named(function, y, weights, message):
    with pytest.raises(ValueError, match=message):
        function(*split(X, y), sample_weight=weights)
