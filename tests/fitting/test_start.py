"""`start=` never holds a fit back."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from raw_data import QUICK, curve_error, quietly, readings, rmse, valves

import marquardt as mq

X, Y = readings()


@pytest.mark.parametrize("is_tiny", [True, False], ids=["tiny", "collapsed"])
def test_a_poor_start_is_about_as_good_as_none(is_tiny):
    noise = np.random.default_rng(0).normal(size=200)
    start = mq.fit(X[:6], Y[:6]) if is_tiny else mq.fit(X, noise)
    assert curve_error(mq.fit(X, Y, start=start)) < 1.3 * curve_error(mq.fit(X, Y))


@pytest.mark.parametrize("seals", [["viton"] * 3 + ["nitrile"] * 3, ["a", "b", "c", "d", "e", "f"]])
def test_a_tiny_start_does_not_fix_the_categories(seals):
    (frame, y), (new, truth) = valves(), valves(seed=1)
    frame.loc[frame.index % 2 == 0, "seal"] += " B"
    start = mq.fit(frame[:6].assign(seal=seals), y[:6])
    assert rmse(mq.fit(frame, y, start=start).predict(new), truth) < 0.03


def test_new_rows_may_bring_gaps_and_wild_values():
    more, y = readings(seed=1)
    more[3, 0], more[::10, 1], y[7] = -9999, np.nan, 999
    model = quietly(mq.fit, more, y, start=mq.fit(X, Y))
    assert model.report.suspects == (3, 7)
    assert curve_error(model) < 0.012


def test_categories_that_are_numbers_mean_the_same_on_dask():
    poles = np.resize([4, 6, 8], 200)
    frame, y = pd.DataFrame(X).assign(poles=pd.Categorical(poles)), Y + (poles == 6)
    start, blocks = mq.fit(frame, y), da.from_array(np.c_[X, poles], (120, 2))
    with dask.config.set(scheduler="synchronous"):
        model = mq.fit(blocks, da.from_array(y), start=start, epochs=3)
    assert rmse(model.predict(frame), y) < 0.025


@pytest.mark.parametrize(
    "fit",
    [
        mq.fit,
        lambda X, y, **keywords: mq.fit(da.from_array(X), da.from_array(y), **keywords),
        lambda X, y, **keywords: mq.fit_narx(X, y, input_lags=[0], output_lags=[], **keywords),
    ],
    ids=["arrays", "Dask", "NARX"],
)
def test_a_start_that_holds_a_varying_output_constant(fit):
    start = fit(X, np.c_[Y, np.ones(200)], **{**QUICK, "epochs": 2})
    with pytest.raises(ValueError, match="column 1 of y varies, but start holds it constant"):
        fit(X, np.c_[Y, X[:, 0]], start=start)


def test_targets_may_leave_the_range_of_a_start_that_took_their_logarithm():
    x = np.linspace(0, 1, 60)
    start = mq.fit(x, np.exp(10 * x))
    assert start.outputs.are_logarithms.all()
    wider = np.linspace(0, 1.3, 60)
    further = mq.fit(wider, np.exp(10 * wider), start=start, epochs=20)
    assert further.predict([1.25])[0] == pytest.approx(np.exp(12.5), rel=0.01)
    assert mq.fit(x, x - 0.5, start=start).predict([0.1])[0] == pytest.approx(-0.4, abs=0.01)
    with pytest.raises(ValueError, match=r"value -0\.5, but start takes its logarithm"):
        mq.fit(x, x - 0.5, start=start, epochs=5)
