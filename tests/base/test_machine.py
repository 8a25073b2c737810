"""Memory, processes, limits on processors, and the floating-point mode."""

import os
import pickle
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from cases import make_case, smooth_data

import marquardt as mq
from marquardt import _core

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own calls")

# Enough work for the core to start its threads.
SETUP = """
import numpy as np, marquardt as mq
P = np.random.default_rng(0).normal(size=(3000, 8))
def train(seed=0, **keywords):
    net = mq.Network([8, 12, 1], seed=seed)
    return mq.train(net, P, np.sin(P[:, 0]), **{"epochs": 5} | keywords).F[-1]
"""


class TestTooLarge:
    """Each needs terabytes, so it is refused on any machine."""

    def test_jacobian(self):
        net, P = mq.Network([10, 10_000, 1]), np.broadcast_to(0.0, (10**7, 10))
        with pytest.raises(MemoryError, match=r"needs 9600080000000 bytes.*normal_equations"):
            net.jacobian(P)

    def test_normal_equations(self):
        net, P = mq.Network([1, 200_000, 1]), [0.0, 1.0]
        with pytest.raises(MemoryError, match=r"needs \d{13,} bytes.*LBFGS"):
            net.normal_equations(P, P)

    @pytest.mark.parametrize("rows", [550_000, 650_000], ids=["JJᵀ", "JᵀJ"])
    @pytest.mark.parametrize("method", [mq.LMBP(), mq.GeodesicLM(), mq.BayesianLM()], ids=type)
    def test_training(self, method, rows):
        net, P = mq.Network([1, 200_000, 1], seed=0), np.zeros(rows)
        with pytest.raises(MemoryError, match=r"needs \d{13,} bytes.*LBFGS"):
            mq.train(net, P, P, method)
        assert net == mq.Network([1, 200_000, 1], seed=0)

    def test_layers(self):
        net, P = mq.Network([1, 100_000, 1]), np.broadcast_to(0.0, 10**7)
        for call in [net.forward, net.marquardt_sensitivities, mq.Network([1, 100_000])]:
            with pytest.raises(MemoryError, match=r"needs \d{13,} bytes"):
                call(P)

    def test_network(self):
        with pytest.raises(MemoryError, match="fewer units"):
            mq.Network([10**6, 10**6])


@linux_only
@pytest.mark.unsanitized
def test_a_limit_on_memory_refuses_only_what_does_not_fit(run_python):
    code = """
        import resource, numpy as np, marquardt as mq
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        net = mq.Network([999, 1])
        print(net.jacobian(np.broadcast_to(1.0, (20_000, 999))).nbytes)
        try:
            net.jacobian(np.broadcast_to(1.0, (300_000, 999)))
        except MemoryError as error:
            print(error)
    """
    accepted, refused = run_python(code, OMP_NUM_THREADS="1").splitlines()
    assert accepted == "160000000"
    assert "needs 2400000000 bytes" in refused


@linux_only
@pytest.mark.unsanitized
def test_what_grows_with_the_layers_or_the_epochs_is_refused_too(run_python):
    code = """
        import resource, numpy as np, marquardt as mq
        P = np.linspace(0, 1, 100)
        wide, long = mq.Network([1, 10**6, 1]), mq.Network([3 * 10**5, 1])
        row = np.ones(3 * 10**5)
        resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
        for call in [
            lambda: wide(P),
            lambda: mq.train(long, row, 1, mq.RProp(), record_path=True),
        ]:
            try:
                call()
            except MemoryError as error:
                print(str(error).split(" needs ")[0])
    """
    printed = run_python(code, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    assert printed.splitlines() == ["A block of rows in every layer", "The path"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="uses glibc's mallopt")
@pytest.mark.unsanitized
def test_no_result_depends_on_what_fresh_memory_holds(run_python):
    code = """
        import ctypes, warnings, numpy as np, marquardt as mq
        warnings.simplefilter("error")
        P = np.random.default_rng(0).normal(size=(70, 3))

        def results():
            for method in mq.GeodesicLM(), mq.BayesianLM(tol=1), mq.LBFGS(), mq.MOBP(batch_size=1):
                for rows in 5, 70:
                    net = mq.Network([3, 5, 2], seed=0)
                    data = P[:rows], np.sin(P[:rows, :2])
                    run = mq.train(net, *data, method, epochs=9)
                    run = mq.train(net, *data, resume=run)
                    yield run.stop, run.F.tolist()

        expected = list(results())
        M_PERTURB, FILL_WITH_NAN = -6, 256
        ctypes.CDLL(None).mallopt(M_PERTURB, FILL_WITH_NAN)
        print(np.isnan(np.empty(999)).all(), list(results()) == expected)
    """
    assert run_python(code) == "True True"


@linux_only
def test_fork_after_training(run_python):
    code = """
import multiprocessing
expected = [train(seed) for seed in range(2)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(train, range(2)) == expected)
"""
    # Python warns of a fork while any other thread lives, so this also shows that none does.
    assert run_python(SETUP + code, OPENBLAS_NUM_THREADS="1") == "True"


def test_joblib_workers():
    net, P, T, _ = make_case([8, 12, 1], 3000)
    runs = joblib.Parallel(2)(joblib.delayed(mq.train)(net, P, T, epochs=k) for k in (2, 3))
    assert np.array_equal(runs[1].x, mq.train(net, P, T, epochs=3).x)


@pytest.mark.parametrize("callback", ["None", "lambda run: False"])
def test_exit_while_a_daemon_thread_trains(run_python, callback):
    code = f"""
import threading, time
keywords = dict(method=mq.SDBP(alpha=1e-6), epochs=10**9, callback={callback})
threading.Thread(target=train, kwargs=keywords, daemon=True).start()
time.sleep(0.1)
class SlowExit:  # so that the thread asks for the GIL while the interpreter shuts down
    def __del__(self, sleep=time.sleep):
        sleep(0.25)
import sys
sys.slow_exit = SlowExit()
print("done")
"""
    assert run_python(SETUP + code) == "done"


@linux_only
def test_the_default_number_of_threads_is_the_smallest_limit(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores, unlimited = os.sched_getaffinity(0), _core.default_threads()
    assert 1 <= unlimited <= len(cores)
    for text, expected in {
        "1": 1,
        "1,4": 1,
        "9999": unlimited,
        "0": unlimited,
        "x": unlimited,
    }.items():
        monkeypatch.setenv("OMP_NUM_THREADS", text)
        assert _core.default_threads() == expected
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert _core.default_threads() == 1
    finally:
        os.sched_setaffinity(0, cores)


@linux_only
@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "50000 100000", "memory.max": "123456789"},
        {
            "cpu/cpu.cfs_quota_us": "50000",
            "cpu/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "123456789",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_the_quotas_of_a_container(files, tmp_path):
    """Made-up files stand in for the control groups, in mounts that only one process sees."""
    marker = "0::" if "cpu.max" in files else ":memory:"
    mount = 'mount --bind "$0" /sys/fs/cgroup && exec "$@"'
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if marker not in Path("/proc/self/cgroup").read_text():
        pytest.skip("this system has the other version")
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode != 0:
        pytest.skip("this system allows no private mounts")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    code = "from marquardt._core import *; print(default_threads(), available_memory())"
    output = subprocess.check_output([*private, sys.executable, "-c", code], text=True)
    assert output.split() == ["1", "123456789.0"]


@linux_only
@pytest.mark.parametrize("threads", [1, 2, 500])
def test_no_more_threads_start_than_asked_or_than_there_are_cores(threads):
    def count():
        return len(os.listdir("/proc/self/task"))

    net, P, T, _ = make_case([8, 12, 1], 5000)
    before, seen = count(), []
    mq.train(
        net, P, T, mq.LMBP(), epochs=3, threads=threads, callback=lambda _: seen.append(count())
    )
    assert max(seen) - before <= min(threads, len(os.sched_getaffinity(0))) - 1


class TestDenormals:
    @staticmethod
    def are_kept():
        return np.float64(1e-308) / 1000 * 1000 > 0

    @pytest.mark.usefixtures("instruction_set")
    def test_the_core_flushes_them_in_every_thread(self):
        """That is what keeps them from being slow."""
        net = mq.Network.from_weights([np.full((30, 30), 1e-160)])
        assert not net(np.full((30_000, 30), 1e-155)).any()
        assert self.are_kept()

    def test_python_keeps_its_own_mode(self):
        seen = []

        def callback(run):
            seen.append(self.are_kept())
            return 1 // (2 - run.epochs) > 1

        with pytest.raises(ZeroDivisionError):
            mq.train(mq.Network([2, 3, 1], seed=0), *smooth_data(), callback=callback)
        assert [*seen, self.are_kept()] == [True] * 3


def test_the_environment_chooses_the_instruction_set(run_python):
    code = """
        try:
            from marquardt import _core
            print(_core.instruction_set())
        except ImportError as error:
            print(error)
    """
    assert run_python(code, MARQUARDT_ISA="") == _core.instruction_sets()[-1]
    assert run_python(code, MARQUARDT_ISA="baseline") == "baseline"
    assert "'mmx', but this machine runs: baseline" in run_python(code, MARQUARDT_ISA="mmx")


def test_import_loads_no_optional_library(run_python):
    loaded = run_python("import sys, marquardt; print(*sys.modules)").split()
    heavy = {"scipy", "sklearn", "matplotlib", "dask", "onnx", "pandas", "narwhals", "tqdm"}
    assert "numpy" in loaded
    assert not heavy.intersection(loaded)


def test_results_and_settings_can_be_pickled():
    net, (P, T) = mq.Network([2, 3, 1], seed=0), smooth_data()
    run = mq.train(net, P, T, epochs=2, callback=lambda run: False)
    methods = [kind() for kind in mq.Method.__subclasses__()]
    for item in [run, run.stop, net.forward(P), net.sensitivities(P, T), net.f, *methods]:
        assert repr(pickle.loads(pickle.dumps(item))) == repr(item)
