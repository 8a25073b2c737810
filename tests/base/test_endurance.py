"""A long-lived process that trains again and again."""

import sys

import pytest

TRAININGS = """
import contextlib, numpy as np, marquardt as mq

def status(name):
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(name))

P = np.random.default_rng(0).normal(size=(3000, 4))
methods = [mq.LMBP(), mq.GeodesicLM(), mq.BayesianLM(), mq.LBFGS(), mq.SCG(), mq.MOBP(), mq.CGBP()]
keywords = [{}, {"validation": 0.2}, {"callback": bool}, {"callback": int}, {"bound": 1}]

def train(count):
    for k in range(count):
        rows = 3000 if k % 101 == 0 else 10 + k % 3 * 15  # 3000 rows start threads
        net = mq.Network([4, 30 if rows == 3000 else 3, 1], seed=k)
        with contextlib.suppress(TypeError):  # int(run) raises it
            mq.train(net, P[:rows], P[:rows, 0].copy(), methods[k % 7], epochs=2, **keywords[k % 5])
        net(P[:2])
    print(status("VmRSS"), status("Threads"))

train(2000)
train(10_000)
"""


@pytest.mark.unsanitized
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ten_thousand_trainings_leave_memory_and_threads_flat(run_python):
    output = run_python(TRAININGS, OPENBLAS_NUM_THREADS="1")
    kilobytes_before, _, kilobytes, threads = map(int, output.split())
    assert kilobytes - kilobytes_before < 1000  # 100 bytes for each training
    assert threads == 1
