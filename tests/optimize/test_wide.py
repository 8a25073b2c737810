"""The N×N form, for more weights than errors, against the n×n form."""

import numpy as np
import pytest
from cases import assert_close, make_case, random_case, smooth_data

import marquardt as mq
from marquardt import reference


def padded(case):
    """The same problem with enough rows of weight 0 that it is solved in the n×n form."""
    net, P, T, keywords = case
    weights = keywords["sample_weight"]
    weights = np.ones(len(P)) if weights is None else weights
    P, T, weights = (
        np.concatenate([rows, np.zeros((len(net.x), *rows.shape[1:]))]) for rows in (P, T, weights)
    )
    return case._replace(P=P, T=T, keywords=keywords | {"sample_weight": weights})


def trained(case, method, **keywords):
    return mq.train(case.net.copy(), case.P, case.T, method, **case.keywords | keywords)


def assert_same_steps(case, method=None, tolerance=1e-8, **keywords):
    assert case.T.size < len(case.net.x)
    method, keywords = method or mq.LMBP(mu=1), {"epochs": 3, "record_path": True} | keywords
    wide, square = (trained(form, method, **keywords) for form in (case, padded(case)))
    assert wide.stop == square.stop, case
    assert_close(wide.path, square.path, tolerance, case)
    assert_close(wide.F, square.F, tolerance, case)
    return wide, square


def wide_cases(count):
    cases = (random_case(seed, rows=[1, 2, 3, 7, 9, 17, 33]) for seed in range(10 * count))
    return [case for case in cases if case.T.size < len(case.net.x) < 500][:count]


@pytest.mark.usefixtures("instruction_set")
def test_lmbp_takes_the_same_steps_in_both_forms():
    for case in wide_cases(40):
        assert_same_steps(case)


@pytest.mark.parametrize(
    "restraint", ["penalty", "free", "bound", "penalty free bound", "penalty layer"]
)
def test_with_restraints(restraint):
    for case in wide_cases(30):
        # Equal weights into softmax make derivatives 0, and rounding then decides what is pinned.
        if "bound" in restraint and case.net.f[-1] == "softmax":
            continue
        n = len(case.net.x)
        keywords = {
            "penalty": {"penalty": 0.3},
            "free": {"free": np.arange(n) % 3 != 1},
            "bound": {"bound": 0.4},
            "layer": {"free": range(-case.net.W[len(case.net.f)].size, 0)},
        }
        chosen = {key: value for name in restraint.split() for key, value in keywords[name].items()}
        assert_same_steps(case, **chosen)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("rows", "outputs"), [(96, 1), (97, 1), (129, 1), (37, 7), (201, 1)])
def test_errors_that_span_several_blocks(rows, outputs):
    case = make_case([12, 16, outputs], rows, weights="errors", gaps=True)
    assert_same_steps(case, penalty=0.1, free=range(1, len(case.net.x)), epochs=2)
    net, P, T, keywords = case
    assert_close(net.lm_step(P, T, 0.1, **keywords), reference.lm_step(net, P, T, 0.1, **keywords))


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("sizes", [[100, 2, 1], [1, 100, 1]], ids=str)
def test_layers_deeper_than_a_tile_and_inputs_that_change(sizes, noise):
    assert_same_steps(make_case(sizes, 130), noise=noise)


def test_geodesic_acceleration_is_the_same_in_both_forms():
    for case in wide_cases(30):
        assert_same_steps(case, mq.GeodesicLM(mu=1, approximate=False), penalty=0.01)


def test_the_evidence_is_the_same_in_both_forms():
    for case in wide_cases(30):
        wide, square = assert_same_steps(case, mq.BayesianLM(mu=1, approximate=False), 1e-6)
        for name in "effective_parameters", "log_evidence", "penalty":
            assert_close(wide.history[name][1:], square.history[name][1:], 1e-6, case)


@pytest.mark.parametrize("method", [mq.LMBP(), mq.GeodesicLM()], ids=repr)
def test_interpolates_with_a_matrix_that_could_never_be_stored(method):
    net, P, T, _ = make_case([300, 400, 1], 30)  # JᵀJ would take 116 GB
    assert mq.train(net, P, T, method, epochs=30).F[-1] < 1e-20


def test_bayesian_lm_generalises_from_fewer_rows_than_weights():
    P, T = smooth_data(540)
    noisy = T[:40] + np.random.default_rng(0).normal(0, 0.05, (40, 1))
    net = mq.Network([2, 30, 1], seed=0)
    run = mq.train(net, P[:40], noisy, mq.BayesianLM(), epochs=300)
    assert run.history["effective_parameters"][-1] < 20
    assert np.sqrt(np.mean((net(P[40:]) - T[40:]) ** 2)) < 0.05


def test_repeated_rows_make_a_singular_matrix_and_train_all_the_same():
    net, P, T, _ = make_case([5, 20, 1], 10)
    run = mq.train(net, np.vstack([P, P]), np.vstack([T + 1, T - 1]), mq.LMBP(), epochs=100)
    assert run.F[-1] == pytest.approx(20)
    assert_close(net(P), T, 1e-5)


def test_threads_change_no_bit():
    case = make_case([40, 60, 2], 300)
    one, three = (trained(case, mq.GeodesicLM(), epochs=2, threads=count) for count in (1, 3))
    assert np.array_equal(one.x, three.x)
