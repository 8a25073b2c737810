"""Long data is read where it lies, and what cannot fit is refused before it is allocated."""

import tracemalloc

import numpy as np
import pytest

import marquardt as mq

ROWS, INPUTS = 1_000_000, 3


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """Inputs, targets and weights as columns of one read-only float32 file."""
    path = tmp_path_factory.mktemp("streaming") / "table.npy"
    table = np.random.default_rng(0).random((ROWS, INPUTS + 2), dtype=np.float32)
    table[:, INPUTS] += table[:, 0]
    np.save(path, table)
    table = np.load(path, mmap_mode="r")
    return table[:, :INPUTS], table[:, INPUTS], table[:, -1]


def bytes_per_row(call, *arrays):
    """The peak of NumPy's memory. The benchmarks weigh the whole process."""
    call(*(array[:100] for array in arrays))  # for its imports
    tracemalloc.start()
    try:
        call(*arrays)
        return tracemalloc.get_traced_memory()[1] / ROWS
    finally:
        tracemalloc.stop()


def train(P, T, weights=None, **keywords):
    net = mq.Network([INPUTS, 1], "logsig", seed=0)
    return mq.train(net, P, T, mq.LMBP(), sample_weight=weights, epochs=1, **keywords)


def test_a_copy_would_be_noticed(mapped):
    assert bytes_per_row(lambda P, T: train(P, np.array(T)), *mapped[:2]) > 3.5


def test_train_copies_nothing(mapped):
    assert bytes_per_row(train, *mapped) < 1
    assert bytes_per_row(lambda P, T: train(P, T, validation=(P, T)), *mapped[:2]) < 1
    P, _, probabilities = mapped
    assert bytes_per_row(lambda P, T: train(P, T, loss="cross_entropy"), P, probabilities) < 1


@pytest.mark.parametrize("dtype", ["float16", ">f2", ">f8", ">i2"])
def test_unusual_types_are_not_copied_either(mapped, dtype):
    assert bytes_per_row(train, *(array.astype(dtype) for array in mapped[:2])) < 1


def test_a_validation_fraction_costs_only_the_list_of_rows(mapped):
    assert bytes_per_row(lambda *data: train(*data, validation=0.2), *mapped) < 12


def test_prediction_allocates_only_its_result(mapped):
    net = mq.Network([INPUTS, 2, 1], seed=0)
    for predict in net, mq.Model.from_network(net).predict:
        assert bytes_per_row(predict, mapped[0]) < 8.5


def test_a_map_gives_the_bits_of_a_clean_array(mapped):
    part = [array[:5000] for array in mapped]
    clean = [np.array(array, dtype=np.float64) for array in part]
    assert np.array_equal(train(*part, validation=0.2).x, train(*clean, validation=0.2).x)


@pytest.mark.parametrize("method", [mq.LMBP(), mq.GeodesicLM(), mq.BayesianLM()])
@pytest.mark.parametrize(("rows", "matrix"), [(700, "JJᵀ"), (720, "JᵀJ")])
def test_a_matrix_that_cannot_fit_is_refused_at_once(method, rows, matrix):
    net = mq.Network([10, 700, 700], seed=0)
    before = net.copy()
    P, T = np.ones((rows, 10)), np.ones((rows, 700))
    with pytest.raises(MemoryError, match=f"{matrix}.* needs \\d{{13}} bytes.*LBFGS"):
        mq.train(net, P, T, method)
    assert net == before
