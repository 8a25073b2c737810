"""Whole fits of raw tables, and all that a model does through its encodings."""

import pickle

import numpy as np
import pandas as pd
import pytest
from raw_data import rmse, valves, with_every_encoding

import marquardt as mq

(FRAME, Y), (NEW, TRUTH) = valves(), valves(1000, seed=1)


@pytest.fixture(scope="module")
def model():
    return mq.fit(FRAME.assign(serial=[f"V{k}x" for k in range(200)]), Y)


@pytest.fixture(scope="module")
def encoded():
    return with_every_encoding()


def test_text_dates_and_durations_are_learnt(model):
    new = NEW.assign(serial="new")
    assert rmse(model.predict(new), TRUTH) < 0.025
    low, high = model.interval(new)
    assert 0.9 < np.mean((low < TRUTH) & (high > TRUTH)) < 0.99
    assert np.array_equal(model.predict(new.assign(seal=" " + NEW["seal"])), model.predict(new))


def test_serial_numbers_are_listed_as_unused(model):
    assert model.inputs.unused.tolist() == [4]
    assert any("nused" in line and "'serial'" in line for line in str(model).splitlines())


def test_an_unseen_category_is_a_typical_one_with_wider_bounds(model):
    rows = NEW.iloc[[0] * 4].assign(seal=["viton", "silicone", "nitrile", "cork"], serial="")
    y, (low, high) = model.predict(rows), model.interval(rows)
    assert y[0] < y[3] < y[1]
    assert low[3] < y[0]
    assert high[3] > y[1]
    assert model.outside(rows).tolist() == [False, False, False, True]


def test_a_classifier_takes_the_same_table():
    classifier = mq.fit_classifier(FRAME, Y > 0, hidden=4)
    assert np.mean(classifier.predict(NEW) == (TRUTH > 0)) > 0.94


def test_the_model_of_these_tests_has_every_encoding(encoded):
    model, frame = encoded
    of, (rate, wear) = (
        dict(zip(frame, model.inputs.encodings, strict=True)),
        model.outputs.encodings,
    )
    assert {e.kind for e in of.values()} == {"number", "category", "date", "duration", "ignored"}
    assert None not in (of["lift"].low, of["leak"].knee, rate.knee)
    assert (of["damp"].marked, of["side"].gaps, wear.least) == (True, True, 0)
    assert (model.predict(frame)[:, 1] == 0).any()


@pytest.mark.parametrize(
    ("column", "step"),
    [("lift", 1e-6), ("leak", 1e-7), ("damp", 1e-6), ("tested", 10.0), ("soak", 1.0)],
)
def test_derivatives_are_in_the_users_units(encoded, column, step):
    model, frame = encoded
    shift = pd.Timedelta(seconds=step) if step >= 1 else step
    up, down = (model.predict(frame.assign(**{column: frame[column] + s})) for s in (shift, -shift))
    size = model.predict(frame) + np.array([0, 1])
    expected = (up - down) / (2 * step) / size
    found = model.derivative(frame)[:, :, frame.columns.get_loc(column)] / size
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6 * np.abs(expected).max())


def test_labels_have_no_derivative(encoded):
    model, frame = encoded
    assert not model.derivative(frame)[:, :, [1, 6, 7]].any()


def test_bounds_go_through_the_logarithm_and_the_floor(encoded):
    model, frame = encoded
    y, (low, high) = model.predict(frame), model.interval(frame)
    assert ((low <= y) & (y <= high)).all()
    assert low[:, 0].min() > 0 == low[:, 1].min()
    assert np.ptp(np.log10(high - low)[:, 0]) > 3


def results(model, frame):
    odd = frame[:9].assign(seal="cork")
    calls = model.predict, model.derivative, model.interval, model.outside
    return [call(rows) for call in calls for rows in (frame, odd)], str(model), model.report


def test_files_and_pickles_keep_everything(encoded, tmp_path):
    model, frame = encoded
    model.save(tmp_path / "valve.npz")
    for copy in mq.load(tmp_path / "valve.npz"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_equal(results(copy, frame), results(model, frame))


def test_threads_change_no_bit():
    one, three = (results(*with_every_encoding(threads=n, hidden=12)) for n in (1, 3))
    np.testing.assert_equal(one, three)
