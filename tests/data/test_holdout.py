"""Which rows a validation fraction holds out."""

import numpy as np
import pytest

from marquardt._data.holdout import hold_out
from marquardt._data.rows import Data


def split(T, fraction, seed=0, **fields):
    T = np.reshape(T, (len(T), -1))
    return [part.subset for part in hold_out(Data(T, T, **fields), fraction, seed)]


@pytest.mark.parametrize(
    ("rows", "fraction", "held"),
    [(2, 0.5, 1), (12, 0.01, 1), (12, 0.99, 11), (100, 0.15, 15), (300_001, 0.3, 90_000)],
)
def test_every_row_is_on_one_side(rows, fraction, held):
    training, validation = split(np.linspace(0.1, 0.9, rows), fraction)
    assert len(validation) == held
    assert np.array_equal(np.sort(np.concatenate([training, validation])), np.arange(rows))


def test_each_row_is_as_likely_as_another():
    T = np.linspace(0.1, 0.9, 10)
    draws = np.concatenate([split(T, 0.3, seed)[1] for seed in range(500)])
    assert np.bincount(draws) / 500 == pytest.approx(0.3, abs=0.07)


@pytest.mark.parametrize("coding", ["numbers", "one-hot", "soft"])
def test_a_rare_class_stays(coding):
    labels = np.array([0] * 9 + [1] + [2] * 2)
    T = {"numbers": labels, "one-hot": np.eye(3)[labels], "soft": 0.1 + 0.8 * np.eye(3)[labels]}
    for seed in range(20):
        assert set(labels[split(T[coding], 0.7, seed)[0]]) == {0, 1, 2}


@pytest.mark.parametrize("outputs", [1, 2])
def test_whole_numbers_that_seldom_repeat_are_no_classes(outputs):
    prices = np.random.default_rng(0).integers(0, 3000, (200, outputs))
    prices[1] = prices[0]
    assert len(split(prices, 0.2)[1]) == 40


def test_a_rare_class_stays_at_the_end_of_long_data():
    labels = np.arange(270_000) == 269_990
    assert labels[split(labels, 0.999)[0]].any()


def test_the_only_value_of_an_output_stays():
    T = np.random.default_rng(0).random((12, 2))
    T[1:, 1] = np.nan
    assert all(0 in split(T, 0.8, seed)[0] for seed in range(20))


def test_rows_that_do_not_count_are_on_neither_side():
    T, weights = np.linspace(0.1, 0.9, 20), np.ones((20, 1))
    T[:4], weights[4:8] = np.nan, 0
    training, validation = split(T, 0.25, weights=weights, subset=np.arange(16))
    assert (len(validation), sorted([*training, *validation])) == (2, list(range(8, 16)))


@pytest.mark.parametrize("T", [[1.5], [1.5, np.nan], [np.nan, np.nan]], ids=str)
def test_too_few_rows(T):
    with pytest.raises(ValueError, match="too few to hold any out"):
        split(T, 0.5)
