"""NARX models that are trained on their free run, and runs from long or broken pasts."""

import pickle

import models
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plants import held, lag, noisy, rmse, softened

import marquardt as mq

U = held(500, 5)
Y = softened(U)
MEASURED = noisy(Y, 0.1)
SIZES = {"input_lags": [1], "output_lags": [1, 2], "hidden": 2}


@pytest.fixture(scope="module")
def model():
    return mq.fit_narx(U, MEASURED, members=2, **SIZES)


def test_it_wins_where_the_sensor_is_noisy_and_keeps_the_given_sizes(model):
    assert "on the error of the free run" in str(model)
    assert (model.input_lags, model.output_lags, len(model.networks)) == ((1,), (1, 2), 2)
    biased = mq.fit_narx(U, MEASURED, members=2, free_run=False, **SIZES)
    errors = [rmse(found.simulate(U, Y[:2]), Y) for found in (model, biased)]
    assert errors[0] < 0.03 * Y.std() < 0.3 * errors[1]


def test_lags_that_were_left_out_are_not_read():
    y = np.zeros(500)
    for t in range(3, 500):
        y[t] = 0.5 * y[t - 1] - 0.4 * y[t - 3] + np.tanh(2 * U[t - 2])
    lags = {"input_lags": [2], "output_lags": [1, 3]}
    model = mq.fit_narx(U, noisy(y, 0.05), hidden=2, members=1, free_run=True, **lags)
    assert model.model.input_names == ("y[t-3]", "u[t-2]", "y[t-1]")
    assert rmse(model.simulate(U, y[:3]), y) < 0.02 * y.std()


def test_its_networks_are_what_runs_and_have_error_bars(model):
    run = model.simulate(U, Y[:2])
    assert_allclose(model.model.predict(model.regressors(U, run)), run[2:], atol=1e-9)
    low, high = model.model.interval(model.regressors(U, MEASURED))
    assert 0.9 < ((low < MEASURED[2:]) & (MEASURED[2:] < high)).mean() < 0.99


def test_it_filters_the_noise_and_the_gaps_out_of_measurements(model):
    broken = np.where(np.arange(500) % 7 == 1, np.nan, MEASURED)
    assert rmse(model.predict(U, broken)[20:], Y[20:]) < 0.3 * rmse(MEASURED, Y)
    starts = range(100, 400, 20)
    short = [model.simulate(U[t - 2 :], MEASURED[t - 2 : t])[4] for t in starts]
    long = [model.simulate(U[t - 50 :], broken[t - 50 : t])[52] for t in starts]
    assert rmse(long, Y[102:402:20]) < 0.3 * rmse(short, Y[102:402:20])
    assert model.predict(U, MEASURED, 4)[99] == pytest.approx(model.simulate(U, MEASURED[:96])[99])


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_the_filter_recovers_from_an_unknown_input(model, value):
    u = U.copy()
    u[[50, 52, 498]] = value
    found, whole = model.predict(u, MEASURED), model.predict(U, MEASURED)
    assert np.flatnonzero(np.isnan(found)).tolist() == [51, 53, 499]
    assert_array_equal(found[:51], whole[:51])
    assert_allclose(found[150:-1], whole[150:-1], atol=1e-3)


def test_files_and_pickles_keep_the_filter(model, tmp_path):
    model.save(tmp_path / "model.npz")
    for twin in mq.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin.simulate(U, MEASURED[:30]), model.simulate(U, MEASURED[:30]))
        assert str(twin) == str(model)


def test_as_a_start_it_is_not_spoilt(model):
    further = mq.fit_narx(U, MEASURED, start=model)
    assert further.free_run.training_error[0] <= model.free_run.training_error[0]
    assert (further.input_lags, further.output_lags) == ((1,), (1, 2))


@pytest.mark.parametrize("shape", [([0, 3], [1, 2], 2, 3), ([], [1, 4], 0, 2)])
def test_one_step_models_run_on_from_the_end_of_a_long_y0(shape):
    model, rng = models.narx(*shape), np.random.default_rng(0)
    u, y = rng.normal(size=(30, shape[2])) if shape[2] else None, rng.normal(size=(30, shape[3]))
    back, ahead = model.largest_lag, model.predict(u, y, 3)
    for t in range(back, 28):
        run = model.simulate(u, y[:t], steps=30)
        tail = model.simulate(
            None if u is None else u[t - back :], y[t - back : t], steps=30 - t + back
        )
        assert_array_equal(run, np.vstack([y[: t - back], tail]))
        assert_allclose(ahead[t + 2], run[t + 2], atol=1e-12)
    broken = y[:20].copy()
    broken[18, 0] = np.nan
    assert_array_equal(
        model.simulate(u, broken, steps=30)[20:], model.simulate(u, y[:18], steps=30)[20:]
    )
    with pytest.raises(ValueError, match="so many gaps"):
        model.simulate(u, np.where(np.arange(20)[:, None] % 2, np.nan, y[:20]), steps=30)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"u": None}, "lags of both u and y"),
        ({"epochs": 5}, "belong to training one step ahead"),
        ({"hidden": (3, 3)}, "one hidden layer"),
        ({"output_lags": [1, 40]}, "too much"),
    ],
)
def test_what_rules_the_free_run_out_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        mq.fit_narx(**{"u": U, "y": lag(U), "free_run": True} | keywords)
