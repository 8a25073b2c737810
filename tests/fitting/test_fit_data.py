"""Data as users have it gives the fit that clean data gives, and bad data a clear error."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import assert_close, smooth_data
from policies import fit_with, policy

import marquardt as mq


def truth(X):
    return np.column_stack([np.sin(X[:, 0] + 2 * X[:, 1]), X[:, 0] * X[:, 1]])


X, NEW = smooth_data(60)[0], 0.7 * smooth_data(40, seed=1)[0]
Y, y = truth(X), truth(X)[:, 0]


def quick_fit(X, y, **keywords):
    return mq.fit(X, y, **{"hidden": 6, "members": 2} | keywords)


@pytest.mark.parametrize(
    ("gain", "offset"), [(1e9, 0), (1e-9, 0), (1e200, 0), (1, 1e9), (100, 1.7e9)]
)
def test_units_and_offsets_cost_no_accuracy(gain, offset):
    model = quick_fit(X * gain + offset, Y * [gain, 1 / gain] + [offset, 0], hidden=10)
    predicted = (model.predict(NEW * gain + offset) - [offset, 0]) / [gain, 1 / gain]
    clean = quick_fit(X, Y, hidden=10).predict(NEW)
    assert np.std(predicted - truth(NEW)) < 1.2 * np.std(clean - truth(NEW)) < 1e-3
    assert np.isfinite(model.interval(NEW * gain + offset)).all()


def test_a_constant_input_has_no_effect_when_it_later_varies():
    rounded = (0.3 + X[:, 0]) - X[:, 0]
    assert np.ptp(rounded) > 0
    model = quick_fit(np.column_stack([np.full(60, 7.0), X, rounded]), y)
    later = np.column_stack([NEW[:, 0], NEW, NEW[:, 1]])
    np.testing.assert_array_equal(model.predict(later), quick_fit(X, y).predict(NEW))
    assert not model.derivative(later)[:, [0, 3]].any()
    assert "column 0, column 3" in str(model)


def test_a_constant_target_is_predicted():
    model = mq.fit(X, np.full(60, 0.1))
    np.testing.assert_array_equal(model.interval(NEW), np.full((2, 40), 0.1))
    both = quick_fit(X, np.column_stack([np.full(60, 0.1), y]))
    np.testing.assert_array_equal(both.predict(NEW)[:, 0], 0.1)
    np.testing.assert_array_equal(both.predict(NEW)[:, 1], quick_fit(X, y).predict(NEW))
    with pytest.raises(ValueError, match="column 0 of y varies, but start holds it constant"):
        mq.fit(X, Y, start=both)


@pytest.mark.parametrize(("inputs", "targets"), [([[1, 2]], [3]), ([[1, 2]] * 2, [2, 4])])
def test_without_a_varying_input_the_mean_is_predicted_with_no_error_bars(inputs, targets):
    model = mq.fit(inputs, targets)
    assert model.predict([[5, 5]]).tolist() == [3]
    assert "the mean is predicted" in str(model)
    with pytest.raises(ValueError, match="no honest error bars"):
        model.std([[5, 5]])


@pytest.mark.parametrize("rows", [3, 5, 11, 12, 13])
def test_a_handful_of_exact_points_is_followed(rows):
    x = np.linspace(0, 1, rows)
    model = mq.fit(x, 3 * x + 1)
    assert_close(model.predict(x), 3 * x + 1, 0.01)
    assert np.isfinite(model.interval(x)).all()


def test_any_layout_gives_the_same_bits_and_is_left_unchanged():
    whole, targets = np.round(8 * X[:24]), np.round(8 * y[:24])
    expected = mq.fit(whole, targets).interval(NEW)
    for convert in [
        np.ndarray.tolist,
        lambda a: a.astype(np.int16),
        lambda a: np.asfortranarray(a, dtype=np.float32),
        lambda a: a.astype(">f8")[::-1].copy()[::-1],
        lambda a: np.broadcast_to(a, a.shape),
    ]:
        given = convert(whole)
        np.testing.assert_array_equal(mq.fit(given, convert(targets)).interval(NEW), expected)
        np.testing.assert_array_equal(given, whole)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_columns_are_matched_by_name(library):
    def frame(table, names):
        return library.DataFrame(dict(zip(names, table.T, strict=True)))

    model = quick_fit(frame(X, "ab"), frame(Y, "uv"))
    assert (model.input_names, model.output_names) == (("a", "b"), ("u", "v"))
    np.testing.assert_array_equal(model.predict(frame(NEW[:, ::-1], "ba")), model.predict(NEW))
    with pytest.raises(ValueError, match=r"lacks the column\(s\) \['b'\]"):
        model.predict(frame(NEW, "ac"))
    further = mq.fit(frame(X[:, ::-1], "ba"), frame(Y[:, ::-1], "vu"), start=model, epochs=2)
    assert_close(further.predict(NEW), model.predict(NEW), 0.01)
    assert quick_fit(frame(X, "ab"), frame(Y, "uv")["u"]).predict(NEW).shape == (40,)


def test_predictions_are_shaped_like_the_targets():
    assert quick_fit(X, y).predict(NEW).shape == (40,)
    assert quick_fit(X, y[:, None]).std(NEW).shape == (40, 1)
    assert quick_fit(X, Y.tolist()).derivative(NEW).shape == (40, 2, 2)


def test_a_nan_row_at_prediction_spoils_that_row_alone():
    spread = quick_fit(X, y).std([[0, 0], [np.nan, 0], [1, 1]])
    assert np.isnan(spread).tolist() == [False, True, False]


def test_gaps_in_the_targets_are_left_out():
    gappy = Y.copy()
    gappy[::4, 0] = gappy[1::4, 1] = np.nan
    assert_close(mq.fit(X, gappy).predict(NEW), truth(NEW), 0.01)
    gappy[2:, 1], gappy[1, 1] = np.nan, 5.0
    assert_close(mq.fit(X, gappy).predict(NEW)[:, 0], truth(NEW)[:, 0], 0.05)


def test_rows_of_weight_zero_or_without_targets_do_not_count():
    spoiled = np.vstack([X, 100 + X[:10]]), np.concatenate([y, [50] * 5, [np.nan] * 5])
    model = quick_fit(*spoiled, sample_weight=[1] * 60 + [0] * 10)
    assert model.report.rows == 60
    assert_close(model.predict(NEW), truth(NEW)[:, 0], 0.01)


def test_a_weight_of_two_pulls_as_a_repeated_row():
    noisy = y + 0.1 * np.random.default_rng(0).normal(size=60)
    counts = np.arange(60) % 2 + 1
    A = np.column_stack([X, np.ones(60)]).repeat(counts, axis=0)
    slopes = np.linalg.lstsq(A, noisy.repeat(counts), rcond=None)[0][:2]
    weighted = mq.fit(X, noisy, sample_weight=counts, hidden=())
    assert_close(weighted.derivative(NEW)[0], slopes, 0.03)


def test_weights_that_sum_to_about_one_are_not_a_single_row():
    noisy = y + 0.1 * np.random.default_rng(0).normal(size=60)
    shares = mq.fit(X, noisy, sample_weight=np.full(60, 1 / 64))  # a power of 2 rounds nothing
    assert_close(np.array(shares.interval(NEW)), mq.fit(X, noisy).interval(NEW), 1e-3)


@pytest.mark.parametrize(
    ("inputs", "targets", "error", "message"),
    [
        ([[0, 1], [2, np.inf]], [0, 1], ValueError, "X has infinity in row 1, column 1"),
        ([0, 1], [0, np.inf], ValueError, "y has infinity in row 1"),
        ([0, 1], [[0, np.nan]] * 2, ValueError, "column 1 of y has no values"),
        (X.T, y, ValueError, r"transpose: X\.T"),
        (np.empty((0, 2)), [], ValueError, "X has no rows"),
        (["1", "2"], [0, 1], TypeError, "got text"),
        ([0, 1], ["a", "b"], TypeError, "got text"),
        ([0, 1], None, TypeError, "y must hold real numbers"),
    ],
)
def test_bad_data_is_named(inputs, targets, error, message):
    with pytest.raises(error, match=message):
        mq.fit(inputs, targets)


@pytest.mark.unsanitized
def test_a_read_only_float32_memory_map_is_never_copied(tmp_path):
    table = np.random.default_rng(0).random((600_000, 16), dtype=np.float32)
    np.save(tmp_path / "table.npy", table)
    mapped = np.load(tmp_path / "table.npy", mmap_mode="r")
    tracemalloc.start()
    model = fit_with(policy(sample_rows=300), mapped, mapped[:, 0], hidden=(), epochs=6)
    predicted = model.predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 2
    assert_close(predicted, table[:, 0], 1e-3)


def test_columns_that_are_named_by_numbers_are_matched_too():
    model = quick_fit(pd.DataFrame(X, columns=[550, 450]), y)
    swapped = pd.DataFrame(NEW[:, ::-1], columns=[450, 550])
    np.testing.assert_array_equal(model.predict(swapped), model.predict(NEW))
    np.testing.assert_array_equal(model.predict(swapped.iloc[0]), model.predict(NEW[0]))
    assert quick_fit(pd.DataFrame(X), pd.Series(y)).input_names == ("0", "1")


def test_a_pandas_row_is_one_sample_for_a_model_with_one_input():
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = quick_fit(frame["b"], y)
    np.testing.assert_array_equal(model.predict(frame.iloc[0]), model.predict(X[:1, 1]))
    np.testing.assert_array_equal(model.predict(frame["b"].rename(None)), model.predict(X[:, 1]))
    with pytest.raises(ValueError, match="Series named 'a', but the model's column is 'b'"):
        model.predict(frame["a"])


@pytest.mark.parametrize("columns", [1, 2])
def test_samples_in_columns_get_a_hint_even_if_the_shapes_agree(columns):
    with pytest.warns(UserWarning, match=r"transpose: X\.T and y\.T") as caught:
        quick_fit(X.T[:columns], Y.T[:columns], epochs=1)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("fit", "targets"), [(mq.fit, y), (mq.fit_classifier, y > 0)])
def test_an_input_that_start_ignores_is_named_once_it_varies(fit, targets):
    start = fit(X * [1, 0], targets, hidden=2, epochs=1)
    with pytest.warns(UserWarning, match="column 1 of X varies, but start holds it") as caught:
        fit(X, targets, start=start, epochs=1)
    assert caught[0].filename == __file__


def test_classes_given_as_a_series_can_be_saved(tmp_path):
    model = mq.Model.from_network(mq.Network([2, 2], ["softmax"], seed=0))
    mq.ClassifierModel(model, pd.Series(["worn", "good"], dtype=object)).save(tmp_path / "c.npz")
    assert mq.load(tmp_path / "c.npz").classes.tolist() == ["worn", "good"]


def test_rows_without_a_target_do_not_set_the_scaling():
    inputs, targets = np.vstack([X, 1e6 * X]), np.append(y, y * np.nan)
    model, clean = quick_fit(inputs, targets), quick_fit(X, y)
    assert_close(model.inputs.scale, clean.inputs.scale)
    assert_close(model.predict(NEW), clean.predict(NEW), 0.02)
