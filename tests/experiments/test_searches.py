"""Restarts, the search over layers, annealing, and the two studies."""

import copy
import multiprocessing
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from cases import assert_close, smooth_data

import marquardt as mq

P, T = smooth_data(60)
T = T + 0.05 * np.random.default_rng(1).normal(size=T.shape)
GRID = np.linspace(-2, 2, 41)
SHORT = {"epochs": 5, "sample_weight": 1 + np.arange(60) % 2}


def network():
    return mq.Network([2, 3, 1], seed=0)


CALLS = {
    "restart": lambda **k: mq.restart(network(), P, T, starts=3, **k).errors,
    "search_layers": lambda **k: mq.search_layers(P, T, [2, (2, 2)], starts=2, **k).errors,
    "anneal": lambda **k: mq.anneal(network(), P, T, rounds=3, **k).errors,
    "study_samples": lambda **k: mq.study_samples(network(), P, T, [9, 30], starts=2, **k).test,
    "study_units": lambda **k: mq.study_units(P, T, [0, 2], starts=2, **k).test,
}


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


@pytest.fixture
def trapped():
    """The network of section 12.1.1 in its local minimum, and its targets."""
    net = mq.Network([1, 2, 1], "logsig")
    net.x = [10, 10, -5, 5, 1, 1, -1]
    targets = net(GRID)
    net.x[[0, 4]] = 0.8828, 38.62
    return net, targets


def test_restarts_leave_the_best_weights_and_move_only_free_ones(trapped):
    net, targets = trapped
    search = mq.restart(net, GRID, targets, mq.LMBP(), starts=6, free=[0, 4])
    assert search.errors[0] == pytest.approx(0.09342, abs=1e-5)
    assert net == search.best.net
    assert_close(net.x, [10, 10, -5, 5, 1, 1, -1], 1e-9)
    assert len({trial.run.F[0] for trial in search.trials}) == 6


def test_annealing_escapes_the_local_minimum(trapped):
    net, targets = trapped
    search = mq.anneal(net, GRID, targets, mq.LMBP(), step=10, free=[0, 4])
    assert search.errors[0] == pytest.approx(0.09342, abs=1e-5)
    assert_close(net.x, [10, 10, -5, 5, 1, 1, -1], 1e-9)


def test_annealing_accepts_rises_with_metropolis_chance():
    # With no epochs F is 1 + x², so a chain is a random walk that is judged by it.
    def rises(temperature):
        net = mq.Network.from_weights([[[0.0]]])
        settings = {"temperature": temperature, "chains": 300, "epochs": 0}
        errors = mq.anneal(net, [1, 0], [0, 1], rounds=1, **settings).errors
        return np.mean(errors[1::2] > errors[::2])

    assert rises(0) == 0
    assert rises(0.25) == pytest.approx(1 / 3, abs=0.08)  # the mean of exp(−x²/T) is (1 + 2/T)^−½
    assert rises(1e9) == 1


def test_cooling_ends_the_rises():
    search = mq.anneal(network(), P, T, temperature=1e9, cooling=0.1, chains=1, rounds=30, epochs=0)
    assert np.diff(search.errors)[:5].max() > 0
    assert np.diff(search.errors)[15:].max() <= 0


def test_a_trial_is_the_run_that_train_would_make():
    net, keywords = network(), {"penalty": 0.1, "noise": 0.01, "seed": 3, **SHORT}
    trial = mq.restart(network(), P, T, mq.RProp(), starts=2, **keywords).trials[0]
    run = mq.train(net, P, T, mq.RProp(), **keywords)
    assert trial.net == net
    assert trial.error == pytest.approx(run.F[-1] + 0.1 * net.x @ net.x)
    assert np.array_equal(*(mq.train(n, P, T, resume=r).F for n, r in [trial[:2], (net, run)]))


def test_shapes_are_judged_on_the_same_held_out_rows():
    held_out = P[40:], np.abs(P[40:, 0])
    search = mq.search_layers(P[:40], np.abs(P[:40, 0]), [0, 4, (3, 2)], validation=held_out)
    assert [t.net.sizes for t in search.trials[::3]] == [(2, 1), (2, 4, 1), (2, 3, 2, 1)]
    assert_close(search.errors, [t.net.squared_error(*held_out) for t in search.trials])
    assert search.best.error == search.errors.min() < search.errors[0] / 20
    assert "9 trials, validation error" in repr(copy.deepcopy(search))


def test_more_samples_bring_the_two_errors_together():
    net, (inputs, targets) = network(), smooth_data(600)
    targets = targets + 0.1 * np.random.default_rng(2).normal(size=targets.shape)
    study = mq.study_samples(net, inputs, targets, [10, 450], epochs=60)
    training, test = np.median(study.training, axis=1), np.median(study.test, axis=1)
    assert training[0] < 1e-3 < 0.02 < test[0]
    assert_close([training[1], test[1]], [0.01, 0.01], 0.3)
    assert net == network()


def test_too_many_units_overfit():
    study = pickle.loads(pickle.dumps(mq.study_units(P, T, [0, 2, 15], epochs=100)))
    assert study.test.shape == (3, 5)
    assert np.all(np.diff(np.median(study.training, axis=1)) < 0)
    assert np.median(study.test, axis=1).argmin() == 1
    assert "hidden units" in repr(study)


def test_a_study_reports_weighted_means():
    weights, test = SHORT["sample_weight"], (P[:5], T[:5] + 1)
    study = mq.study_units(P, T, [0], starts=1, test=test, sample_weight=weights)
    line = mq.Network([2, 1])
    run = mq.train(line, P, T, sample_weight=weights)
    assert_close(study.training, [[run.F[-1] / weights.sum()]], 1e-9)
    assert_close(study.test, [[line.squared_error(*test) / 5]], 1e-6)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


def test_threads_and_executors_change_no_bit(call, processes):
    keywords = SHORT | {"validation": 0.3}
    alone = call(threads=1, **keywords)
    for where in {"threads": 3}, {"executor": processes}:
        assert np.array_equal(call(**where, **keywords), alone)
    assert not np.array_equal(call(seed=1, **keywords), alone)


def test_runs_go_side_by_side(call):
    meeting, met = threading.Barrier(2, timeout=60), threading.Event()

    def meet(run):
        if not met.is_set():
            meeting.wait()
            met.set()

    call(threads=2, epochs=1, callback=meet)
    assert met.is_set()


def test_a_failure_leaves_the_network_as_it_was():
    net = network()
    with pytest.raises(ZeroDivisionError):
        mq.anneal(net, P, T, callback=lambda run: 1 / (run.epochs - 3) > 9)
    assert net == network()


def test_progress_counts_runs(capsys):
    CALLS["restart"](progress=True, epochs=2)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: mq.restart(network(), P, T, starts=0), ValueError, "starts"),
        (lambda: mq.restart(network(), P, T, starts=10**13), MemoryError, "starts"),
        (lambda: mq.restart(network(), P, T, init="zeros"), ValueError, "init"),
        (lambda: mq.restart(network(), P, T, executor=4), TypeError, "executor"),
        (lambda: mq.restart(network(), P, T, resume=None), TypeError, "resume"),
        (lambda: mq.restart([2, 1], P, T), TypeError, "net must be"),
        (lambda: mq.anneal(network(), P, T, cooling=2), ValueError, "cooling"),
        (lambda: mq.search_layers(P, T, 5), TypeError, "hidden must be a list"),
        (lambda: mq.search_layers(P, T, []), ValueError, "hidden is empty"),
        (lambda: mq.search_layers(P, T, [2], validation=None), ValueError, "held-out"),
        (lambda: mq.search_layers(P, T, [2], f="logsig"), ValueError, "pair"),
        (lambda: mq.study_units(P, T, [2], free=[0]), ValueError, "free"),
        (lambda: mq.study_units(P, T, [2], test=1), ValueError, "test"),
        (lambda: mq.study_units(P, T, [2], test=(P, T * np.nan)), ValueError, "no values"),
        (lambda: mq.study_samples(network(), P, T, [50]), ValueError, "45 rows are left"),
    ],
)
def test_bad_arguments(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
