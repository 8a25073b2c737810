"""The scikit-learn estimators."""

import numpy as np
import pytest
from cases import smooth_data
from raw_data import valves

import marquardt as mq

pytest.importorskip("sklearn")

from joblib.externals.loky import get_reusable_executor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from marquardt.sklearn import Classifier, Regressor

SMALL = {"hidden": 3, "members": 1, "epochs": 15}
X, Y = smooth_data(80, outputs=2)
LABELS = np.where(Y[:, 0] > np.median(Y[:, 0]), "high", "low")


@pytest.mark.parametrize("estimator", [Regressor(**SMALL), Regressor(), Classifier(**SMALL)])
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(
        estimator,
        expected_failed_checks={
            "check_sample_weight_equivalence_on_dense_data": "rows are held out whole"
        },
        on_skip=None,
        on_fail=None,
    )
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failures
    assert sum(result["status"] == "passed" for result in results) > 45


def test_the_regressor_is_fit():
    weights = np.arange(80) % 3
    model = mq.fit(X, Y, sample_weight=weights, seed=5, **SMALL)
    y, std = Regressor(random_state=5, **SMALL).fit(X, Y, weights).predict(X, return_std=True)
    assert np.array_equal(y, model.predict(X))
    assert np.array_equal(std, model.std(X))


def test_the_classifier_is_fit_classifier():
    model = mq.fit_classifier(X, LABELS, **SMALL)
    estimator = Classifier(**SMALL).fit(X, LABELS.astype(object))
    assert np.array_equal(estimator.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(estimator.predict(X), model.predict(X))
    assert estimator.classes_.dtype == object


@pytest.mark.parametrize("convert", [lambda frame: frame, lambda frame: frame.to_numpy().tolist()])
def test_text_dates_and_gaps_reach_fit(convert):
    frame, y = valves(80)
    frame.loc[::8, "lift"], frame.loc[::9, "seal"] = np.nan, None
    rows = convert(frame)
    found = Regressor(**SMALL).fit(rows, y).predict(rows)
    assert np.array_equal(found, mq.fit(frame, y, **SMALL).predict(frame))
    found = Classifier(**SMALL).fit(rows, y > 0).predict_proba(rows)
    assert np.array_equal(found, mq.fit_classifier(frame, y > 0, **SMALL).predict_proba(frame))


def test_a_generator_as_random_state_moves_on():
    def two_fits():
        estimator = Regressor(random_state=np.random.RandomState(1), **SMALL)
        return [estimator.fit(X, Y).predict(X) for _ in range(2)]

    assert not np.array_equal(*two_fits())
    assert np.array_equal(two_fits(), two_fits())


def test_column_names_follow_scikit_learns_rule():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=["flow", "head"])
    estimator = Regressor(**SMALL).fit(frame, Y)
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(frame[["head", "flow"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        estimator.predict(X)
    assert estimator.model_.input_names == ("flow", "head")


@pytest.mark.parametrize("rows", [X[0], X[:0], X[:, :1], X[None], X + np.inf])
def test_the_quick_path_admits_nothing_that_scikit_learn_refuses(rows):
    with pytest.raises(ValueError, match=r"Expected 2D|0 sample|1 features|dim 3|contains"):
        Regressor(**SMALL).fit(X, Y).predict(rows)


def test_a_failed_fit_leaves_no_stale_model():
    estimator = Regressor(**SMALL).fit(X, Y)
    with pytest.raises(ValueError, match="members"):
        estimator.set_params(members=0).fit(X[:, :1], Y)
    with pytest.raises(NotFittedError):
        estimator.predict(X[:, :1])


def test_a_pipeline_in_a_parallel_grid_search():
    def search(estimator, y, jobs):
        pipeline = make_pipeline(FunctionTransformer(np.cbrt), estimator)
        grid = {f"{pipeline.steps[-1][0]}__hidden": [(), 4]}
        return GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs, error_score="raise").fit(X, y)

    try:
        for estimator, y in (Regressor(**SMALL), Y), (Classifier(**SMALL), LABELS):
            parallel, serial = search(estimator, y, 2), search(estimator, y, 1)
            scores = [each.cv_results_["mean_test_score"] for each in (parallel, serial)]
            assert np.array_equal(*scores)
            assert parallel.best_score_ > 0.8
    finally:
        get_reusable_executor().shutdown()


def test_masked_entries_are_not_taken_for_values():
    masked = np.ma.masked_less(X, 0)
    for kind, y in (Regressor, Y), (Classifier, LABELS):
        estimator = kind(**SMALL).fit(np.ma.array(X), np.ma.array(y))
        gaps = masked.filled(np.nan)
        expected = kind(**SMALL).fit(gaps, y).predict(gaps)
        assert np.array_equal(estimator.fit(masked, y).predict(masked), expected)
        with pytest.raises(ValueError, match=r"NaN|masked"):
            estimator.fit(X, np.ma.array(y, mask=y == y.flat[0]))
