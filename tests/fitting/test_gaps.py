"""Gaps, empty rows and columns, and infinity."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from policies import fit_with, policy
from raw_data import QUICK, curve_error, readings, valves

import marquardt as mq


def test_gaps_are_filled_and_cost_the_full_rows_little():
    X, y = readings(300)
    X[::4, 1] = np.nan
    model = mq.fit(pd.DataFrame(X, columns=["angle", "load"]), y)
    assert curve_error(model) < 0.012
    assert any("Gaps" in line and "'load'" in line for line in str(model).splitlines())
    full, gap, new_gap = [0.2, 0.5], [0.2, np.nan], [np.nan, 0.5]
    assert model.predict(gap) == pytest.approx(np.sin(0.4) + 1 / 3, abs=0.12)
    assert model.std(gap) > 5 * model.std(full)
    assert np.isnan([model.predict(new_gap), *model.interval(new_gap)]).all()


def test_a_gap_may_say_something():
    X, y = readings()
    X[::5, 1], y[::5] = np.nan, np.sin(2 * X[::5, 0]) - 1
    assert mq.fit(X, y).predict([0, np.nan]) == pytest.approx(-1, abs=0.05)


@pytest.mark.parametrize("column", ["lift", "seal", "tested", "soak"])
def test_every_kind_of_column_may_have_gaps(column):
    frame, y = valves(90)
    holed = frame.assign(**{column: frame[column].mask(frame.index % 9 == 0)})
    assert np.isfinite(mq.fit(holed, y, **QUICK).predict(holed)).all()
    assert np.array_equal(np.isnan(mq.fit(frame, y, **QUICK).predict(holed)), holed[column].isna())


def test_empty_rows_and_columns_change_nothing():
    frame, y = valves(90)
    padded = frame.assign(y=y, remarks=None, spare=np.nan).reindex([-1, *range(92)])
    model = mq.fit(padded.drop(columns="y"), padded["y"], **QUICK)
    assert model.report.rows == 90
    assert "'remarks'" in str(model)
    expected = mq.fit(frame, y, **QUICK).predict(frame)
    np.testing.assert_allclose(model.predict(padded)[1:91], expected, atol=1e-3)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
def test_rows_without_a_label_are_left_out(blank):
    X, y = readings(40)
    model = mq.fit_classifier(X, [blank, *np.where(y > 0, "up", "down")[1:].tolist()], **QUICK)
    assert (model.classes.tolist(), model.report.rows) == (["down", "up"], 39)


@pytest.mark.parametrize("convert", [np.array, da.from_array])
def test_a_gap_beyond_the_sample(convert):
    X, y = readings(1500)
    X[901, 0] = np.nan
    with dask.config.set(scheduler="synchronous"):
        model = fit_with(policy(sample_rows=100), convert(X), convert(y), hidden=6, members=1)
    assert np.isfinite(model.predict(X)).all()
    assert curve_error(model) < 0.008


def test_infinity_is_an_error_in_training_and_nan_in_a_prediction():
    frame, y = valves(90)
    frame.loc[::9, "lift"] = np.nan
    endless = frame.assign(lift=frame["lift"].mask(frame.index == 4, -np.inf))
    with pytest.raises(ValueError, match=r"infinity in row 4, column 'lift'; mark .* NaN"):
        mq.fit(endless, y)
    with pytest.raises(ValueError, match="y has infinity in row 4, column 'lift'"):
        mq.fit(y, endless["lift"])
    assert np.flatnonzero(np.isnan(mq.fit(frame, y, **QUICK).predict(endless))).tolist() == [4]
