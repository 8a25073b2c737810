"""Which rows lie beyond what a model was fitted on."""

import numpy as np
import pandas as pd
import pytest
from policies import fit_with, policy
from raw_data import QUICK, quietly, readings, valves

import marquardt as mq

X, Y = readings()


@pytest.mark.parametrize(("fit", "y"), [(mq.fit, Y), (mq.fit_classifier, Y > 0)])
def test_ranges_have_a_small_margin(fit, y):
    model = fit(X, y, **QUICK)
    assert not model.outside(readings(seed=1)[0]).any()
    assert not model.outside([[1.05, 0], [0, -1.05]]).any()
    assert model.outside([[1.15, 0], [0, -1.15], [np.nan, 0], [0, np.inf]]).all()


def test_inputs_that_always_moved_together():
    model = mq.fit(np.c_[X[:, 0], X[:, 0] + 0.05 * X[:, 1]], X[:, 0] ** 2, **QUICK)
    assert model.outside([[0.5, 0.52], [0.5, -0.5]]).tolist() == [False, True]


def test_a_wild_value_does_not_widen_the_range():
    spoilt = np.vstack([[-9999, 0], X[1:]])
    assert quietly(mq.fit, spoilt, Y).outside([[-9999, 0], [-2, 0]]).all()


def test_dates_gaps_and_constants():
    frame, y = valves(90)
    frame = frame.assign(lift=frame["lift"].mask(frame.index < 9), supply=24.0)
    model = mq.fit(frame, y, **QUICK)
    assert not model.outside(frame).any()
    for change in {"tested": pd.Timestamp("2023-01-01")}, {"supply": 12.0}, {"seal": None}:
        assert model.outside(frame.assign(**change)).all()


def test_the_margin_of_a_logarithm_is_a_factor():
    x = np.geomspace(1e-3, 1e3, 80)
    found = mq.fit(x, np.log(x), **QUICK).outside([0, 1e-4, 8e-4, 1300, 1e4])
    assert found.tolist() == [True, True, False, False, True]


def test_rows_beyond_the_sample_count():
    X, y = readings(1500)
    X[700, 0], y[700] = 1.2, np.sin(2.4) + X[700, 1] ** 2
    assert not fit_with(policy(sample_rows=100), X, y, hidden=6, members=1).outside(X).any()


def test_a_model_that_never_saw_rows_says_so():
    with pytest.raises(ValueError, match="does not know the rows"):
        mq.Model.from_network(mq.Network([2, 1])).outside(X)
