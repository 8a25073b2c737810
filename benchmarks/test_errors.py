"""Whether `fit` tells the truth about its error. NGBoost and MAPIE are in the extra "peers"."""

import datasets
import numpy as np
import pandas as pd
import pytest
import raw_tables
from datasets import rmse
from sklearn.ensemble import HistGradientBoostingRegressor

import marquardt as mq

pytestmark = pytest.mark.filterwarnings("ignore:.*wild value")

# (target, the column of the groups, other columns that are left out). The first nine were in view
# when the rule was chosen, and the last eight were not.
GROUPED = {
    "nlme/Remifentanil": ("conc", "ID", ["Subject"]),
    "nlme/Oxboys": ("height", "Subject", []),
    "nlme/BodyWeight": ("weight", "Rat", []),
    "nlme/Dialyzer": ("rate", "Subject", []),
    "nlme/Spruce": ("logSize", "Tree", []),
    "datasets/Theoph": ("conc", "Subject", []),
    "lme4/sleepstudy": ("Reaction", "Subject", []),
    "geepack/dietox": ("Weight", "Pig", []),
    "plm/Produc": ("unemp", "state", []),
    "nlme/Orthodont": ("distance", "Subject", []),
    "nlme/Ovary": ("follicles", "Mare", []),
    "nlme/Pixel": ("pixel", "Dog", []),
    "datasets/Loblolly": ("height", "Seed", []),
    "MASS/epil": ("y", "subject", []),
    "geepack/sitka89": ("size", "tree", []),
    "plm/Grunfeld": ("inv", "firm", []),
    "plm/Males": ("wage", "nr", []),
}
UNEVEN = {
    "nlme/Soybean": "weight",
    "ggplot2/diamonds": "price",
    "datasets/ChickWeight": "weight",
    "modeldata/Sacramento": "price",
    "ISLR/Wage": "wage",
}
DERIVED = ["logwage"]


def within(model, X, y):
    low, high = model.interval(X)
    return (low <= y) & (y <= high)


@pytest.mark.parametrize("name", GROUPED)
def test_new_groups(report, name):
    """Whole groups are held out, in five folds. The groups' label is no input."""
    target, label, others = GROUPED[name]
    table = raw_tables.load(name).dropna(subset=target).reset_index(drop=True)
    X, y = table.drop(columns=[target, label, *others]), table[target]
    groups = pd.factorize(table[label])[0]
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % 5
    boosted, predicted, covered = np.empty(len(y)), np.empty((2, len(y))), np.empty((2, len(y)))
    for unseen in folds == np.arange(5)[:, None]:
        boosted[unseen] = raw_tables.boosting(X, y, ~unseen, unseen)
        for k, given in enumerate([groups[~unseen], None]):
            model = mq.fit(X[~unseen], y[~unseen], groups=given)
            predicted[k, unseen] = model.predict(X[unseen])
            covered[k, unseen] = within(model, X[unseen], y[unseen])
    for k, how in enumerate(["with groups", "without groups"]):
        ours, theirs = rmse(predicted[k], y), rmse(boosted, y)
        note = f"{ours:.4g} against {theirs:.4g}"
        report(
            f"fit {how}: RMSE on new groups over boosting's",
            name,
            ours / theirs,
            at_most=1.1,
            note=note,
        )
        work = f"fit {how}: new groups within the 95% interval"
        report(work, name, 100 * covered[k].mean(), unit="%", at_least=88, at_most=98)


@pytest.mark.parametrize("name", UNEVEN)
def test_uneven_noise(report, name):
    """By five-fold cross-validation; in a large table, on the first fold alone."""
    table = raw_tables.load(name).drop(columns=DERIVED, errors="ignore")
    X, y = table.drop(columns=UNEVEN[name]), table[UNEVEN[name]]
    folds, predicted, covered = np.random.default_rng(0).permutation(len(y)) % 5, [], []
    for k in range(5 if len(y) < 10_000 else 1):
        model = mq.fit(X[folds != k], y[folds != k])
        predicted.append(model.predict(X[folds == k]))
        covered.append(within(model, X[folds == k], y[folds == k]))
    ranked = np.concatenate(covered)[np.argsort(np.concatenate(predicted))]
    for k, fifth in enumerate(np.array_split(ranked, 5), 1):
        work = "fit: coverage in each fifth of the rows by prediction"
        report(work, f"{name} {k}", 100 * fifth.mean(), unit="%", at_least=90, at_most=99)


@pytest.mark.parametrize("name", datasets.REAL)
def test_held_out_error(report, name):
    fits = datasets.clean_fits(name)
    told = np.mean([model.report.held_out_error[0] for model, *_ in fits])
    found = np.mean([rmse(model.predict(X), y) for model, _, _, X, y in fits])
    report("fit: held_out_error over the test error", name, told / found, at_least=0.8)
    covered = np.mean([within(model, X, y).mean() for model, _, _, X, y in fits])
    report("fit: test rows within the 95% interval", name, 100 * covered, unit="%")


def interval_score(low, high, y):
    """The width, and 2/α times any miss (Gneiting and Raftery 2007)."""
    return np.mean(high - low + 40 * (np.maximum(low - y, 0) + np.maximum(y - high, 0)))


def ngboost_interval(X, y, X_test):
    peer = pytest.importorskip("ngboost").NGBRegressor(verbose=False, random_state=0)
    law = peer.fit(X, y).pred_dist(X_test)
    return law.ppf(0.025), law.ppf(0.975)


def mapie_interval(X, y, X_test):
    conformal = pytest.importorskip("mapie.regression").CrossConformalRegressor
    peer = conformal(
        HistGradientBoostingRegressor(random_state=0), confidence_level=0.95, random_state=0
    )
    return peer.fit_conformalize(X, y).predict_interval(X_test)[1][:, :, 0].T


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in datasets.REAL if name != "protein"])
def test_interval_score(report, name):
    """Without the largest table, on which the peers take over five minutes."""
    fits = datasets.clean_fits(name)
    ours = np.mean([interval_score(*model.interval(X), y) for model, _, _, X, y in fits])
    report("fit: interval score", name, ours, unit="")
    for peer, interval in {"NGBoost": ngboost_interval, "MAPIE": mapie_interval}.items():
        theirs = np.mean([interval_score(*interval(X, y, new), t) for _, X, y, new, t in fits])
        report(f"{peer}'s interval score over fit's", name, theirs / ours, mean_at_least=1)
