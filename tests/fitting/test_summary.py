"""What `print(model)` tells its reader."""

import numpy as np
import pandas as pd
import pytest
from raw_data import QUICK, batches, readings

import marquardt as mq

X, Y = readings(120)


def line(model, label):
    """The text after that label, or None."""
    lines = (text.strip() for text in str(model).splitlines())
    return next((text[len(label) :].strip() for text in lines if text.startswith(label)), None)


def test_it_leads_with_the_held_out_error_beside_a_linear_one():
    model = mq.fit(X, 1000 * Y)
    (own,), (linear,) = model.report.held_out_error, model.report.linear_error
    assert str(model).splitlines()[1].split(maxsplit=2)[:2] == ["Held-out", "RMSE"]
    assert line(model, "Held-out RMSE") == f"{own:.4g}   (a linear model: {linear:.4g})"
    assert line(model, "Held out") == "120 rows, in 6 folds drawn at random"
    assert line(model, "Stopped") is None


def test_it_says_how_groups_were_held_out_and_why():
    inputs, y, batch = batches()
    frame = pd.DataFrame(inputs, columns=["time", "mass", "age"])
    assert "each of the 24 groups whole" in line(mq.fit(frame, y, groups=batch), "Held out")
    found = line(mq.fit(frame, y), "For a new group")
    assert found.endswith("24 groups of rows with the same 'mass', 'age'")


def test_of_many_outputs_it_shows_the_worst_for_their_spread():
    rng = np.random.default_rng(1)
    noise = {"a": 0.01, "b": 0.3, "c": 0.01, "d": 1.0, "e": 0.1}
    targets = pd.DataFrame({name: X[:, 0] + rng.normal(0, s, 120) for name, s in noise.items()})
    model = mq.fit(X, targets * [1e6, 1, 1, 1, 1], **QUICK)
    for label, errors in [
        ("Held-out RMSE", model.report.held_out_error),
        ("A linear model", model.report.linear_error),
    ]:
        worst = f"'d' {errors[3]:.4g}, 'b' {errors[1]:.4g}, 'e' {errors[4]:.4g}"
        assert line(model, label) == f"{worst}, the worst of 5"


@pytest.mark.parametrize(
    ("keywords", "advice"), [({"time_limit": 0}, "time_limit"), ({"epochs": 2}, "epochs")]
)
def test_a_stop_is_mentioned_if_the_user_should_act(keywords, advice):
    assert advice in line(mq.fit(X, Y, **keywords), "Stopped")


def test_two_rows_claim_no_held_out_error():
    model = mq.fit(X[:2], Y[:2])
    assert line(model, "Held-out") is None
    assert line(model, "Training RMSE").endswith("expect more on new rows")


def test_unbalanced_classes_show_their_counts_and_recall():
    labels = np.where(np.arange(120) % 15 == 0, "fault", "sound")  # nothing predicts them
    model = mq.fit_classifier(X, labels)
    rare, common = model.report.class_recall
    assert rare < 0.3 < 0.9 < common
    assert line(model, "Classes") == (
        f"'fault' (8 rows, {rare:.0%} held-out recall), "
        f"'sound' (112 rows, {common:.0%} held-out recall)"
    )


def test_of_many_classes_the_worst_comes_first():
    x = np.repeat(np.arange(15.0), 8) + np.random.default_rng(0).normal(0, 0.05, 120)
    x, labels = np.r_[x, 3, 5, 9], np.r_[np.repeat(np.arange(15), 8), 99, 99, 99]
    assert line(mq.fit_classifier(x, labels, **QUICK), "Classes").startswith("99 (3 rows, 0% ")
