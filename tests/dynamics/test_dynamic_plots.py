import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from plants import held, lag, mixer, mixer_model, noisy

import marquardt as mq


def test_a_simulation_lies_over_its_measurement():
    model, (u, y) = mixer_model(), mixer(100, 3)
    ax = mq.plot.simulation(model, u, y, output="pressure", window=20, ax=Figure().subplots())
    measured, run = ax.lines
    assert_array_equal(measured.get_ydata(), y["pressure"])
    assert_array_equal(run.get_ydata(), model.simulate(u, y[:20])[20:, 2])
    assert (ax.get_ylabel(), len(ax.collections)) == ("pressure", 1)
    with pytest.raises(TypeError, match="DynamicModel or NarxModel"):
        mq.plot.simulation(None, u, y)


def test_correlations_show_the_lag_that_a_model_lacks():
    u = held(2000, 1)
    y = noisy(np.convolve(u, [1, 0, 0, 0.5])[:2000], 0.1)
    model = mq.fit_narx(u, y, input_lags=[0], output_lags=[], hidden=())
    own, crossed = mq.plot.residual_correlation(model, u, y, lags=6, ax=Figure().subplots()).lines
    assert np.abs(own.get_ydata()).max() < 0.1
    assert crossed.get_xdata()[np.abs(crossed.get_ydata()) > 0.1].tolist() == [3]
    assert not mq.plot.simulation(model, u, lag(u), ax=Figure().subplots()).collections
