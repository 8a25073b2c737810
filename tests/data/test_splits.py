"""Folds for cross-validation."""

import numpy as np

from marquardt._data.columns import Columns
from marquardt._data.rows import Data
from marquardt._data.splits import Grouped, Stratified, in_blocks, split


def data_of(T):
    return Data(T, T, outputs=Columns.identity(T.shape[1]))


def test_each_row_is_held_out_once_and_every_fold_spans_the_targets():
    t = np.random.default_rng(0).permutation(60)
    folds = split(data_of(t[:, None]), Stratified(t), 6, seed=0)
    assert sorted(np.concatenate([fold.held.subset for fold in folds])) == list(range(60))
    for training, held in folds:
        assert sorted([*training.subset, *held.subset]) == list(range(60))
        assert sorted(t[held.subset] // 6) == list(range(10))


def test_the_seed_fixes_the_folds():
    splitter = Stratified(np.zeros(30))
    assert np.array_equal(splitter.assign(6, 1), splitter.assign(6, 1))
    assert not np.array_equal(splitter.assign(6, 1), splitter.assign(6, 2))


def test_the_only_value_of_an_output_is_never_held_out():
    T = np.column_stack([np.arange(24.0), np.where(np.arange(24) == 5, 1.0, np.nan)])
    assert all(5 in fold.training.subset for fold in split(data_of(T), Stratified(T[:, 0]), 6, 0))


def test_groups_stay_whole_in_folds_of_about_equal_sizes():
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(24) * 7, np.arange(1, 25)))
    folds = split(data_of(groups[:, None]), Grouped(groups), 6, seed=0)
    assert sorted(np.concatenate([fold.held.subset for fold in folds])) == list(range(300))
    for training, held in folds:
        assert not set(groups[training.subset]) & set(groups[held.subset])
        assert (training.rows, held.rows) == (250, 50)


def test_the_seed_fixes_the_folds_of_groups():
    splitter = Grouped(np.arange(60) // 2)
    assert np.array_equal(splitter.assign(6, 1), splitter.assign(6, 1))
    assert not np.array_equal(splitter.assign(6, 1), splitter.assign(6, 2))


def test_few_groups_make_as_few_folds():
    groups = np.arange(30) % 3
    folds = split(data_of(groups[:, None]), Grouped(groups), 6, seed=0)
    assert sorted(set(groups[fold.held.subset]).pop() for fold in folds) == [0, 1, 2]


def test_blocks_are_consecutive():
    assert in_blocks(8, 3).tolist() == [0, 0, 0, 1, 1, 1, 2, 2]


def test_an_inner_fold_has_none_of_the_outer_held_out_rows():
    t = np.arange(36)
    first, second, *_ = split(data_of(t[:, None]), Stratified(t), 6, seed=0)
    inner = first.apart_from(second)
    parts = inner.training, inner.held, first.held
    assert sorted(np.concatenate([part.row_numbers() for part in parts])) == t.tolist()
