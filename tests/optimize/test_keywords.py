"""Any method with any keyword of `train`, alone and together, and resuming with each."""

import pickle

import numpy as np
import pytest
from cases import assert_close, smooth_data

import marquardt as mq

METHODS = [
    mq.SDBP(),
    mq.SDBP(0.02, batch_size=1, shuffle=True),
    mq.MOBP(0.005),
    mq.MOBP(batch_size=7, shuffle=True),
    mq.VLBP(),
    mq.CGBP(),
    mq.LMBP(),
    mq.GeodesicLM(),
    mq.BayesianLM(),
    mq.LBFGS(memory=4),
    mq.SCG(),
    mq.RProp(),
]
P, T = smooth_data(40, 2, 2)
T = (T + 1) / 2 * np.random.default_rng(1).uniform(0.8, 1, T.shape)
FREE = [0, 1, 2, 7, 9, 10, 13, 15, 16]
KEYWORDS = {
    "loss": "cross_entropy",
    "sample_weight": np.arange(40) % 3,
    "validation": 0.25,
    "penalty": 0.05,
    "bound": 0.7,
    "noise": 0.02,
    "free": FREE,
}


@pytest.fixture(params=METHODS, ids=repr)
def method(request):
    return request.param


def network():
    return mq.Network([2, 3, 2], ["tansig", "logsig"], seed=0)


def train(method, net=None, **keywords):
    keywords = {"epochs": 10, "record_path": True, **keywords}
    return mq.train(net or network(), P, T, method, **keywords)


def accepted(method, names):
    return {name: KEYWORDS[name] for name in names if name not in method.refuses}


def at(x):
    net = network()
    net.x = x
    return net


def test_the_only_refusals():
    refused = {(type(method).__name__, name) for method in METHODS for name in method.refuses}
    assert refused == {("BayesianLM", "penalty"), ("LBFGS", "noise"), ("SCG", "noise")}


@pytest.mark.parametrize("name", KEYWORDS)
def test_no_keyword_is_ignored(method, name):
    if name in method.refuses:
        with pytest.raises(ValueError, match=f"{type(method).__name__} cannot take {name}"):
            train(method, **{name: KEYWORDS[name]})
        return
    run = train(method, **{name: KEYWORDS[name]})
    assert not np.allclose(run.x, train(method).x, rtol=1e-6)
    assert run.F[-1] < run.F[0]


@pytest.mark.parametrize("left_out", [None, *KEYWORDS])
def test_keywords_together(method, left_out):
    keywords = accepted(method, set(KEYWORDS) - {left_out, "validation"})
    loss, held_out = keywords.get("loss", "squared"), (-P[:9], T[9:18])
    if left_out != "validation":
        keywords |= {"validation": held_out, "patience": 100}
    net, seen = network(), []
    run = train(method, net, callback=lambda run: seen.append(run.epochs), threads=2, **keywords)

    assert seen == list(range(1, run.epochs + 1))
    assert run.F[-1] < run.F[0]
    weights = keywords.get("sample_weight")
    assert_close(run.F, [at(x).error(P, T, sample_weight=weights, loss=loss) for x in run.path])
    moved = np.flatnonzero(np.ptp([network().x, *run.path], axis=0))
    assert "free" not in keywords or set(moved) <= set(FREE)
    assert "bound" not in keywords or np.abs(run.path[:, moved]).max() <= 0.7
    if "validation" in keywords:
        errors = [at(x).error(*held_out, loss=loss) for x in run.path]
        assert_close(run.history["validation"], errors)
        assert np.array_equal(net.x, run.path[np.argmin(run.history["validation"])])


@pytest.mark.parametrize("names", [(), ("noise",), ("bound",), tuple(KEYWORDS)], ids=str)
def test_resuming_gives_the_same_bits(method, names):
    keywords, whole_net, net = accepted(method, names), network(), network()
    whole = train(method, whole_net, epochs=20, seed=5, **keywords)
    run = train(method, net, epochs=1, seed=5, **keywords)
    while run.stop == "epochs" and run.epochs < 20:
        net, run = pickle.loads(pickle.dumps((net, run)))
        run = mq.train(net, P, T, resume=run)
    assert run.stop == whole.stop
    assert net == whole_net
    np.testing.assert_array_equal(run.path, whole.path)
    np.testing.assert_equal(run.history, whole.history)


@pytest.mark.parametrize(
    "change",
    [
        {"T": 1 - T},
        {"seed": 1},
        {"loss": "cross_entropy"},
        {"sample_weight": np.full(40, 5)},
        {"validation": (P, 1 - T)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_resuming_forgets_a_best_epoch_that_was_judged_otherwise(change):
    net = network()
    first = train(None, net, validation=0.25)
    run = mq.train(net, **{"P": P, "T": T} | change, epochs=3, resume=first)
    assert run.best_epoch >= first.epochs
    assert run.checkpoint.best_validation != first.checkpoint.best_validation


def test_resuming_with_more_parameters_free_starts_the_method_afresh(method):
    net = network()
    first = train(method, net, free=[16], epochs=200)
    fresh = train(method, net.copy(), epochs=1)
    run = mq.train(net, P, T, epochs=1, resume=first, free=None)
    # Only the order of the rows depends on the number of the epoch.
    assert_close(run.F[-1], fresh.F[-1], 0.2 if getattr(method, "shuffle", False) else 0)


@pytest.mark.parametrize("method", [mq.GeodesicLM(), mq.BayesianLM(), mq.MOBP()], ids=repr)
def test_a_run_that_converged_starts_afresh_on_other_data(method):
    net = mq.Network([2, 2], seed=0)
    first = train(method, net, epochs=10_000)
    assert first.stop == "no_progress"
    fresh = mq.train(net.copy(), P, 1 - T, method, epochs=2)
    assert np.array_equal(mq.train(net, P, 1 - T, epochs=2, resume=first).x, fresh.x)


def test_resuming_without_validation_restores_nothing():
    net = network()
    first = train(None, net, validation=(P, net(P)))
    run = mq.train(net, P, T, epochs=1, resume=first, validation=None)
    assert np.array_equal(net.x, run.x)


def test_a_mask_of_integers_is_not_taken_for_indices():
    with pytest.raises(TypeError, match="a mask must hold booleans"):
        train(None, free=np.arange(17) % 2)


def test_each_limit_ends_a_run(method):
    F = train(method).F
    run = train(method, mse_goal=F[:4].min() / T.size * (1 + 1e-12))
    assert (run.stop, run.epochs) == ("goal", F[:4].argmin())
    run = train(method, callback=lambda run: run.epochs == 3)
    assert (run.stop, run.epochs) == ("callback", 3)
    run = train(method, time_limit=0)
    assert (run.stop, run.epochs) == ("time", 0)
    run = train(method, epochs=0)
    assert (run.stop, len(run.F)) == ("epochs", 1)


def test_patience_stops_a_run_and_the_best_weights_return(method):
    net = network()
    run = train(method, net, validation=(P, net(P)), patience=3)
    assert (run.stop, run.epochs, run.best_epoch) == ("validation", 3, 0)
    assert net == network()
    assert "least validation error 0 at epoch 0" in repr(run)


@pytest.mark.parametrize("method", [m for m in METHODS if "noise" not in m.refuses], ids=repr)
def test_the_seed_alone_fixes_the_noise(method):
    first, again, other = (train(method, noise=0.1, seed=seed).x for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("method", [m for m in METHODS if "penalty" not in m.refuses], ids=repr)
def test_a_penalty_gives_ridge_regression(method):
    A, net = np.column_stack([P, np.ones(40)]), mq.Network([2, 1], seed=0)
    mq.train(net, P, T[:, 0], method, penalty=8)
    ridge = np.linalg.solve(A.T @ A + 8 * np.eye(3), A.T @ T[:, 0])
    assert_close(net.x, ridge, 0.1 if getattr(method, "batch_size", 0) else 2e-3)


def test_validation_on_twelve_rows_keeps_a_rare_class():
    labels = np.eye(3)[[0] * 6 + [1] * 5 + [2]]
    inputs = np.eye(12)  # so a column of W moves only if its row is trained on

    def rows_trained(fraction, seed):
        net = mq.Network.from_weights([np.zeros((3, 12))], f="softmax")
        run = mq.train(net, inputs, labels, mq.SDBP(0.1), validation=fraction, epochs=1, seed=seed)
        return labels[run.x[:12] != 0].sum(axis=0).tolist()

    for seed in range(20):
        assert rows_trained(0.01, seed) in ([5, 5, 1], [6, 4, 1])
        assert rows_trained(0.99, seed) == [1, 1, 1]


def test_progress_shows_a_bar(capsys):
    train(mq.SDBP(), progress=True)
    assert "10/10" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("epochs", -1),
        ("time_limit", -1),
        ("mse_goal", np.nan),
        ("loss", "hinge"),
        ("validation", 1),
        ("patience", 0),
        ("patience", 5),
        ("penalty", -1),
        ("bound", 0),
        ("noise", np.inf),
        ("free", [17]),
        ("free", [False] * 17),
        ("threads", 0),
        ("seed", -1),
    ],
)
def test_keywords_out_of_range(name, value):
    with pytest.raises(ValueError, match=name):
        train(None, **{name: value})
