"""Time series as they are logged."""

import pickle

import numpy as np
import pandas as pd
import pytest
from raw_data import quietly, rmse

import marquardt as mq

LAGS = {"input_lags": [0, 1], "output_lags": [1]}


def logged(seed):
    rng = np.random.default_rng(seed)
    u = pd.DataFrame({"power": rng.uniform(-1, 1, 240), "fan": np.repeat(["on", "off"] * 12, 10)})
    y = np.convolve(u["power"] - (u["fan"] == "on"), 0.6 ** np.arange(240))[:240]
    return u, y + rng.normal(0, 0.01, 240)


(U, Y), (NEW, TRUTH) = logged(0), logged(1)


def free_run_error(model):
    return rmse(model.simulate(NEW[["fan", "power"]], TRUTH[:1]), TRUTH)


@pytest.mark.parametrize(
    ("side", "value", "suspects"),
    [("u", -9999, (77,)), ("y", 999_999, (77,)), ("u", np.nan, ()), ("y", np.nan, ())],
)
def test_one_bad_reading_costs_nothing(side, value, suspects):
    power, y = U["power"].to_numpy(copy=True), Y.copy()
    (power if side == "u" else y)[77] = value
    model = quietly(mq.fit_narx, U.assign(power=power), y, **LAGS)
    assert model.report.suspects == suspects
    assert free_run_error(model) < 0.013


def test_records_pool_their_categories(tmp_path):
    records = [(U[k : k + 10], Y[k : k + 10]) for k in range(0, 240, 10)]
    model = mq.fit_narx(records=records, input_lags=[0], output_lags=[1])
    assert free_run_error(model) < 0.013
    model.save(tmp_path / "oven.npz")
    for copy in mq.load(tmp_path / "oven.npz"), pickle.loads(pickle.dumps(model)):
        assert free_run_error(copy) == free_run_error(model)


def test_an_input_over_decades():
    def run(u):
        return 10 ** (2 * u["power"]), np.convolve(u["power"], 0.6 ** np.arange(240))[:240]

    (dose, y), (new, truth) = run(U), run(NEW)
    model = mq.fit_narx(dose, y + np.random.default_rng(2).normal(0, 0.01, 240), **LAGS)
    assert rmse(model.simulate(new, truth[:1]), truth) < 0.01


def test_a_tiny_start_is_about_as_good_as_none():
    start = mq.fit_narx(U[:8], Y[:8], **LAGS)
    assert free_run_error(mq.fit_narx(U, Y, start=start)) < 0.013


def test_refusals_name_the_record_and_the_column():
    text = U.assign(power=U["power"].map("{:.2f}".format).mask(U.index == 5, "off scale"))
    with pytest.raises(TypeError, match=r"column 'power' of u.*'off scale' in row 5"):
        mq.fit_narx(text, Y)
    with pytest.raises(ValueError, match=r"record 1, u has infinity in row 0, column 'power'"):
        mq.fit_narx(records=[(U, Y), (U.assign(power=np.inf), Y)])
    with pytest.raises(ValueError, match="index of y"):
        mq.fit_narx(U, pd.Series(Y)[::-1])
