"""What kind each column is taken for, what is refused, and how columns are matched."""

import io
import unicodedata
from datetime import time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from raw_data import QUICK, readings, valves

import marquardt as mq
from marquardt._base.names import column_names
from marquardt._data.tables import as_table, find_encodings, split_table

DAYS = pd.date_range("1970-01-02", periods=3)
FRAME, Y = valves(90)


def read(column, library=pd, most=200):
    """Its encoding, and the numbers that it becomes."""
    frame = library.DataFrame({"probe": column})
    cells, _ = split_table(frame, None, column_names(frame), "X")
    encodings = find_encodings(cells, None, most)
    return encodings[0], as_table(cells, encodings, ("probe",), "X")[:, 0]


@pytest.fixture(scope="module")
def model():
    return mq.fit(FRAME, Y, **QUICK)


@pytest.mark.parametrize(
    ("column", "library", "kind", "values"),
    [
        (pd.array([4, None, 6], "Int64"), pd, "number", [4, np.nan, 6]),
        ([True, np.nan, False], pd, "number", [1, np.nan, 0]),
        ([True, None, False], pl, "number", [1, np.nan, 0]),
        (DAYS.insert(1, pd.NaT), pd, "date", [86_400, np.nan, 172_800, 259_200]),
        (DAYS[:1].tz_localize("Etc/GMT-2"), pd, "date", [79_200]),
        (DAYS[:1].to_period("D"), pd, "date", [86_400]),
        (list(DAYS.date[:2]), pl, "date", [86_400, 172_800]),
        ([" 1970-01-02", "", "1970-01-01T03:00+01:00"], pd, "date", [86_400, np.nan, 7200]),
        ([timedelta(minutes=2), None], pl, "duration", [120, np.nan]),
        ([time(1, 30), time(0, 0, 5)], pd, "duration", [5400, 5]),
        (["1 days 00:00:01", "0:02"], pd, "duration", [86_401, 120]),
        (["b", " a", "a ", " ", "b", None], pd, "category", [1, 0, 0, np.nan, 1, np.nan]),
        (pd.Categorical([8, 4, 8, 4]), pd, "category", [1, 0, 1, 0]),
        (pl.Series(list("baab"), dtype=pl.Categorical), pl, "category", [1, 0, 0, 1]),
        (["1", "2", "3 or more"] * 2, pd, "category", [0, 1, 2] * 2),
        (["007", "012"] * 2, pd, "category", [0, 1] * 2),
        (["é", unicodedata.normalize("NFD", "é"), "a", "a"], pd, "category", [1, 1, 0, 0]),
        ([f"SN{k}" for k in range(30)] + ["SN1"], pd, "ignored", [0] * 31),
        ([f"SN{k}" for k in range(30)] + ["n/a"] * 40, pd, "ignored", [0] * 70),
    ],
)
def test_kinds_of_column(column, library, kind, values):
    encoding, found = read(column, library)
    assert encoding.kind == kind
    np.testing.assert_array_equal(found, values)


def test_only_the_commonest_categories_are_kept():
    encoding, places = read(list("ddddccccbbaaa"), most=3)
    assert encoding.categories == ("a", "c", "d")
    assert places.tolist() == [2] * 4 + [1] * 4 + [-1] * 2 + [0] * 3


PLAIN = [f"{k}.25" for k in range(20)]


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("cells", "row"),
    [
        *[([*PLAIN, odd], 20) for odd in ("2,71", ">500", "n/a", "#DIV/0!", "1 200.5", "(4.5)")],
        (PLAIN, 0),
        (PLAIN + ["below limit"] * 50, 20),
        ([f"{cell} bar" for cell in PLAIN], 0),
        ([f"{cell} {unit}" for cell in PLAIN for unit in ("Ω", "kΩ")], 0),
        ([f"{cell} ± 0.1" for cell in PLAIN], 0),
        (["03/04/2021", "04/04/2021"] * 3, 0),
        (["4 Mar 2021", "5 Mar 2021"] * 3, 0),
        (["2021-03-04", "2021-03-05", "Total"], 2),
        (["1:30 PM", "2:30 AM"] * 3, 0),
    ],
)
def test_numbers_and_dates_in_text_never_become_categories(cells, row, library):
    with pytest.raises(TypeError, match=r"column 'probe' of X.*Convert the column") as error:
        read(cells, library)
    assert f"{cells[row]!r} in row {row}" in str(error.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b;y\n" + "".join(f"{k};x;{k}\n" for k in range(9)), "sep="),
        ("a\tb\ty\n" + "".join(f"{k}\tx\t{k}\n" for k in range(9)), "sep="),
        ("a;y\n" + "".join(f"{k};{k},5\n" for k in range(9)), "sep="),
        ("Rig 4,\na,y\n" + "".join(f"{k},{k}\n" for k in range(9)), "skip the rows above"),
        ("a,y,\n" + "".join(f"{k},{k},\n" for k in range(9)), "'Unnamed: 2' of y has no values"),
    ],
    ids=["semicolons", "tabs", "decimal commas", "a title", "a last separator"],
)
def test_a_misread_file_gets_its_cause(text, cause):
    frame = pd.read_csv(io.StringIO(text))
    with pytest.raises((TypeError, ValueError), match=cause):
        mq.fit(frame.iloc[:, :-1], frame.iloc[:, -1])


def test_labels_that_differ_in_case_are_named(model):
    with pytest.warns(UserWarning, match="'probe'.*'mW' and 'MW'"):
        assert read(["mW", "MW"] * 3)[0].categories == ("MW", "mW")
    with pytest.warns(UserWarning, match="'seal'.*'viton' and 'Viton'"):
        assert model.outside(FRAME.assign(seal="Viton")).all()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"seal": 1.5}, TypeError, "'seal' of X must hold labels such as 'nitrile'"),
        ({"tested": 3.0}, TypeError, "'tested' of X must hold dates"),
        ({"lift": "open"}, TypeError, "'lift' of X must hold real numbers.*'open' in row 0"),
    ],
)
def test_a_column_keeps_its_kind(model, change, error, message):
    with pytest.raises(error, match=message):
        model.predict(FRAME.assign(**change))


def converted(frame, library):
    if library == "polars":
        return pl.DataFrame({name: frame[name].tolist() for name in frame}).lazy()
    module = pytest.importorskip(library)
    if library == "pyarrow":
        return module.table(frame)
    return frame.to_xarray() if library == "xarray" else module.from_pandas(frame, 3)


@pytest.mark.parametrize("library", ["polars", "pyarrow", "xarray", "dask.dataframe"])
def test_any_frame_is_matched_by_name(model, library):
    expected, backwards = model.predict(FRAME), FRAME.iloc[:, ::-1]
    assert np.array_equal(model.predict(converted(backwards, library)), expected)
    again = mq.fit(converted(FRAME, library), Y, **QUICK)
    assert np.array_equal(again.predict(backwards), expected)
    with pytest.raises(ValueError, match=r"lacks the column\(s\) \['soak'\]"):
        model.predict(converted(FRAME.drop(columns="soak"), library))


def test_lists_go_by_position_and_a_row_by_name(model):
    rows, expected = FRAME.to_numpy().tolist(), model.predict(FRAME)
    assert np.array_equal(mq.fit(rows, Y, **QUICK).predict(rows), expected)
    assert model.predict(FRAME.iloc[7, ::-1]) == pytest.approx(expected[7], rel=1e-12)


def test_numbers_are_names_too():
    X, y = readings(60)
    model = mq.fit(pd.DataFrame(X, columns=[450, 620]), y, **QUICK)
    swapped = pd.DataFrame(X[:, ::-1], columns=[620, 450])
    assert np.array_equal(model.predict(swapped), model.predict(X))


def test_a_series_of_another_name_is_refused():
    model = mq.fit(FRAME["lift"], FRAME["lift"] ** 2, **QUICK)
    with pytest.raises(ValueError, match="named 'drop', but the model's column is 'lift'"):
        model.predict(FRAME["lift"].rename("drop"))


def test_indexes_in_another_order_are_refused():
    y = pd.Series(Y)
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
        mq.fit(FRAME, y[::-1])
    with pytest.raises(ValueError, match="index of labels"):
        mq.fit_classifier(FRAME, y[::-1] > 0)
    with pytest.raises(ValueError, match="index of sample_weight"):
        mq.fit(FRAME, y, sample_weight=y[::-1] ** 2)


@pytest.mark.parametrize("index", [range(500, 590), [0] * 90])
def test_other_indexes_go_by_position(model, index):
    again = mq.fit(FRAME, pd.Series(Y, index=index), **QUICK)
    assert np.array_equal(again.predict(FRAME), model.predict(FRAME))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_column_that_varies_only_by_rounding_is_constant(dtype):
    (X, y), level = readings(60), dtype(7.3)
    held = np.where(X[:, 1] > 0, level, np.nextafter(level, dtype(8)))
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "held": held})
    assert mq.fit(frame, y, **QUICK).inputs.unused.tolist() == [2]
