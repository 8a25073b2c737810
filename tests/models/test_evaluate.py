"""`evaluate`, against its definitions."""

import numpy as np
import pandas as pd
import pytest
from raw_data import QUICK, quietly, readings

import marquardt as mq

(X, Y), (NEW, TRUTH) = readings(), readings(100, seed=1)


@pytest.fixture(scope="module")
def model():
    return quietly(mq.fit, X, pd.DataFrame({"flow": [-9999, *Y[1:]], "heat": 5 * Y}))


def test_each_output_is_scored_by_name(model):
    T = np.c_[TRUTH, 5 * TRUTH + 0.1]
    found = model.evaluate(NEW, pd.DataFrame({"heat": T[:, 1], "flow": T[:, 0]}), 0.8)
    squares, (low, high) = np.mean((model.predict(NEW) - T) ** 2, axis=0), model.interval(NEW, 0.8)
    np.testing.assert_allclose(found.rmse, np.sqrt(squares))
    np.testing.assert_allclose(1 - found.r2, squares / T.var(axis=0))
    np.testing.assert_allclose(found.coverage, np.mean((low <= T) & (high >= T), axis=0))
    assert all(word in repr(found) for word in ("100 rows", "80%", "flow", "heat"))


def test_rows_that_cannot_be_scored_are_counted(model):
    rows, T = NEW.copy(), np.c_[TRUTH, 5 * TRUTH]
    rows[0, 0], T[1], T[2] = np.nan, np.nan, [-9999, np.nan]
    found = model.evaluate(rows, T)
    assert (found.rows, found.skipped) == (97, 3)
    np.testing.assert_allclose(found.rmse, model.evaluate(rows[3:], T[3:]).rmse)
    with pytest.raises(ValueError, match="no row has both"):
        model.evaluate(rows[:2], T[:2])


def test_weights_are_counts(model):
    T, counts = np.c_[TRUTH, 5 * TRUTH], np.arange(100) % 3
    repeated = model.evaluate(NEW.repeat(counts, 0), T.repeat(counts, 0))
    np.testing.assert_allclose(model.evaluate(NEW, T, sample_weight=counts).rmse, repeated.rmse)


def test_what_is_not_defined_is_nan():
    found = mq.Model.from_network(mq.Network([2, 1])).evaluate(NEW, np.ones(100))
    assert np.isnan([found.r2, found.coverage]).all()
    assert "no error bars" in repr(found)


def test_a_classifiers_confusion():
    model = mq.fit_classifier([0, 1, 2, 7, 8, 9], list("aaabbb"), **QUICK)
    found = model.evaluate([0, 1, 8, 9, 9, 0, np.nan], ["a", "a", "a", "b", "c", None, "a"])
    assert found.classes.tolist() == ["a", "b", "c"]
    assert found.confusion.tolist() == [[2, 1, 0], [0, 1, 0], [0, 1, 0]]
    assert (found.error, found.skipped) == (pytest.approx(0.4), 2)
    np.testing.assert_allclose(found.recall, [2 / 3, 1, 0])
    assert "40.00% wrong" in repr(found)
