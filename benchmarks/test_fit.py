"""`fit` and `fit_classifier` with no options, against scikit-learn's networks on scaled data.

`MARQUARDT_SPLITS=3` runs only the first three of each set's 20 splits.
"""

import os
import statistics
import time

import datasets
import numpy as np
import pytest
from datasets import rmse
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import settle

import marquardt as mq

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*wild value"
)

SPLITS = int(os.environ.get("MARQUARDT_SPLITS", "20"))
RMSE_TARGETS = {
    "yacht": 0.38,
    "energy": 0.35,
    "concrete": 4.2,
    "wine_red": 0.62,
    "power_plant": 3.85,
    "kin8nm": 0.062,
    "naval": 0.00005,
}


def timed(fit, X, y):
    settle()
    start = time.perf_counter()
    return fit(X, y), time.perf_counter() - start


def their_regressor(**settings):
    scaled = make_pipeline(StandardScaler(), MLPRegressor(random_state=0, **settings))
    return TransformedTargetRegressor(scaled, transformer=StandardScaler())


def each_split(name, count):
    X, Y = datasets.load(name)
    for seen, unseen in datasets.splits(name)[:count]:
        yield X[seen], Y[seen, 0], X[unseen], Y[unseen, 0]


@pytest.mark.parametrize("name", RMSE_TARGETS)
def test_accuracy(report, name):
    errors, covered = [], []
    for X, y, X_test, y_test in each_split(name, SPLITS):
        model = mq.fit(X, y)
        low, high = model.interval(X_test)
        errors.append(rmse(model.predict(X_test), y_test))
        covered.append(np.mean((low <= y_test) & (y_test <= high)))
    work = f"fit: mean test RMSE of {len(errors)} splits"
    report(work, name, np.mean(errors), unit="", at_most=RMSE_TARGETS[name])
    work = "fit: test rows within the 95% interval"
    report(work, name, 100 * np.mean(covered), unit="%", at_least=92, at_most=98)


@pytest.mark.parametrize("name", RMSE_TARGETS)
def test_time(report, name):
    """On the first split, since scikit-learn takes minutes for all of them."""
    opponent = their_regressor(
        hidden_layer_sizes=(50,), activation="tanh", solver="lbfgs", max_iter=1000
    )
    X, y, _, _ = next(each_split(name, 1))
    ours = statistics.median(timed(mq.fit, X, y)[1] for _ in range(3))
    theirs = timed(opponent.fit, X, y)[1]
    with threadpool_limits(1):  # often faster, since NumPy's and SciPy's threads compete
        theirs = min(theirs, timed(opponent.fit, X, y)[1])
    note = f"{ours:.3g} s against {theirs:.3g} s"
    report("fit: speed over MLPRegressor", name, theirs / ours, note=note, mean_at_least=1)


@pytest.mark.parametrize(("name", "rows"), [("pendigits", 7494), ("letter", 16000)])
def test_classifier(report, name, rows):
    X, Y = datasets.load(name)
    opponent = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    model, seconds = timed(mq.fit_classifier, X[:rows], Y[:rows, 0])
    opponent.fit(X[:rows], Y[:rows, 0])
    ours, theirs = (100 * np.mean(m.predict(X[rows:]) != Y[rows:, 0]) for m in (model, opponent))
    work = "fit_classifier: test errors, with MLPClassifier's as the target"
    report(work, name, ours, unit="%", at_most=theirs)
    report("fit_classifier: time", name, seconds, unit=" s", at_most=30)


@pytest.mark.parametrize(("rows", "inputs"), [(1_000_000, 10), (500, 2000)])
def test_extreme_shapes(report, rows, inputs):
    X, Y = datasets.smooth(rows + 5000, inputs, 1, noise=0.1)
    model, seconds = timed(mq.fit, X[:rows], Y[:rows, 0])
    opponent, their_seconds = timed(their_regressor().fit, X[:rows], Y[:rows, 0])
    ours, theirs = (rmse(m.predict(X[rows:]), Y[rows:, 0]) for m in (model, opponent))
    case = f"{rows:,} rows × {inputs:,} inputs"
    work = "fit at extreme shapes: test RMSE, with MLPRegressor's as the target"
    report(work, case, ours, unit="", at_most=theirs, note=model.report.method)
    note = f"MLPRegressor: {their_seconds:.3g} s"
    report("fit at extreme shapes: time", case, seconds, unit=" s", at_most=60, note=note)
