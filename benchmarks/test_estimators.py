"""One prediction through scikit-learn's interface, and those of its checks that are slow."""

import pytest
from datasets import smooth
from sklearn.neural_network import MLPRegressor
from sklearn.utils.estimator_checks import check_estimator

from marquardt.sklearn import Classifier, Regressor


def test_the_default_classifier_passes_scikit_learns_checks():
    expected = {"check_sample_weight_equivalence_on_dense_data": "rows are held out whole"}
    check_estimator(Classifier(), expected_failed_checks=expected, on_skip=None)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_row(race, report):
    X, y = smooth(500, 8, 1, noise=0.1)
    ours = Regressor(hidden=20, members=1).fit(X, y[:, 0])
    theirs = MLPRegressor(hidden_layer_sizes=(20,), activation="tanh", max_iter=10).fit(X, y[:, 0])
    row = X[:1]
    times = race(lambda: ours.predict(row), lambda: theirs.predict(row))
    report("Regressor.predict against MLPRegressor", "one row, 8-20-1", times)
