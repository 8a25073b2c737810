"""LMBP and GeodesicLM: known answers, and problems on which such methods tend to fail."""

import itertools
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from cases import assert_close, make_case, smooth_data
from numpy.testing import assert_allclose

import marquardt as mq
from marquardt import reference

# From NIST's Statistical Reference Datasets: Ratkowsky (1983), and Longley (1967).
RAT42_X = [9, 14, 21, 28, 42, 57, 63, 70, 79]
RAT42_Y = [8.93, 10.8, 18.59, 22.33, 39.35, 56.11, 61.73, 64.62, 67.08]
LONGLEY = np.array(
    [
        [83, 234289, 2356, 1590, 107608, 1947, 60323],
        [88.5, 259426, 2325, 1456, 108632, 1948, 61122],
        [88.2, 258054, 3682, 1616, 109773, 1949, 60171],
        [89.5, 284599, 3351, 1650, 110929, 1950, 61187],
        [96.2, 328975, 2099, 3099, 112075, 1951, 63221],
        [98.1, 346999, 1932, 3594, 113270, 1952, 63639],
        [99, 365385, 1870, 3547, 115094, 1953, 64989],
        [100, 363112, 3578, 3350, 116219, 1954, 63761],
        [101.2, 397469, 2904, 3048, 117388, 1955, 66019],
        [104.6, 419180, 2822, 2857, 118734, 1956, 67857],
        [108.4, 442769, 2936, 2798, 120445, 1957, 68169],
        [110.8, 444546, 4681, 2637, 121950, 1958, 66513],
        [112.6, 482704, 3813, 2552, 123366, 1959, 68655],
        [114.2, 502601, 3931, 2514, 125368, 1960, 69564],
        [115.7, 518173, 4806, 2572, 127852, 1961, 69331],
        [116.9, 554894, 4007, 2827, 130081, 1962, 70551],
    ]
)


@pytest.fixture(params=[mq.LMBP, mq.GeodesicLM])
def method(request):
    return request.param()


@pytest.mark.usefixtures("instruction_set")
def test_the_worked_example_rejects_its_first_step():
    net = mq.Network.from_weights([[[0.1]], [[0.3]]], [[0.2], [0.4]], ["logsig", "purelin"])
    P, T, x0 = [5, 10, 15, 20, 35], [15, 25, 25, 30, 35], net.x.copy()
    rejected = [-0.713304110, -11.228498419, 47.643461854, -13.493210037]
    accepted = [0.125753127, -3.596656411, 24.255609662, 5.157138239]
    assert_allclose(net.lm_step(P, T, mu=0.01), rejected, rtol=0, atol=1e-9)
    assert_allclose(net.lm_step(P, T, mu=0.1), accepted, rtol=0, atol=1e-9)
    trial = net.copy()
    trial.x += rejected
    assert trial.squared_error(P, T) == pytest.approx(7861.393, abs=1e-3)

    run = mq.train(net, P, T, mq.LMBP(mu=0.01, nu=10), epochs=1)
    assert_allclose(run.F, [3431.191935, 346.974568], rtol=0, atol=1e-6)
    assert_allclose(net.x - x0, accepted, rtol=0, atol=1e-9)
    assert run.history["rejected"].tolist() == [0, 1]
    assert_allclose(run.history["mu"], [0.01, 0.01])


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("b1", "b2", "b3"), [(100, 1, 0.1), (75, 2.5, 0.07)])
def test_nist_rat42(method, b1, b2, b3):
    """y = b₁/(1 + exp(b₂ − b₃x)) is a 1-1-1 network with no output bias."""
    net = mq.Network.from_weights([[[b3]], [[b1]]], [[-b2], None], ["logsig", "purelin"])
    run = mq.train(net, RAT42_X, RAT42_Y, method)
    assert_allclose(net.x, [0.067359200066, -2.6180768402, 72.462237576], rtol=1e-7)
    assert run.F[-1] == pytest.approx(8.0565229338, rel=1e-10)
    assert run.stop in ("no_progress", "gradient")


@pytest.mark.usefixtures("instruction_set")
def test_nist_longley(method):
    for seed in range(10):
        run = mq.train(mq.Network([6, 1], seed=seed), LONGLEY[:, :6], LONGLEY[:, 6], method)
        assert run.F[-1] == pytest.approx(836424.055505915, rel=1e-9), seed


@pytest.mark.parametrize(
    ("sizes", "rows"),
    [
        ([2, 10, 1], 67),
        ([8, 20, 1], 1030),
        ([8, 9, 9, 1], 999),
        ([9, 11, 7], 301),
        ([4, 30, 1], 40),
    ],
)
def test_lmbp_follows_the_numpy_baseline(sizes, rows):
    baseline = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "numpy_baseline.py")
    P, T = smooth_data(rows, sizes[0], sizes[-1])
    W, b = baseline["initial_weights"](sizes, 0)
    run = mq.train(mq.Network.from_weights(W, b), P, T, mq.LMBP(), epochs=5)
    assert_allclose(run.F, baseline["lmbp"](W, b, P, T, epochs=5), rtol=1e-6)


@pytest.mark.parametrize("rows", [30, 3000])
def test_F_is_the_true_error_and_only_falls(method, rows):
    net, (P, T) = mq.Network([2, 6, 2], seed=0), smooth_data(rows, outputs=2)
    first = reference.error(net, P, T)
    run = mq.train(net, P, T, method, epochs=60)
    assert_allclose(run.F[[0, -1]], [first, reference.error(net, P, T)], rtol=1e-8)
    assert (np.diff(run.F) < 0).all()
    assert run.F[-1] < 1e-4 * first
    assert {len(values) for values in run.history.values()} == {run.epochs + 1}


class TestStopping:
    def train(self, method, **keywords):
        return mq.train(mq.Network([2, 5, 1], seed=0), *smooth_data(60), method, **keywords)

    @pytest.mark.parametrize("epochs", [0, 1, 7])
    def test_epochs(self, method, epochs):
        run = self.train(method, epochs=epochs)
        assert (run.stop, run.epochs, len(run.F)) == ("epochs", epochs, epochs + 1)

    @pytest.mark.parametrize("weight", [1, 5])
    def test_the_goal_is_a_weighted_mean(self, method, weight):
        run = self.train(method, mse_goal=1e-4, sample_weight=np.full(60, weight))
        assert run.stop == "goal"
        assert run.F[-1] <= 1e-4 * 60 * weight < run.F[-2]

    def test_time(self, method):
        run = self.train(method, time_limit=0)
        assert (run.stop, run.epochs) == ("time", 0)

    def test_callback(self, method):
        seen = []
        run = self.train(method, callback=lambda run: seen.append(run.F[-1]) or run.epochs == 3)
        assert run.stop == "callback"
        assert seen == run.F[1:].tolist()
        assert len(seen) == 3


class TestNoStepLowersF:
    def check(self, net, P, T, method):
        run = mq.train(net, P, T, method, epochs=10**9)
        assert run.stop in ("gradient", "no_progress")
        assert run.epochs < 100
        assert np.isfinite(net.x).all()
        assert 0 < run.history["mu"].min() <= run.history["mu"].max() < np.inf
        return run

    def test_an_exact_fit(self, method):
        net, (P, _) = mq.Network([2, 3, 1], seed=0), smooth_data()
        assert self.check(net, P, net(P), method).epochs == 0

    def test_all_weights_zero(self, method):
        net, (P, T) = mq.Network([2, 3, 1]), smooth_data()
        net.x[:] = 0
        assert self.check(net, P, T, method).F[-1] == pytest.approx(len(T) * T.var())

    def test_every_unit_saturated(self, method):
        net = mq.Network([2, 3, 1], f="tansig", seed=0)
        net.b = [np.full(3, 1e3), [1e3]]
        assert self.check(net, *smooth_data(), method).stop == "gradient"


@pytest.mark.parametrize("kind", [mq.LMBP, mq.GeodesicLM])
def test_a_matrix_that_cannot_be_factored_is_a_rejected_step(kind):
    P = np.tile(np.arange(1.0, 21)[:, None], 9) * 1e3
    net, T = mq.Network([9, 1], seed=0), 3 * P[:, 0] + 1
    with pytest.raises(ValueError, match="not positive definite at mu=1e-18"):
        net.lm_step(P, T, mu=1e-18)
    run = mq.train(net, P, T, kind(mu=1e-18))
    assert run.history["rejected"][1] > 0
    assert_close(net(P)[:, 0], T, 1e-10)


def test_dead_units_stay_as_they_are(method):
    net = mq.Network([2, 8, 1], ["poslin", "purelin"], seed=0)
    net.b[1][:3] = -100
    dead = net.W[1][:3].copy()
    run = mq.train(net, *smooth_data(), method, epochs=50)
    assert run.F[-1] < 0.01 * run.F[0]
    assert np.array_equal(net.W[1][:3], dead)


@pytest.mark.parametrize(
    ("sizes", "rows", "bias"),
    [([3, 40, 2], 7, True), ([3, 4, 2], 1, True), ([1, 1], 1, False), ([2, 50_000, 1], 2, True)],
    ids=["more weights than errors", "one row", "one weight", "n² beyond 32 bits"],
)
def test_few_errors_are_fitted_exactly(method, sizes, rows, bias):
    net, P, T, _ = make_case(sizes, rows, bias=bias)
    assert mq.train(net, P, T, method, mse_goal=1e-20).stop == "goal"
    assert_close(reference.predict(net, P), T, 1e-8)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_stopping_does_not_depend_on_the_units_of_the_targets(method, scale):
    _, P, T, _ = make_case([3, 1], 40)
    net = mq.Network([3, 1], bias=False, seed=0)
    mq.train(net, P, scale * T, method)
    assert_close(net.x, scale * np.linalg.lstsq(P, T[:, 0], rcond=None)[0], 1e-6)


@pytest.mark.parametrize("rows", [5, 60, 5000])
def test_ten_runs_of_one_epoch_are_one_run_of_ten(method, rows):
    net, (P, T) = mq.Network([2, 7, 1], seed=0), smooth_data(rows)
    stepped = net.copy()
    whole = mq.train(net, P, T, method, epochs=10)
    run = mq.train(stepped, P, T, method, epochs=1)
    for _ in range(whole.epochs - 1):
        stepped, run = pickle.loads(pickle.dumps((stepped, run)))
        run = mq.train(stepped, P, T, resume=run)
    assert np.array_equal(stepped.x, net.x)
    np.testing.assert_equal(run.history, whole.history)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_callback_that_raises_leaves_the_last_accepted_weights(method, error):
    net, (P, T), calls = mq.Network([2, 5, 1], seed=0), smooth_data(), itertools.count(1)
    expected = mq.train(net.copy(), P, T, method, epochs=3).x

    def callback(run):
        if next(calls) == 3:
            raise error("from the callback")

    with pytest.raises(error, match="from the callback"):
        mq.train(net, P, T, method, callback=callback)
    assert np.array_equal(net.x, expected)
    assert mq.train(net, P, T, method, epochs=1).epochs == 1
