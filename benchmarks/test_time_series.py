"""`fit_narx` on the Silverbox, a Duffing oscillator: its free run's error and speed."""

import datasets
import numpy as np
import pytest
from timing import seconds

import marquardt as mq

TRAINING, TEST = slice(40_650, 70_650), slice(100, 40_575)


@pytest.fixture(scope="module")
def silverbox():
    """The model of one step, the seconds that it took, and the test record."""
    u, y = (column[:, 0] for column in datasets.load("silverbox"))
    fitted = []
    time = seconds(lambda: fitted.append(mq.fit_narx(u[TRAINING], y[TRAINING], free_run=False)))
    return fitted[0], time, u[TEST], y[TEST]


def numpy_simulator(narx):
    """The same free run in careful NumPy: members of one shape share each product."""
    model, lag = narx.model, narx.largest_lag
    center, gain = model.inputs.center, 1 / model.inputs.scale
    y_center, y_scale = model.outputs.center[0], model.outputs.scale[0]
    groups = []
    for sizes in dict.fromkeys(net.sizes for net in model.networks):
        chosen = [k for k, net in enumerate(model.networks) if net.sizes == sizes]
        nets = [model.networks[k] for k in chosen]
        layers = [
            (np.stack([net.W[m] for net in nets]), np.stack([net.b[m][:, None] for net in nets]))
            for m in range(1, len(sizes))
        ]
        groups.append((layers[:-1], *layers[-1], model.shares[chosen]))

    def simulate(u, y0):
        # With the default lags, the regressors are the last rows of [u, y] less y(t) itself.
        record = np.column_stack([u, np.r_[y0, np.zeros(len(u) - lag)]]).ravel()
        for t in range(lag, len(u)):
            z, total = ((record[2 * (t - lag) : 2 * t + 1] - center) * gain)[:, None], 0.0
            for hidden, W_last, b_last, shares in groups:
                a = z
                for W, b in hidden:
                    a = np.tanh(W @ a + b)
                total += shares @ (W_last @ a + b_last)[:, 0, 0]
            record[2 * t + 1] = total * y_scale + y_center
        return record[1::2]

    return simulate


def test_free_run_error(silverbox, report):
    model, time, u, y = silverbox
    error = (model.simulate(u, y[: model.largest_lag]) - y)[model.largest_lag :]
    millivolts = 1e3 * np.sqrt(np.mean(error**2))
    note = f"fitted in {time:.1f} s"
    report("fit_narx", "silverbox, free-run RMSE", millivolts, unit=" mV", at_most=0.28, note=note)


def test_simulate(silverbox, race, report):
    model, _, u, y = silverbox
    y0, loop = y[: model.largest_lag], numpy_simulator(model)
    np.testing.assert_allclose(model.simulate(u, y0), loop(u, y0), rtol=0, atol=1e-9)
    times = race(lambda: model.simulate(u, y0), lambda: loop(u, y0))
    report("simulate, against a NumPy loop", f"silverbox, {len(u):,} steps", times, at_least=30)
