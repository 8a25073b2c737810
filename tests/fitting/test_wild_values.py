"""Wild values are set aside, and honest tails are not."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from policies import fit_with, policy
from raw_data import curve, curve_error, quietly, readings, valves

import marquardt as mq

pytestmark = pytest.mark.unsanitized

SMALL_SAMPLE = policy(sample_rows=150, least_sample_rows=150)
SCATTERED = np.geomspace(20, 900, 12) * np.resize([1, -1], 12)


def spoilt(side, values, rows=200):
    X, y = readings(rows)
    places = np.sort(np.random.default_rng(5).choice(rows, len(values), replace=False))
    (X[:, 1] if side == "X" else y)[places] = values
    return X, y, tuple(places)


@pytest.mark.parametrize("side", ["X", "y"])
@pytest.mark.parametrize(
    "values",
    [[999_999], [-9999] * 40, SCATTERED, [1e300, -1e300]],
    ids=["one", "a fifth", "scattered", "huge"],
)
def test_the_error_is_that_of_the_clean_rows(side, values):
    X, y, places = spoilt(side, values)
    with pytest.warns(UserWarning, match=f"{len(places)} wild values? of {side}") as caught:
        model = mq.fit(X, y)
    assert len(caught) == 1
    assert model.report.suspects == places
    clean = mq.fit(np.delete(X, places, 0), np.delete(y, places))
    assert curve_error(model) < 1.3 * curve_error(clean)


def test_a_target_that_is_wild_only_for_its_inputs():
    X, y = readings()
    row = int(y.argmin())
    y[row] = y.max()
    model = quietly(mq.fit, X, y)
    assert model.report.suspects == (row,)
    assert curve_error(model) < 0.012


def test_the_summary_names_the_column_and_the_row():
    frame, y = valves()
    frame.loc[123, "tested"] = pd.Timestamp("1900-01-01")
    with pytest.warns(UserWarning, match="1 in column 'tested'"):
        summary = str(mq.fit(frame, y))
    assert "1 in column 'tested'" in summary
    assert "123" in summary


def test_a_classifier_sets_wild_inputs_aside():
    X, y, places = spoilt("X", [-9999] * 3)
    model, new = quietly(mq.fit_classifier, X, y > 0.3, hidden=6), readings(500, seed=1)[0]
    assert model.report.suspects == places
    assert np.mean(model.predict(new) == (curve(new) > 0.3)) > 0.94


@pytest.mark.parametrize(
    ("side", "values"), [("X", [30, -9999, 999_999, 500]), ("y", [4, -9999, 999_999, 50])]
)
def test_wild_values_beyond_the_sample(side, values, tmp_path):
    X, y, places = spoilt(side, values, rows=1500)
    np.save(tmp_path / "X.npy", X)
    mapped = quietly(fit_with, SMALL_SAMPLE, np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    assert mapped.report.suspects == places
    assert curve_error(mapped) < 0.006
    with dask.config.set(scheduler="synchronous"):
        blocks = da.from_array(X, (800, 2)), da.from_array(y, 800)
        assert quietly(fit_with, SMALL_SAMPLE, *blocks, epochs=30).report.suspects == places


def test_a_sentinel_in_the_sample_hides_no_wild_value_beyond_it():
    X, y = readings(1500)
    X[::20, 1], X[777, 1] = 999_999, -40
    suspects = quietly(fit_with, SMALL_SAMPLE, X, y).report.suspects
    assert set(suspects) == {*range(0, 1500, 20), 777}


HONEST = {
    "skewed noise": lambda x, rng: (2 + x[:, 0]) * rng.lognormal(0, 0.9, len(x)),
    "sparse counts": lambda x, rng: rng.poisson(0.2 * x[:, 0]),
    "mostly zero": lambda x, rng: (rng.random(len(x)) < 0.1) * rng.lognormal(3, 1, len(x)),
    "rare events": lambda x, rng: 1.0 * (rng.random(len(x)) < 0.1 * x[:, 0]),
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_tails_keep_their_mean(name):
    rng = np.random.default_rng(0)
    x = rng.random((400, 2))
    y = HONEST[name](x, rng)
    model = mq.fit(x, y)
    assert model.report.suspects == ()
    assert model.predict(x).mean() == pytest.approx(y.mean(), rel=0.05)


def test_rare_large_values_in_a_corner_are_kept():
    rng = np.random.default_rng(0)
    x = rng.random((600, 2))
    is_large = x.min(axis=1) > 0.9
    model = quietly(mq.fit, x, x[:, 0] + 50 * is_large + rng.normal(0, 0.05, 600))
    assert not is_large[list(model.report.suspects)].any()


def test_a_narrow_peak_is_kept():
    x = np.linspace(-1, 1, 250)
    model = mq.fit(x, 20 / (1 + (x / 0.015) ** 2) + np.random.default_rng(0).normal(0, 0.02, 250))
    assert model.predict([0.0])[0] == pytest.approx(20, rel=0.05)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("levels", [(0, 1), ("off", "on")])
def test_a_rare_switch_is_kept(rows, levels):
    (X, y), is_on = readings(), np.arange(200) < rows
    frame = pd.DataFrame(X).assign(boost=np.where(is_on, levels[1], levels[0]))
    model = mq.fit(frame, y + 2 * is_on)
    assert model.report.suspects == ()
    assert model.predict(frame[:1])[0] == pytest.approx(y[0] + 2, abs=0.2)


@pytest.mark.filterwarnings("ignore:.*wild value")
def test_wild_grades_of_several_sizes_at_both_ends():
    X, y = readings()
    grades = np.round(5 + y / y.std())
    grades[:6] = -9999, -9999, 500, 600, -12.3, 21.7
    assert mq.fit(X, grades).report.suspects == tuple(range(6))
