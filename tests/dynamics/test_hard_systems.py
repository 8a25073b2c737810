"""Systems that defeat training one step ahead, with no arguments but the data."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from plants import QUICK, held, lag, mixer, noisy, rmse, softened
from scipy.signal import lfilter

import marquardt as mq
from marquardt._dynamics.policy import DYNAMICS

pytestmark = [pytest.mark.usefixtures("quick"), pytest.mark.unsanitized]
both = pytest.mark.parametrize("fit", [mq.fit_dynamics, mq.fit_narx], ids=["dynamics", "narx"])

SLOW = [1, -2 * np.exp(-0.005) * np.cos(0.05), np.exp(-0.01)]
# The steps that an input is held for, the system, its sensor's noise, and the error to beat.
SYSTEMS = {
    "sensor noise": (1, lambda u: lfilter([0, 0.02], [1, -1.9, 0.92], u), 0.1, 0.04),
    "oversampling": (60, lambda u: lfilter([0, sum(SLOW)], SLOW, u), 0.01, 0.01),
    "dead time": (5, lambda u: softened(u, 100), 0.02, 0.02),
    "integrator": (5, lambda u: lfilter([0, 0.02], [1, -1.8, 0.8], u), 0.01, 0.02),
    "saturating actuator": (5, lambda u: lag(np.clip(u, -0.4, 0.4)), 0.02, 0.04),
    "saturating sensor": (5, lambda u: np.clip(lag(u), -0.4, 0.4), 0.02, 0.05),
}


def error(model, u, y, measured, cut, window=150):
    run = model.simulate(u[cut - window :], measured[cut - window : cut])
    return rmse(np.asarray(run)[window:], np.asarray(y)[cut:]) / np.asarray(y).std(axis=0)


@both
@pytest.mark.parametrize("name", SYSTEMS)
def test_the_free_run_is_good(fit, name):
    hold, system, noise, allowed = SYSTEMS[name]
    u = held(1500, hold)
    y = system(u)
    measured = noisy(y, noise)
    assert error(fit(u[:1000], measured[:1000]), u, y, measured, 1000) < allowed


@both
def test_the_summary_leads_with_the_free_run_beside_a_linear_model(fit):
    u = held(400, 5)
    y = noisy(softened(2 * u), 0.02)
    model = fit(u, y, hidden=3, members=1)
    report = model.report if fit is mq.fit_dynamics else model.free_run
    _, first, second, *_ = str(model).splitlines()
    assert first.split()[:3] == ["Free-run", "RMSE", f"{report.training_error[0]:.4g}"]
    assert second.split() == ["Linear", "model", f"{report.linear_error[0]:.4g}"]
    assert report.training_error[0] == pytest.approx(model.evaluate(u, y).rmse[0])
    assert report.training_error[0] < 0.3 * report.linear_error[0] < 0.3 * y.std()


@pytest.mark.parametrize("keywords", [{"free_run": False}, {"u": None}], ids=["inputs", "none"])
def test_so_does_that_of_a_one_step_fit(keywords):
    u = held(200, 5)
    arguments = {"u": u, "y": noisy(softened(u), 0.05), "hidden": 2, "members": 1} | keywords
    model = mq.fit_narx(**arguments)
    assert model.output_lags == (1, 2, 3, 4, 5)
    assert model.report.method == "BayesianLM"
    assert [line.split()[0] for line in str(model).splitlines()[1:3]] == ["Free-run", "Linear"]
    linear = mq.fit_narx(**arguments | {"hidden": ()})
    assert model.free_run.linear_error == pytest.approx(linear.free_run.training_error, rel=0.1)


@both
def test_larger_inputs_stay_bounded_or_are_named(fit):
    u, y = held(500, 10), np.zeros(500)
    for t in range(2, 500):
        y[t] = 1.5 * y[t - 1] - 0.7 * y[t - 2] - 0.1 * y[t - 1] ** 3 + 0.2 * u[t - 1]
    model = fit(u, noisy(y, 0.01), hidden=4, members=3)
    for gain in 3, 30, 1e6:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            run = model.simulate(gain * u, np.zeros(10))
        beyond = np.flatnonzero(~(np.abs(run - y.mean()) < 101 * y.std()))
        assert len(beyond) or gain < 1e6 or fit is mq.fit_narx
        if len(beyond):
            step = int(str(caught[0].message).split("at step ")[1].split()[0])
            assert step <= beyond[0]
            assert abs(run[step] - y.mean()) > 99 * y.std()


@both
def test_records_with_gaps_and_columns_of_any_size(fit):
    records = []
    for seed in 0, 10, 20:
        u, y = (table[30 : 200 + 5 * seed] for table in mixer(400, seed))
        y = noisy(y, 0.02, seed)
        records.append((u, y.mask(np.random.default_rng(seed).random(y.shape) < 0.1)))
    model, (u, y) = fit(records=records), mixer(300, 30)
    run = model.simulate(u, y[:40])
    assert (rmse(run, y.to_numpy())[[0, 2]] < 0.05 * y.std().to_numpy()[[0, 2]]).all()
    assert (run[:, 1] == 7).all()


@both
def test_an_output_that_is_measured_at_every_third_step(fit):
    u = held(900, 4)
    y = lag(u)
    measured = np.where(np.arange(900) % 3, np.nan, noisy(y, 0.02))
    assert error(fit(u[:600], measured[:600], hidden=()), u, y, measured, 600) < 0.02


@both
def test_sentinels_are_set_aside_but_late_responses_are_not(fit):
    u = held(900, 50)
    y = lfilter([0] * 20 + [0.8], [1, -0.2], u)
    measured = noisy(y, 0.002)
    measured[[130, 377]] = -9999
    with pytest.warns(UserWarning, match="2 wild values of y left out"):
        model = fit(u[:700], measured[:700], hidden=())
    assert model.report.suspects == (130, 377)
    assert error(model, u, y, measured, 700) < 0.005


@pytest.mark.parametrize("fit", [mq.fit_dynamics, partial(mq.fit_narx, free_run=True)])
def test_a_sentinel_among_the_first_rows_is_named_too(fit):
    u = held(300, 4)
    measured = noisy(lfilter([0, 0.3], [1, -0.7], u), 0.1)
    measured[20] = -9999
    with pytest.warns(UserWarning, match="1 wild value of y left out"):
        assert fit(u, measured, hidden=()).report.suspects == (20,)


@both
@pytest.mark.parametrize("heights", [[5, 5, 5, 5], [5, -4, 3, -6]])
def test_rare_pulses_are_kept_if_the_output_answers_them(fit, heights):
    u, steps = np.random.default_rng(0).normal(0, 0.01, 400), [30, 120, 200, 310]
    pulsed = u.copy()
    pulsed[steps] += heights
    y = lag(pulsed)
    measured = noisy(y, 0.02)
    model = fit(pulsed, measured, hidden=())
    assert model.report.suspects == ()
    assert error(model, pulsed, y, measured, 100, window=50) < 0.02

    with pytest.warns(UserWarning, match="4 wild values of u"):
        assert fit(pulsed, noisy(lag(u), 0.02), hidden=()).report.suspects == tuple(steps)


def test_where_narx_simulates_better_the_same_call_gets_its_accuracy(monkeypatch):
    """The state-space models are held to one state, so only the lags can follow this system."""
    rng = np.random.default_rng(0)
    u = rng.normal(size=900)
    y = lfilter([1], [1, -1.2, 0.7], np.tanh(u) + 0.01 * rng.normal(size=900))
    start, race = replace(QUICK.start, orders=(1,)), replace(QUICK.race, most_weights=0)
    monkeypatch.setattr(
        "marquardt._dynamics.fit.DYNAMICS", replace(DYNAMICS, start=start, race=race)
    )
    model = mq.fit_dynamics(u[:600], y[:600])
    assert "NARX's share" in str(model)
    narx = mq.fit_narx(u[:600], y[:600], free_run=False, hidden=8, members=2)
    assert error(model, u, y, y, 600) < 1.2 * error(narx, u, y, y, 600)
