"""Each method against its plain version, and on the problems that trouble it."""

import dataclasses
import itertools

import numpy as np
import pytest
from cases import assert_close, make_case, smooth_data

import marquardt as mq
from marquardt import _core, reference

EPOCHS = 14
STEP_FOR_STEP = [
    mq.SDBP(0.01),
    mq.SDBP(0.05, batch_size=1),
    mq.SDBP(0.02, batch_size=4, shuffle=True),
    mq.MOBP(0.01, 0.9),
    mq.MOBP(0.05, 0.5, batch_size=1, shuffle=True),
    mq.MOBP(0.02, batch_size=3),
    mq.VLBP(0.2, eta=1.5),
    *(mq.CGBP(beta) for beta in mq.CGBP.choices),
    mq.LMBP(),
    mq.LMBP(1e-4, 3),
    mq.SCG(),
    mq.RProp(),
    mq.RProp(0.3, 1.5, 0.2, 0.01, 0.5),
    mq.LBFGS(memory=3),
]
FIRST_ORDER = [
    mq.SDBP(),
    mq.SDBP(batch_size=1),
    mq.SDBP(batch_size=1, shuffle=True),
    mq.SDBP(batch_size=8),
    mq.MOBP(),
    mq.MOBP(batch_size=1),
    mq.MOBP(batch_size=8, shuffle=True),
]
OTHERS = [mq.CGBP(), mq.SCG(), mq.RProp(), mq.LBFGS(), mq.LMBP(), mq.GeodesicLM()]


def plain_path(method, problem, epochs):
    settings = dataclasses.asdict(method)
    if settings.pop("shuffle", False):
        shuffles = (_core.Random(0, _core.Use.shuffle, epoch) for epoch in range(epochs))
        settings["orders"] = [shuffle.permutation(len(problem.P)) for shuffle in shuffles]
    steps = getattr(reference, type(method).__name__.lower())(problem, problem.net.x, **settings)
    return np.array([problem.net.x, *itertools.islice(steps, epochs)])


@pytest.mark.parametrize("method", STEP_FOR_STEP, ids=repr)
@pytest.mark.parametrize(
    ("sizes", "f", "loss", "penalty"),
    [
        ([1, 2, 1], None, "squared", 0.0),  # 7 weights, so directions are reset twice
        ([3, 3, 2, 2], ["tansig", "logsig", "softmax"], "cross_entropy", 0.05),
    ],
)
def test_step_for_step(method, sizes, f, loss, penalty):
    net, P, T, _ = make_case(sizes, 10, f, loss=loss, seed=3)
    problem = reference.Problem(net, P, T, penalty, loss)
    expected = plain_path(method, problem, EPOCHS)
    run = mq.train(net, P, T, method, epochs=EPOCHS, loss=loss, penalty=penalty, record_path=True)
    # Conjugate directions amplify rounding from epoch to epoch, and SCG differences its gradients.
    assert_close(run.path[:5], expected[:5], 1e-8 if isinstance(method, mq.SCG) else 1e-11)
    assert_close(run.path, expected, 1e-6 if isinstance(method, mq.SCG | mq.CGBP) else 1e-8)
    assert_close(run.history["objective"], [problem.F(x) for x in run.path])


def test_scg_agrees_through_rejected_steps():
    net, P, T, _ = make_case([1, 2, 1], 10)
    net.x *= 4
    expected = plain_path(mq.SCG(), reference.Problem(net, P, T), 12)
    run = mq.train(net, P, T, mq.SCG(), epochs=12, record_path=True)
    assert run.history["rejected"].any()
    assert_close(run.path, expected, 1e-5)


def test_vlbp_follows_each_of_its_three_rules():
    net, (P, T), method = mq.Network([2, 3, 1], seed=0), smooth_data(), mq.VLBP(0.001, eta=1.2)
    expected = plain_path(method, reference.Problem(net, P, T), 100)
    run = mq.train(net, P, T, method, epochs=100, record_path=True)
    assert_close(run.path, expected, 1e-8)
    alpha, gamma, rejected = (run.history[name] for name in ("alpha", "gamma", "rejected"))
    rules = np.select([rejected[1:] == 1, np.diff(run.F) < 0], [1, 2], 3)
    assert set(rules) == {1, 2, 3}
    assert_close(alpha[1:] / alpha[:-1], np.choose(rules - 1, [0.7, 1.2, 1]))
    assert np.array_equal(gamma[1:], np.choose(rules - 1, [0, 0.8, gamma[:-1]]))


@pytest.mark.parametrize("beta", mq.CGBP.choices)
def test_cgbp_goes_on_once_its_steps_are_shorter_than_tol(beta):
    net, P = mq.Network([1, 1], "logsig"), np.linspace(-2, 2, 9)
    net.x = 2, -1
    T, method = net(P), mq.CGBP(beta, tol=0.1)
    net.x += 1e-3
    expected = plain_path(method, reference.Problem(net, P, T), 3)
    run = mq.train(net, P, T, method, epochs=12, record_path=True)
    assert_close(run.path[:4], expected, 1e-9)
    assert run.F[-1] < 1e-20


def awkward_data(kind):
    rng = np.random.default_rng(0)
    P = {
        "heavy tails": rng.standard_t(1.5, (300, 3)),
        "sorted": np.sort(rng.normal(size=(300, 1)), axis=0),
        "many rows": rng.normal(size=(3000, 2)),
        "many columns": rng.normal(size=(20, 150)),
    }[kind]
    T = P[:, :1] + np.abs(P[:, -1:])
    return [mq.Scaler.fit(table).transform(table) for table in (P, T)]


@pytest.mark.parametrize("method", FIRST_ORDER, ids=repr)
@pytest.mark.parametrize("kind", ["heavy tails", "sorted", "many rows", "many columns"])
def test_the_derived_rate_reaches_the_least_squares_error(method, kind):
    P, T = awkward_data(kind)
    A = np.column_stack([P, np.ones(len(P))])
    least = np.mean((T - A @ np.linalg.lstsq(A, T, rcond=None)[0]) ** 2)
    run = mq.train(mq.Network([P.shape[1], 1], seed=0), P, T, method, mse_goal=least + 1e-4)
    assert run.stop == "goal"


@pytest.mark.parametrize("method", FIRST_ORDER, ids=repr)
def test_the_derived_rate_never_lets_the_error_rise(method):
    P, T = awkward_data("heavy tails")
    run = mq.train(mq.Network([3, 8, 1], seed=0), P, T, method, epochs=200)
    assert np.all(np.diff(run.F) <= 0)
    assert run.F[-1] < 0.1 * len(T)


@pytest.mark.parametrize("method", FIRST_ORDER + OTHERS, ids=repr)
def test_a_bound_leads_to_the_constrained_minimum(method):
    from scipy.optimize import lsq_linear

    for seed in range(5):
        rng = np.random.default_rng(seed)
        P = rng.normal(size=(40, 6)) @ (np.eye(6) + 0.4 * rng.normal(size=(6, 6)))
        T = P @ rng.normal(size=6) + 0.3 * rng.normal(size=40)
        least = 2 * lsq_linear(np.column_stack([P, np.ones(40)]), T, (-0.7, 0.7), "bvls").cost
        run = mq.train(mq.Network([6, 1], seed=seed), P, T, method, bound=0.7)
        assert run.F[-1] == pytest.approx(least, rel=5e-3)


@pytest.mark.parametrize("method", [*FIRST_ORDER, mq.VLBP(), *OTHERS], ids=repr)
@pytest.mark.parametrize("f", ["purelin", "logsig"], ids=["exact", "saturated"])
def test_a_run_that_cannot_move_ends_promptly(method, f):
    net, P = mq.Network([1, 1], f), np.arange(1.0, 10)
    net.x[:] = 1000
    run = mq.train(net, P, 1000 * P + 1000, method)
    assert run.epochs <= 2
    assert run.stop in ("gradient", "no_progress")


@pytest.mark.parametrize("method", [mq.MOBP(1.5, 0.5), mq.VLBP(1.25, 0.5, eta=2)])
def test_a_turning_point_of_momentum_is_not_the_end(method):
    net = mq.Network.from_weights([[[1.0]]])
    run = mq.train(net, [1.0], [0.0], method, epochs=200, record_path=True)
    assert run.path[0] != run.path[1] == run.path[2]
    assert run.F[-1] < run.F[2] / 1000


@pytest.mark.parametrize(
    "method", [mq.SDBP(10), mq.SDBP(1e300), mq.SDBP(50, batch_size=1), mq.MOBP(100)], ids=repr
)
def test_too_large_a_rate_diverges_and_says_so(method):
    net = mq.Network([2, 3, 1], seed=0)
    with pytest.warns(RuntimeWarning, match="α") as caught:
        run = mq.train(net, *smooth_data(), method, mse_goal=1e-3)
    assert caught[0].filename == __file__
    assert run.stop == "diverged"
    assert np.isfinite([*net.x, *run.F]).all()
    assert np.array_equal(net.x, run.x)


def test_vlbp_recovers_from_a_rate_that_overflows():
    run = mq.train(mq.Network([2, 3, 1], seed=0), *smooth_data(), mq.VLBP(1e200, rho=0.1))
    assert run.F[-1] < 0.01 * run.F[0]


def test_a_subclass_follows_the_rule_of_its_base():
    @dataclasses.dataclass(frozen=True)
    class Cautious(mq.LMBP):
        mu: float = 100.0

    class Invented(mq.Method):
        pass

    def errors(method):
        return mq.train(mq.Network([2, 3, 1], seed=0), *smooth_data(), method, epochs=3).F.tolist()

    assert errors(Cautious()) == errors(mq.LMBP(mu=100))
    with pytest.raises(TypeError, match="method must be"):
        errors(Invented())


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        (mq.SDBP, "alpha", 0),
        (mq.SDBP, "alpha", np.nan),
        (mq.SDBP, "batch_size", 0),
        (mq.MOBP, "gamma", 1),
        (mq.MOBP, "gamma", -0.1),
        (mq.VLBP, "eta", 1),
        (mq.VLBP, "rho", 1),
        (mq.VLBP, "zeta", -1),
        (mq.CGBP, "beta", "newton"),
        (mq.CGBP, "epsilon", 0),
        (mq.CGBP, "tol", 0),
        (mq.LMBP, "mu", 0),
        (mq.LMBP, "nu", 1),
        (mq.GeodesicLM, "mu", np.inf),
        (mq.LBFGS, "memory", 0),
        (mq.SCG, "sigma", 0),
        (mq.SCG, "damping", -1),
        (mq.RProp, "delta", 100),
        (mq.RProp, "increase", 1),
        (mq.RProp, "decrease", 1),
    ],
)
def test_settings_out_of_range(kind, field, value):
    with pytest.raises(ValueError, match=field):
        kind(**{field: value})
    with pytest.raises(TypeError, match=field):
        kind(**{field: [1]})
