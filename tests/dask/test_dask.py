"""`train` on Dask arrays. Most tests use Dask's own scheduler; test_cluster.py has workers."""

import pickle

import numpy as np
import pytest
from cases import assert_close, make_case, smooth_data

import marquardt as mq
from marquardt._dask.scheduling import moves

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

METHODS = [
    mq.SDBP(alpha=1e-3),
    mq.MOBP(alpha=1e-3),
    mq.VLBP(alpha=1e-3),
    mq.CGBP(),
    mq.LMBP(),
    mq.GeodesicLM(approximate=False),
    mq.BayesianLM(approximate=False),
    mq.LBFGS(),
    mq.SCG(),
    mq.RProp(),
]


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


def split(*arrays, rows=25):
    return [da.from_array(array, chunks=(rows, *array.shape[1:])) for array in arrays]


def assert_same_run(net, local, spread, method=None, local_keywords=None, **keywords):
    here, there = net.copy(), net.copy()
    method, keywords = method or mq.LMBP(), {"epochs": 3} | keywords
    expected = mq.train(here, *local, method, **keywords | (local_keywords or {}))
    run = mq.train(there, *spread, method, **keywords)
    assert (run.stop, run.history.keys()) == (expected.stop, expected.history.keys())
    for name in run.history.keys() & {"F", "objective", "validation"}:
        assert_close(run.history[name], expected.history[name], 1e-8, name)
    assert_close(there.x, here.x, 1e-7)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: type(method).__name__)
def test_every_method_follows_the_local_run(method):
    net, P, T, _ = make_case([3, 4, 2], 60)
    assert_same_run(net, (P, T), split(P, T), method)


@pytest.mark.parametrize(
    "keywords",
    [{"penalty": 0.3, "bound": 0.5, "free": range(0, 26, 2)}, {"mse_goal": 0.95}],
    ids=lambda keywords: ", ".join(keywords),
)
def test_keywords_follow_the_local_run(keywords):
    net, P, T, _ = make_case([3, 4, 2], 60)
    assert_same_run(net, (P, T), split(P, T), **keywords)


@pytest.mark.parametrize("weights", ["rows", "errors"])
def test_weights_gaps_and_cross_entropy(weights):
    case = make_case([3, 4, 2], 60, "logsig", loss="cross_entropy", weights=weights, gaps=True)
    net, P, T, keywords = case
    keywords["sample_weight"][:25] = 0  # one whole block
    T[25:50, 0] = np.nan
    (spread,) = split(keywords["sample_weight"], rows=17)
    assert_same_run(
        net, (P, T), split(P, T), None, keywords, **keywords | {"sample_weight": spread}
    )


def test_any_chunks_and_types():
    P, T = smooth_data()
    P, net = P.astype(np.float32), mq.Network([2, 3, 1], seed=0)
    uneven = da.from_array(P, chunks=((1, 0, 9, 10, 5, 5, 30), (1, 1)))
    assert_same_run(net, (P, T), (uneven, da.from_array(T[:, 0], chunks=7)))
    assert_same_run(net, (P, T), (uneven, T.tolist()))
    assert_same_run(mq.Network([1, 3, 1], seed=0), (P[:, 0], T), (uneven[:, 0], T))

    big_P, big_T = split(P, T)
    unknown = big_P[big_P[:, 0] > 0], big_T[big_P[:, 0] > 0]
    assert_same_run(net, (P[P[:, 0] > 0], T[P[:, 0] > 0]), unknown)
    assert np.isnan(unknown[0].shape[0])


def test_more_weights_than_errors():
    net, P, T, _ = make_case([300, 400, 1], 30)  # JᵀJ would take 116 GB
    assert_same_run(net, (P, T), split(P, T))


def test_given_validation_may_be_spread_or_not():
    net, P, T, _ = make_case([3, 4, 2], 90)
    training, held = (P[:60], T[:60]), (P[60:], T[60:], np.arange(30.0))
    local = {"validation": held}
    assert_same_run(net, training, split(*training), validation=held)
    assert_same_run(net, training, training, None, local, validation=split(*held))


def test_a_fraction_is_held_out_of_blocks_of_any_size():
    net = mq.Network.from_weights([[[0.0]]])
    P, T = np.ones(100), np.tile([1.5, -1.5], 50)
    run = mq.train(net, *split(P, T, rows=9), validation=0.05, epochs=0)
    assert (run.F[0], run.history["validation"][0]) == (95 * 1.5**2, 5 * 1.5**2)
    with pytest.raises(ValueError, match="too few to hold any out"):
        mq.train(net, *split(P[:1], T[:1]), validation=0.5)


def test_noise_is_new_in_each_block_and_epoch():
    net = mq.Network.from_weights([[[1.0]]])
    P = np.zeros(4000)
    keywords = {"method": mq.SDBP(alpha=1e-12), "noise": 0.5, "epochs": 3}
    one = mq.train(net, *split(P[:2000], P[:2000], rows=2000), **keywords).history["objective"]
    run = mq.train(net, *split(P, P, rows=2000), **keywords)
    two = run.history["objective"]
    assert not run.F.any()
    assert two / len(P) == pytest.approx(0.25, rel=0.1)
    assert len(set(two[1:])) == 3
    assert (two != 2 * one).all()


def test_curvature_from_a_sample_of_each_block():
    P, T = smooth_data(6000)
    run = mq.train(mq.Network([2, 5, 1], seed=0), *split(P, T, rows=3000), epochs=12)
    assert run.history["sample"][0] < 1
    assert run.F[-1] < 1e-3 * run.F[0]


def test_resuming_gives_the_same_bits():
    P, T = split(*smooth_data())
    net, whole = mq.Network([2, 3, 1], seed=0), mq.Network([2, 3, 1], seed=0)
    keywords = {"noise": 0.01, "validation": (P, T), "sample_weight": P[:, 0] + 1}
    first = pickle.loads(pickle.dumps(mq.train(net, P, T, epochs=1, **keywords)))
    run = mq.train(net, P, T, resume=first, **keywords)
    assert np.array_equal(run.F, mq.train(whole, P, T, epochs=2, **keywords).F)
    assert net == whole


@pytest.mark.parametrize("method", [mq.SDBP(batch_size=1), mq.MOBP(batch_size=8)], ids=repr)
def test_mini_batches_are_refused_by_name(method):
    with pytest.raises(ValueError, match=f"{type(method).__name__} with a batch_size"):
        mq.train(mq.Network([2, 1]), *split(*smooth_data()), method)


def test_bad_data_is_named():
    P, T = smooth_data()
    net = mq.Network([2, 1], seed=0)
    holed = P.copy()
    holed[53, 1] = np.nan
    for inputs, targets, weights, message in [
        (holed, T, None, "P has NaN in row 53, column 1"),
        (P, T[:-1], None, "P has 60 rows, but T has shape"),
        (P.T, T, None, "transpose"),
        (P[:0], T[:0], None, "no rows"),
        (P + 0j, T, None, "complex"),
        (P, T * np.nan, None, "column 0 of T has no values"),
        (P, T, -np.ones(60), "sample_weight must not be negative"),
        (P, T, np.ones((60, 2)), "sample_weight must have"),
        (P, T, np.zeros(60), "weight 0"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            mq.train(net, *split(inputs, targets), sample_weight=weights)
    assert net == mq.Network([2, 1], seed=0)


@pytest.mark.parametrize(
    ("held", "threads", "expected"),
    [
        ({"a": {0: 5, 1: 5}, "b": {2: 5}}, {"a": 1, "b": 1}, {}),
        ({"a": {0: 5, 1: 5, 2: 5}, "b": {3: 5}}, {"a": 1, "b": 1}, {0: "b"}),
        ({"a": {0: 5, 1: 5, 2: 5}, "b": {3: 5}}, {"a": 3, "b": 1}, {}),
        ({"a": {0: 9, 1: 2}, "b": {2: 3}}, {"a": 1, "b": 1}, {1: "b"}),
        ({"a": {0: 5, 1: 5, 2: 5}, "b": {}, "c": {}}, dict.fromkeys("abc", 1), {0: "b", 1: "c"}),
        ({}, {}, {}),
    ],
)
def test_a_block_moves_only_if_that_shortens_a_pass(held, threads, expected):
    assert moves(held, threads) == expected
