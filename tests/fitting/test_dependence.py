"""Rows that belong together: copies, repeated settings, groups and records."""

import numpy as np
import pandas as pd
import pytest
from policies import fit_with, policy
from raw_data import batches, curve, inside, readings, rmse
from scipy.signal import lfilter

import marquardt as mq

pytestmark = pytest.mark.unsanitized

(X, Y, BATCH), (NEW, NEW_Y, _) = batches(), batches(200, seed=1)
NAMES = np.array([f"lot {k:02}" for k in BATCH], dtype=object)
SMALL = {"hidden": 2, "members": 1, "epochs": 20}


def noisy(rows, seed):
    inputs = readings(rows, seed)[0]
    return inputs, curve(inputs) + np.random.default_rng(seed + 100).normal(0, 0.15, rows)


@pytest.fixture(scope="module")
def many():
    """Tables with enough batches to show their spread, and the error of boosting on new ones."""
    from sklearn.ensemble import GradientBoostingRegressor

    draws = [batches(60, seed, readings=5) for seed in (2, 3, 4)]
    boosted = (GradientBoostingRegressor(random_state=0).fit(*draw[:2]) for draw in draws)
    return draws, np.mean([rmse(own.predict(NEW), NEW_Y) for own in boosted])


def test_copies_give_no_more_confidence():
    new, ratios, shares = noisy(1000, 9), [], []
    for inputs, y in (noisy(70, seed) for seed in range(3)):
        once, often = mq.fit(inputs, y), mq.fit(np.tile(inputs, (4, 1)), np.tile(y, 4))
        claims = [[*own.report.held_out_error, own.std(new[0]).mean()] for own in (often, once)]
        ratios.append(np.divide(*claims))
        shares.append(inside(often, *new).mean())
        assert "210 rows that only repeat others" in str(often)
    assert np.mean(ratios, axis=0) == pytest.approx([1, 1], rel=0.1)
    assert np.mean(shares) > 0.9


def test_copies_do_not_teach_a_classifier_random_labels():
    inputs, labels = readings(60)[0], np.random.default_rng(1).integers(0, 2, 60)
    model = mq.fit_classifier(np.tile(inputs, (3, 1)), np.tile(labels, 3), hidden=16)
    assert model.report.held_out_error[0] > 0.3


def test_repeated_readings_leave_intervals_that_cover_a_new_setting():
    shares = []
    for seed in range(4):
        (inputs, y), rng = noisy(70, seed), np.random.default_rng(seed)
        model = mq.fit(np.repeat(inputs, 3, axis=0), np.repeat(y, 3) + rng.normal(0, 0.02, 210))
        assert model.report.dependence.endswith("groups of rows with the same inputs")
        shares.append(inside(model, *noisy(1000, 9)).mean())
    assert np.mean(shares) > 0.88


@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize("numbered", [False, True])
def test_new_groups_are_predicted_and_covered(told, numbered, many):
    (draws, boosting_error), results = many, []
    new = np.c_[NEW, 60 + np.arange(1600) // 8] if numbered else NEW
    for inputs, y, batch in draws:
        model = mq.fit(
            np.c_[inputs, batch] if numbered else inputs, y, groups=batch if told else None
        )
        found, report = model.evaluate(new, NEW_Y), model.report
        claimed = report.held_out_error if told else report.dependent_error
        results.append([*found.rmse, *found.coverage, *claimed])
    error, coverage, claimed = np.mean(results, axis=0)
    assert error < boosting_error
    assert coverage > 0.88
    assert claimed == pytest.approx(error, rel=0.2)


def test_new_groups_are_covered_when_a_column_names_them():
    def named(inputs, batch):
        return pd.DataFrame({"time": inputs[:, 0], "lot": [f"lot {k}" for k in batch]})

    new, shares = named(NEW, 100 + np.arange(1600) // 8), []
    for inputs, y, batch in (batches(seed=seed, readings=12) for seed in range(2, 8)):
        shares.append(inside(mq.fit(named(inputs, batch), y, groups=batch), new, NEW_Y).mean())
    assert min(shares) > 0.85


def test_new_readings_of_known_groups_stay_sharp():
    inputs, y, _ = batches(readings=16)
    later = np.arange(len(y)) % 4 == 0
    model = mq.fit(inputs[~later], y[~later])
    assert rmse(model.predict(inputs[later]), y[later]) < 0.08
    assert np.median(model.std(inputs[later])) < np.median(model.std(NEW)) / 3


def test_the_error_for_a_new_group_is_that_of_the_networks_that_were_asked_for():
    model = mq.fit(X, Y, hidden=16)
    assert model.report.dependent_error == pytest.approx(model.evaluate(NEW, NEW_Y).rmse, rel=0.3)


def test_independent_rows_at_the_levels_of_a_design_are_no_groups():
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 12)] * 2), axis=-1).reshape(-1, 2)
    report = mq.fit(grid, curve(grid) + np.random.default_rng(0).normal(0, 0.1, 144)).report
    assert (report.dependence, report.dependent_error) == ("", ())


def test_a_drift_is_not_learnt():
    errors, shares = [], []
    for rng in map(np.random.default_rng, range(3)):
        slow = lfilter([1], [1, -1.8, 0.81], rng.normal(size=(4, 1600))).T
        slow /= slow.std(axis=0)
        inputs, truth = slow[:, :3], slow[:, 0] - slow[:, 2] / 2
        y = truth + 0.25 * slow[:, 3]
        model = mq.fit(inputs[:600], y[:600])
        flexible = mq.fit(inputs[:600], y[:600], hidden=20, members=1)
        assert "record" in model.report.dependence
        errors.append([rmse(own.predict(inputs[600:]), truth[600:]) for own in (model, flexible)])
        shares.append(inside(model, inputs[600:], y[600:]).mean())
    assert np.divide(*np.mean(errors, axis=0)) < 0.5
    assert np.mean(shares) > 0.88


@pytest.mark.parametrize(
    "groups",
    [
        NAMES,
        NAMES.tolist(),
        pd.Series(NAMES, dtype="category"),
        pd.Series(BATCH + 2**60),
        pd.DataFrame({"site": BATCH // 6, "lot": BATCH % 6}),
        np.datetime64("2020-01-01") + BATCH,
    ],
    ids=["text", "list", "categorical", "large integers", "two columns", "dates"],
)
def test_labels_of_any_kind_make_the_same_groups(groups):
    expected = mq.fit(X, Y, groups=BATCH, **SMALL).report
    assert mq.fit(X, Y, groups=groups, **SMALL).report == expected


@pytest.mark.parametrize(
    "groups", [np.where(BATCH < 2, None, NAMES), np.where(BATCH < 2, np.nan, BATCH)]
)
def test_a_row_without_a_label_is_a_group_of_its_own(groups):
    assert "38 groups" in mq.fit(X, Y, groups=groups, **SMALL).report.held_out


@pytest.mark.parametrize("sizes", [{}, SMALL])
def test_two_groups_are_enough(sizes):
    assert "in 2 folds" in mq.fit(X, Y, groups=BATCH % 2, **sizes).report.held_out


def test_a_group_too_small_for_the_pilots_to_meet():
    groups = np.arange(len(Y)) == 101
    assert (
        "2 groups" in fit_with(policy(pilot_rows=20), X, Y, groups=groups, **SMALL).report.held_out
    )


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"groups": BATCH[1:]}, ValueError, "191 labels"),
        ({"groups": 0 * BATCH}, ValueError, "only one label"),
        ({"groups": BATCH // 4, "sample_weight": BATCH < 4}, ValueError, "only one label"),
        ({"groups": [None] * len(Y)}, ValueError, "every label in groups is missing"),
        ({"groups": "lot"}, TypeError, r"X\['lot'\]"),
    ],
)
def test_bad_groups_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        mq.fit(X, Y, **keywords)


@pytest.mark.parametrize("on_dask", [False, True])
def test_groups_follow_their_rows_into_a_sample(on_dask):
    arrays = X, Y, BATCH
    if on_dask:
        arrays = [pytest.importorskip("dask.array").from_array(own, 70) for own in arrays]
    inputs, y, groups = arrays
    model = fit_with(policy(sample_rows=120), inputs, y, 1.0 * (BATCH > 3), groups=groups, **SMALL)
    assert "each of the 20 groups" in model.report.held_out


def test_a_start_is_scored_on_whole_groups():
    start = mq.fit(X, Y, hidden=16, members=1)
    model = mq.fit(X, Y, groups=BATCH, start=start)
    assert model.report.held_out_error[0] > max(0.25, 2 * start.report.held_out_error[0])


def test_a_classifier_gets_no_credit_for_recognising_groups():
    inputs, _, batch = batches(40, readings=6)
    labels, sizes = batch % 2, {"hidden": 16, "members": 1}
    found, given = (mq.fit_classifier(inputs, labels, groups=g, **sizes) for g in (None, batch))
    assert min(given.report.held_out_error + found.report.dependent_error) > 0.3
    assert found.report.held_out_error[0] < given.report.held_out_error[0] / 2
    assert found.report.dependent_error
