"""`fit` on tables as they come: wild values, text and gaps."""

import time

import datasets
import numpy as np
import pandas as pd
import pytest
import raw_tables
from datasets import rmse

import marquardt as mq

pytestmark = pytest.mark.filterwarnings("ignore:.*(wild value|differ only in case)")


def test_air_quality(report):
    path = datasets.FOLDER / "tables" / "air_quality.csv.gz"
    if not path.exists():
        pytest.skip(f"{path} is not at hand")
    table = pd.read_csv(path, sep=";", decimal=",")
    X, y = table.filter(regex="^(PT08.*|T|RH|AH)$"), table["CO(GT)"]
    model = mq.fit(X[:1440], y[:1440])
    test = (X != -200).all(axis=1) & (y != -200) & table.index.isin(range(1440, 2160))
    found = model.evaluate(X[test], y[test])
    note = f"coverage {found.coverage[0]:.0%}"
    report(
        "fit: RMSE with −200s left in",
        "air_quality",
        found.rmse[0],
        unit="",
        at_most=0.5,
        note=note,
    )


def spoiled(values, count, rng):
    """A third each become a sentinel, are multiplied by 100, and move by 5 to 20 deviations."""
    table = values.reshape(len(values), -1).copy()
    rows, columns = (
        rng.choice(len(table), count, replace=False),
        rng.integers(0, table.shape[1], count),
    )
    cells, moves = table[rows, columns], rng.uniform(5, 20, count) * rng.choice([-1, 1], count)
    kinds = np.full(count, -9999.0), 100 * cells, cells + moves * table.std(axis=0)[columns]
    table[rows, columns] = np.choose(rng.permutation(count) % 3, kinds)
    return table.reshape(values.shape)


@pytest.mark.parametrize("name", datasets.REAL)
def test_spoiled_tables(report, name):
    rng, errors, suspects = np.random.default_rng(7), [], []
    for model, X, y, X_test, y_test in datasets.clean_fits(name):
        cells, targets = (max(round(share * len(y)), 1) for share in (0.01, 0.02))
        models = model, mq.fit(spoiled(X, cells, rng), y), mq.fit(X, spoiled(y, targets, rng))
        errors.append([rmse(each.predict(X_test), y_test) for each in models])
        suspects.append(100 * len(model.report.suspects) / len(y))
    clean, with_cells, with_targets = np.mean(errors, axis=0)
    report("fit: RMSE on the clean table", name, clean, unit="")
    report("fit: suspects in the clean table", name, np.mean(suspects), unit="%", at_most=1)
    report("fit: error with wild cells in 1% of the rows", name, with_cells / clean, at_most=1.15)
    report("fit: error with 2% wild targets", name, with_targets / clean, at_most=1.15)


@pytest.mark.parametrize("part", ["development", "report"])
def test_raw_tables(report, part):
    ratios = {}
    for name, X, y in raw_tables.tables(part):
        ours, theirs = [], []
        for seen, unseen in raw_tables.splits(len(y)):
            ours.append(mq.fit(X[seen], y[seen]).predict(X[unseen]) - y[unseen])
            theirs.append(raw_tables.boosting(X, y, seen, unseen) - y[unseen])
        ours, theirs = np.concatenate(ours), np.concatenate(theirs)
        scored = ~np.isnan(ours)  # a gap in a column that had none gives NaN
        ratios[name] = rmse(ours[scored], 0) / rmse(theirs[scored], 0)
        note = f"{np.sum(~scored)} of {len(ours)} rows gave NaN" if not scored.all() else ""
        report(f"fit: RMSE over boosting's, {part} tables", name, ratios[name], note=note)
    # A target that is a formula of the inputs gives a ratio near 0, which would rule the mean.
    mean = np.exp(np.mean(np.log(np.maximum(list(ratios.values()), 0.25))))
    report("fit: the geometric mean of that, with no ratio under ¼", part, mean, at_most=0.95)


def mixed_table(rows, labels):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("x")
    table["rate"] = rng.lognormal(0, 2, rows)
    table["gappy"] = np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows))
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 2000, rows), "D")
    table["serial"] = [f"S{k}" for k in range(rows)]
    table["lot"] = [f"L{k}" for k in rng.integers(0, labels, rows)]
    return table, table.x0 + np.log(table.rate) + rng.normal(0, 0.1, rows)


@pytest.mark.parametrize("labels", [10, 10_000])
def test_time_to_find_encodings(report, labels):
    """With no time to train, what is left is reading, surveying and screening the table."""
    seconds = []
    for rows in 100_000, 1_000_000:
        X, y = mixed_table(rows, labels)
        start = time.perf_counter()
        mq.fit(X, y, hidden=(), time_limit=0)
        seconds.append(time.perf_counter() - start)
    note = f"{seconds[0]:.2f} s and {seconds[1]:.2f} s"
    work = "fit: time to encode ten times the rows"
    report(work, f"{labels:,} labels", seconds[1] / seconds[0], at_most=12.5, note=note)
