"""Numbers at the ends of floating point: no hang, and no NaN that passes for convergence."""

import numpy as np
import pytest
from cases import assert_close, smooth_data

import marquardt as mq

SOLVERS = [mq.LMBP(), mq.GeodesicLM(), mq.BayesianLM()]
METHODS = [*SOLVERS, mq.SDBP(), mq.VLBP(), mq.CGBP(), mq.LBFGS(), mq.SCG(), mq.RProp()]


class Undefined(mq.Sums):
    """F = xᵀx, with no derivative along x[0]."""

    count = 2

    def value(self, x):
        return x @ x

    def normal_equations(self, x):
        J = np.diag([np.nan, 1])
        return J * J, np.diag(J) * x


@pytest.mark.parametrize("method", METHODS, ids=type)
def test_an_undefined_derivative_is_no_minimum(method):
    with pytest.warns(RuntimeWarning, match="derivatives are not finite") as caught:
        run = mq.minimize(Undefined(), [1.0, 2.0], method)
    assert caught[0].filename == __file__
    assert run.stop == "diverged"
    assert np.isfinite(run.x).all()


@pytest.mark.parametrize("method", [mq.LMBP(), mq.LBFGS()], ids=type)
def test_it_does_no_harm_on_a_parameter_that_is_not_free(method):
    run = mq.minimize(Undefined(), [1.0, 2.0], method, free=[1])
    assert run.stop != "diverged"
    assert run.x == pytest.approx([1, 0], abs=1e-6)


@pytest.mark.parametrize("method", SOLVERS, ids=type)
@pytest.mark.parametrize("rows", [5, 60], ids=["JJᵀ", "JᵀJ"])
def test_a_matrix_that_overflows_is_no_minimum(method, rows):
    net, (P, T) = mq.Network([2, 4, 1], seed=0), smooth_data(rows)
    net.W[1] *= 1e-160
    with pytest.warns(RuntimeWarning, match="derivatives are not finite"):
        assert mq.train(net, 1e160 * P, T, method).stop == "diverged"


def test_noise_that_tips_a_run_into_overflow():
    for seed in range(10):
        with pytest.warns(RuntimeWarning, match="α"):
            run = mq.train(
                mq.Network([1, 1], seed=0), 0, 1, mq.SDBP(3), noise=1, epochs=9999, seed=seed
            )
        assert run.stop == "diverged"


@pytest.mark.parametrize("method", [mq.LMBP(), mq.GeodesicLM(), mq.LBFGS()], ids=type)
@pytest.mark.parametrize("filler", [1e37, 1.7e308])
@pytest.mark.parametrize("left_out_by", ["gap", "weight"])
def test_a_filler_in_a_row_that_is_left_out(method, filler, left_out_by):
    P, T = smooth_data(outputs=2)
    weights = None if left_out_by == "gap" else np.arange(60) != 7
    T[7] = np.nan if weights is None else 0

    def errors():
        net = mq.Network([2, 4, 2], ["poslin", "purelin"], seed=0)
        return mq.train(net, P, T, method, sample_weight=weights, epochs=5).F

    expected = errors()
    P[7] = filler, -filler
    assert_close(errors(), expected)


def test_a_validation_error_that_overflows_judges_nothing():
    net, (P, T) = mq.Network([2, 4, 1], seed=0), smooth_data()
    with pytest.raises(ValueError, match="validation error is not finite"):
        mq.train(net, P, T, validation=(P, 1e200 * T))
    assert net == mq.Network([2, 4, 1], seed=0)


def test_a_denormal_damping_can_still_rise():
    run = mq.train(mq.Network([2, 4, 1], seed=0), *smooth_data(), mq.LMBP(mu=1e-310), epochs=3)
    assert run.history["rejected"][1] > 0
    assert run.F[-1] < run.F[0]
