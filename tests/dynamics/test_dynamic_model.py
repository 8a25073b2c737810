"""What a `DynamicModel` does, and the arguments of `fit_dynamics`."""

import copy
import pickle
from dataclasses import fields, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plants import held, lag, mixer, mixer_model, noisy, rmse, softened
from scipy.signal import dlsim

import marquardt as mq
from marquardt._description.dynamics import Ensemble
from marquardt._dynamics.policy import DYNAMICS

U = held(600, 5)
Y = softened(U, 6)
LINEAR = {"states": 2, "hidden": (), "members": 1}


@pytest.fixture(scope="module")
def model():
    return mq.fit_dynamics(U, noisy(Y, 0.03), states=2, hidden=3, members=3)


@pytest.fixture(scope="module")
def record():
    u = held(1200, 5, seed=5)
    y = softened(u, 6)
    return u[100:], y[100:], noisy(y, 0.03, seed=6)[100:]


def test_the_given_sizes_are_kept_and_the_dead_time_is_found(model):
    assert "3 × (2 states, 3 units)" in str(model)
    assert 5 <= model.largest_lag <= 7
    assert repr(model) == "<DynamicModel: 1 input → 1 output, 3 members>"


@pytest.mark.parametrize("rows", [1, 20, 300])
def test_a_run_begins_with_any_y0(model, record, rows):
    u, y, measured = record
    run = model.simulate(u, measured[:rows])
    assert_array_equal(run[:rows], measured[:rows])
    settled = rows if rows > model.largest_lag else 40
    assert np.abs(run - y)[settled:].max() < 0.08 * y.std()


@pytest.mark.parametrize("ahead", [1, 7])
def test_a_prediction_uses_the_measurements_up_to_so_far_back(model, record, ahead):
    u, y, measured = record
    changed = measured.copy()
    changed[200] += 0.1
    before, after = (model.predict(u, outputs, ahead) for outputs in (measured, changed))
    assert np.flatnonzero(before != after)[0] == 200 + ahead
    assert rmse(before[50:], y[50:]) < 0.5 * rmse(measured, y)
    assert before[300] == pytest.approx(model.simulate(u, measured[: 301 - ahead])[300], abs=1e-6)


def test_prediction_follows_a_disturbance_that_a_free_run_cannot():
    rng = np.random.default_rng(0)
    u = held(800, 3)
    y = lag(u + 0.5 * rng.normal(size=800))
    model = mq.fit_dynamics(u, y, **LINEAR)
    errors = [rmse(model.predict(u, y, ahead)[50:], y[50:]) for ahead in (1, 3, 30)]
    assert 2 * errors[0] < errors[1] < errors[2]


def test_intervals_cover_and_evaluate_counts_them(model, record):
    u, _, measured = record
    for level in 0.5, 0.95:
        low, high = model.interval(u, measured[:40], level)
        inside = ((low <= measured) & (measured <= high))[40:].mean()
        assert inside == pytest.approx(level, abs=0.1 * (1.3 - level))
        found = model.evaluate(u, measured, level, window=40)
        assert (found.coverage[0], found.rows) == (pytest.approx(inside), 1060)
    assert found.rmse[0] == pytest.approx(
        rmse(model.simulate(u, measured[:40])[40:], measured[40:])
    )
    beyond = np.subtract(*model.interval(20 * u, measured[:40])[::-1])
    assert np.median(beyond) > 1.5 * np.median(high - low)


@pytest.mark.parametrize("u0", [0.0, 0.5])
def test_the_linearisation_is_the_plants(model, u0):
    step = dlsim((*model.linearize(u0), 1), np.ones(60))[1][:, 0]
    slope = 2 / np.cosh(2 * u0) ** 2
    assert_allclose(step, slope * lag(np.ones(60), 6), atol=0.08 * slope)


def test_the_linearisation_is_in_the_units_of_each_column():
    description = mixer_model()._description
    alone = mq.DynamicModel(
        replace(description, ensemble=Ensemble(description.ensemble.systems[:1]), narx=None)
    )
    u, y = mixer(400, 0)
    steady, nudge = u.assign(valve=52.0, mode="on"), 1e-4 * np.cos(np.arange(400)) * (u.index > 300)
    change = alone.simulate(steady.assign(valve=52 + nudge), y[:1]) - alone.simulate(steady, y[:1])
    A, B, C, D = alone.linearize(steady[:1])
    assert not B[:, 1:].any()
    expected = dlsim((A, B, C, D, 1), np.outer(nudge, [1, 0, 0]))[1]
    assert (np.abs(change - expected).max(axis=0) <= 1e-3 * np.abs(expected).max(axis=0)).all()


def test_an_integrator_is_linearised_at_any_level():
    u = held(400, 3)
    A, B, C, _ = mq.fit_dynamics(u, np.cumsum(u), states=1, hidden=()).linearize(0)
    assert (A.item(), (C @ B).item()) == pytest.approx((1, 1), abs=1e-4)


@pytest.mark.parametrize("delay", [4, 8, 15])
@pytest.mark.parametrize("seed", range(4))
def test_dead_time_is_found_for_the_states_that_were_given(delay, seed):
    u = held(400, 3, seed)
    y = np.cumsum(np.r_[np.zeros(delay), u[:-delay]])
    model = mq.fit_dynamics(u, y, states=1, hidden=(), members=1)
    assert_allclose(model.simulate(u, y[:30])[30:], y[30:], atol=1e-4)


def test_measurements_within_the_dead_time_count_if_gaps_follow_them():
    def filled(u):
        return np.cumsum(np.r_[np.zeros(8), u[:-8]])

    u = held(400, 3)
    model = mq.fit_dynamics(u, filled(u), states=1, hidden=(), members=1)
    u[0] = 0  # as before the record
    y = filled(u)
    y0 = np.r_[20 + y[:3], np.full(27, np.nan)]
    assert model.largest_lag > 3
    assert_allclose(model.simulate(u, y0)[30:], 20 + y[30:], atol=1e-4)


def test_a_record_whose_measurements_begin_late_is_evaluated(model, record):
    u, _, measured = record
    late = np.where(np.arange(len(u)) < 200, np.nan, measured)
    window = 200 + model.largest_lag + 50
    assert model.evaluate(u, late).rmse == model.evaluate(u, late, window=window).rmse


def test_one_member_that_blows_up_spoils_nothing(model, record):
    u, y, measured = record
    first, *rest = model._description.ensemble.systems
    unstable = replace(first, N=3 * first.N)
    for systems, warns in ((unstable, *rest), False), ((unstable, unstable, first), True):
        mixed = mq.DynamicModel(replace(model._description, ensemble=Ensemble(systems)))
        if warns:
            with pytest.warns(RuntimeWarning, match="blew up: at step"):
                assert mixed.evaluate(u, measured).rmse[0] == np.inf
        else:
            assert rmse(mixed.simulate(u, measured[:40]), y) < 0.03 * y.std()


def test_columns_are_matched_by_name_and_copies_agree():
    model, (u, y) = mixer_model(), mixer(100, 3)
    expected = model.predict(u, y, 2)
    for twin in model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert_array_equal(twin.predict(u[u.columns[::-1]], y[y.columns[::-1]], 2), expected)
    assert "Unused inputs   'fixed'" in str(model)


def test_weights_choose_the_steps_that_are_fitted():
    y = lag(U)
    is_spoilt = np.arange(600) // 100 == 3
    model = mq.fit_dynamics(U, y + 0.3 * is_spoilt, sample_weight=5.0 * ~is_spoilt, **LINEAR)
    assert_allclose(model.simulate(U, y[:10]), y, atol=1e-4)


def test_many_short_records_each_have_their_own_state():
    y = lag(U)
    model = mq.fit_dynamics(
        records=[(U[t : t + 8], y[t : t + 8]) for t in range(0, 590, 17)], **LINEAR
    )
    assert_allclose(model.simulate(U, y[:10]), y, atol=1e-3)


def test_constant_signals_are_fitted():
    still = mq.fit_dynamics(U, np.full(600, 2.0))
    assert (still.simulate(U, [2]) == 2).all()
    assert still.linearize(0)[3].tolist() == [[0]]
    y = 0.97 ** np.arange(100) * np.cos(0.3 * np.arange(100))
    ringing = mq.fit_dynamics(np.ones(100), y, **LINEAR)
    assert_allclose(ringing.simulate(np.ones(100), -y[:20]), -y, atol=2e-3)


def test_the_seed_fixes_the_model():
    runs = [
        mq.fit_dynamics(U[:200], Y[:200], states=1, hidden=2, members=1, seed=seed).simulate(U, [0])
        for seed in (0, 0, 1)
    ]
    assert_array_equal(runs[0], runs[1])
    assert (runs[0] != runs[2]).any()


@pytest.mark.parametrize("fit", [mq.fit_dynamics, mq.fit_narx])
def test_with_no_time_there_is_still_a_model(fit):
    y = lag(U)
    assert rmse(fit(U, y, time_limit=1e-9).simulate(U, y[:30]), y) < 2 * y.std()


def test_each_constant_says_where_it_comes_from():
    for part in vars(DYNAMICS).values():
        assert {field.metadata.get("origin") for field in fields(part)} <= {"tuned", "derived"}


WITH_NAN = np.where(np.arange(600) == 4, np.nan, U)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"u": None}, ValueError, r"use fit_narx\(None, y\)"),
        ({"y": None}, TypeError, "needs y or records="),
        ({"u": U[:9]}, ValueError, "u has 9 rows"),
        ({"u": U[:9], "y": Y[:9]}, ValueError, "9 measured row.*at least 10"),
        ({"u": U[None], "y": Y[None]}, ValueError, "transpose"),
        ({"y": Y * np.nan}, ValueError, "0 measured row"),
        ({"y": np.c_[Y, Y * np.nan]}, ValueError, "column 1 of y has no values"),
        ({"u": U + np.inf}, ValueError, "u has inf"),
        ({"states": 0}, ValueError, "states must be at least 1"),
        ({"states": 100}, ValueError, "order needs at least 1000"),
        ({"hidden": (4, 4)}, ValueError, "one hidden layer"),
        ({"sample_weight": np.zeros(600)}, ValueError, "sample_weight"),
    ],
)
def test_bad_training_arguments_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        mq.fit_dynamics(**{"u": U, "y": Y} | keywords)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.simulate(U, []), "y0 has no rows"),
        (lambda model: model.simulate(U[:5], Y), "to the 5 of u, got 600"),
        (lambda model: model.simulate(U, None), "needs the measured outputs y0"),
        (lambda model: model.simulate(U, [np.nan]), "only NaN"),
        (lambda model: model.simulate(WITH_NAN, Y[:9]), "u has NaN in row 4"),
        (lambda model: model.predict(U, Y[:5]), "u has 600 rows, but y has 5"),
        (lambda model: model.predict(U, Y, 0), "ahead must be at least 1"),
        (lambda model: model.interval(U, Y[:9], 95), "level"),
        (lambda model: model.evaluate(U, Y, window=600), "window"),
        (lambda model: model.linearize([0, 1]), "one value for each input"),
    ],
)
def test_bad_arguments_of_a_run_are_named(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)
