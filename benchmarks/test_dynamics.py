"""`fit_dynamics` with no arguments but the data: its free runs, its time and its memory.

pytest benchmarks/test_dynamics.py -k wall_time     # half a minute
pytest benchmarks/test_dynamics.py -k accuracy      # five seeds of each benchmark
pytest benchmarks/test_dynamics.py -k length        # up to a million steps
pytest benchmarks/test_dynamics.py -k peer          # ten times our time; needs jax-sysid
"""

import os
import subprocess
import sys
import time
from functools import cache

import numpy as np
import pytest
import sysid_peer
import systems
from timing import seconds

import marquardt as mq

SEEDS = range(5)
# The steam generator's are 1.05 times those of release 0.1.0's `fit_narx`.
TARGETS = {
    "wiener_hammerstein": [0.235],
    "cascaded_tanks": [0.27],
    "coupled_drives": [0.048, 0.05],
    "silverbox": [0.21, 0.24, 0.21],
    "emps": [4.6],
    "steam_generator": [1.05 * error for error in (6.791, 0.315, 0.32, 0.115)],
}
WALL_TIMES = {"wiener_hammerstein": 20, "cascaded_tanks": 3, "coupled_drives": 3}
WITH_INTERVALS = list(TARGETS)[:4]


def benchmark_named(name):
    if not systems.path_of(name).exists():
        pytest.skip(f"{systems.path_of(name)} is missing")
    return systems.load(name)


@cache
def fitted(name, seed):
    """The model, and the processor seconds that it took."""
    records, started = benchmark_named(name).training, time.process_time()
    return mq.fit_dynamics(records=records, seed=seed), time.process_time() - started


@pytest.mark.parametrize("name", TARGETS)
def test_accuracy(name, report):
    data = benchmark_named(name)
    models, times = zip(*(fitted(name, seed) for seed in SEEDS), strict=True)
    errors = np.array([data.errors(model.simulate) for model in models])
    for k, (found, target) in enumerate(zip(errors.T, TARGETS[name], strict=True)):
        case, note = f"{name} {k + 1}", f"{np.median(times):.1f} processor seconds"
        median, limits = np.median(found), {"unit": data.unit, "at_most": target}
        report("Free-run RMSE, median of five seeds", case, median, note=note, **limits)
        report("The worst seed", case, found.max(), unit=data.unit, at_most=1.5 * target)
    covered = []
    for model in models:
        scores = [model.evaluate(u, y, window=data.window) for u, y in data.tests]
        shares = [score.coverage.mean() for score in scores]
        covered.append(100 * np.average(shares, weights=[score.rows for score in scores]))
    limits = {"at_least": 88, "at_most": 99} if name in WITH_INTERVALS else {}
    note = f"{min(covered):.1f}% to {max(covered):.1f}%"
    report("Within the 95% intervals", name, np.median(covered), unit="%", note=note, **limits)


@pytest.mark.parametrize("name", WALL_TIMES)
def test_wall_time(name, report):
    records = benchmark_named(name).training
    taken = seconds(lambda: mq.fit_dynamics(records=records))
    report("Time to fit", name, taken, unit=" s", at_most=WALL_TIMES[name])


@pytest.mark.parametrize("name", TARGETS)
def test_peer(name, report):
    pytest.importorskip("jax_sysid")
    data, (model, taken) = benchmark_named(name), fitted(name, 0)
    best = min(sysid_peer.restarts(data, 10 * taken), key=lambda restart: restart.training_error)
    pairs = zip(data.errors(model.simulate), best.test_errors, strict=True)
    for k, (ours, theirs) in enumerate(pairs):
        note = f"{theirs:.4g} against {ours:.4g}"
        report(
            "jax-sysid's error over ours", f"{name} {k + 1}", theirs / ours, at_least=1, note=note
        )


LONG_FIT = """
import resource, sys, time
import numpy as np
import marquardt as mq

steps, rng = int(sys.argv[1]), np.random.default_rng(0)
u, kernel = rng.normal(size=steps), 0.8 ** np.arange(100)
y = np.convolve(np.tanh(np.convolve(u, 0.5 * kernel)[:steps]), kernel * np.cos(np.arange(100)))
y = y[:steps] + 0.01 * rng.normal(size=steps)
started = time.process_time()
model = mq.fit_dynamics(u, y)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(time.process_time() - started, peak, model.report.training_error[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units")
def test_length(report):
    def measured(steps):
        command = [sys.executable, "-c", LONG_FIT, str(steps)]
        return map(float, subprocess.check_output(command, env=os.environ).split())

    (short, _, _), (long, peak, error) = measured(100_000), measured(1_000_000)
    note = f"{long:.0f} against {short:.0f} processor seconds; RMSE {error:.4f} with noise 0.01"
    report("A million steps", "time over that of 100,000", long / short, at_most=10, note=note)
    report("A million steps", "peak memory of the process", peak, unit=" MB", at_most=500)
