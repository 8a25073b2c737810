"""The errors in a report are those that new rows will have."""

import numpy as np
import pytest
from policies import context_for
from raw_data import curve, readings, valves

import marquardt as mq
from marquardt._fitting import search
from marquardt._fitting.choosing import compare
from marquardt._fitting.regression import Regression

pytestmark = pytest.mark.unsanitized


def noisy(rows, seed):
    X = readings(rows, seed)[0]
    return X, curve(X) + np.random.default_rng(seed + 100).normal(0, 0.2, rows)


(X, Y), (NEW, NEW_Y) = noisy(300, 0), noisy(3000, 1)


@pytest.mark.parametrize(
    "keywords", [{}, {"hidden": 5}, {"hidden": ()}, {"method": mq.LBFGS()}], ids=str
)
def test_it_is_the_error_on_new_rows(keywords):
    model = mq.fit(X, Y, **keywords)
    assert model.report.held_out_error == pytest.approx(model.evaluate(NEW, NEW_Y).rmse, rel=0.15)
    assert model.report.held_out_error > model.report.training_error


def test_each_output_is_in_its_own_units_beside_a_linear_model():
    def targets(y):
        return np.c_[y, 1e4 * y + 1e6, np.full(len(y), 7)]

    model, line = mq.fit(X, targets(Y)), mq.fit(X, targets(Y), hidden=())
    for claimed, own in (model.report.held_out_error, model), (model.report.linear_error, line):
        assert claimed == pytest.approx(own.evaluate(NEW, targets(NEW_Y)).rmse, rel=0.15)


def test_rows_with_gaps_count_in_full():
    (frame, y), (new, new_y) = valves(300), valves(3000, seed=1)
    for own in frame, new:
        own.loc[::4, "lift"] = np.nan
    model = mq.fit(frame, y)
    assert model.report.training_error == pytest.approx(model.evaluate(frame, y).rmse)
    assert model.report.held_out_error == pytest.approx(model.evaluate(new, new_y).rmse, rel=0.2)


def test_a_classifier_knows_its_error():
    model = mq.fit_classifier(X, Y > 0.3)
    error = model.evaluate(NEW, NEW_Y > 0.3).error
    assert model.report.held_out_error[0] == pytest.approx(error, abs=0.03)


def test_each_candidate_is_compared_with_the_linear_one():
    report = mq.fit(X, Y).report
    errors = dict(zip(report.tried, report.tried_errors, strict=True))
    assert errors["none"] == pytest.approx(1)
    best = report.held_out_error[0] / report.linear_error[0]
    assert min(errors.values()) == pytest.approx(best, rel=0.1)


def test_the_rows_that_stop_a_member_never_score_it(monkeypatch):
    begun, begin = [], search.begin

    def recording(members, context):
        begun.extend(members)
        return begin(members, context)

    monkeypatch.setattr(search, "begin", recording)
    with context_for(X[:90], Y[:90], method=mq.LBFGS(), epochs=5) as context:
        folds = compare(Regression(), context).tried.folds
    stopped = [(m, folds[k % len(folds)]) for k, m in enumerate(begun) if m.recipe.validates]
    assert stopped
    for member, scoring in stopped:
        parts = *member.fold, scoring.held
        assert sorted(np.concatenate([part.row_numbers() for part in parts])) == list(range(90))
