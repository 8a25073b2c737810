"""Data as users have it, and data that cannot be used."""

import datetime

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import assert_close, make_case

import marquardt as mq


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    result = np.zeros(array.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(array.shape)
    result[:] = array
    return result


FORMS = {
    "list": np.ndarray.tolist,
    "list of rows": list,
    "fortran": np.asfortranarray,
    "strided": lambda array: np.kron(array, np.ones((2, 3)))[::2, ::3],
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "read-only": read_only,
    "unaligned": unaligned,
    "masked": np.ma.masked_array,
    "pandas": pd.DataFrame,
    "nullable": lambda array: pd.DataFrame(array).convert_dtypes(),
    "polars": lambda array: pl.DataFrame(array, orient="row"),
} | {
    code: lambda array, code=code: array.astype(code)
    for code in [*"?bBhHiIqQefgO", ">f8", ">f4", ">f2", ">i4", ">u8"]
}


def everything(P, T, w=None):
    net = mq.Network([3, 4, 2], seed=0)
    results = [net(P), net.jacobian(P), net.gradient(P, T, sample_weight=w)]
    return [*results, mq.train(net, P, T, epochs=3, sample_weight=w).x]


@pytest.mark.parametrize("dtype", ["<f2", ">f2"])
def test_every_half_precision_number_is_read_exactly(dtype):
    P = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):  # signalling NaNs
        expected = P.astype(float)
    np.testing.assert_array_equal(mq.Network.from_weights([[[1.0]]])(P), expected)


def binary_data(rows=37):
    return [(np.random.default_rng(k).random((rows, k)) < 0.6) * 1.0 for k in (3, 2, 1)]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rows", [37, 1001])
def test_every_form_gives_the_same_bits_and_is_left_alone(form, rows):
    clean = binary_data(rows)
    given = [FORMS[form](array.copy()) for array in clean]
    np.testing.assert_equal(everything(*given), everything(*clean))
    np.testing.assert_equal([np.array(array, dtype=float) for array in given], clean)


@pytest.mark.parametrize("code", "bBhHiIqQ")
def test_integers_keep_their_sign_and_range(code):
    P = np.array([np.iinfo(code).min, np.iinfo(code).max], code)
    assert np.array_equal(mq.Network.from_weights([[[1.0]]])(P), P.astype(float))


def test_memory_mapped_and_broadcast_arrays(tmp_path):
    P, T, _ = binary_data()
    np.save(tmp_path / "P.npy", P)
    given = np.load(tmp_path / "P.npy", mmap_mode="r"), T, np.broadcast_to(2.0, len(P))
    np.testing.assert_equal(everything(*given), everything(P, T, np.full(len(P), 2.0)))


def masked(array):
    return np.ma.masked_array(np.nan_to_num(array, nan=7), np.isnan(array))


class Variable:
    """As in a NetCDF file: it reads as a masked array."""

    def __init__(self, array):
        self.values = masked(array)

    def __array__(self, dtype=None, copy=None):
        return self.values


GAPS = {
    "masked": masked,
    "masked in a file": Variable,
    "masked in Dask": lambda array: da.from_array(masked(array), asarray=False),
    "None": lambda array: np.where(np.isnan(array), None, array).tolist(),
    "pandas integers": lambda array: pd.DataFrame(array).astype("Int64"),
    "pandas floats": lambda array: pd.DataFrame(array).astype("Float64"),
    "pandas booleans": lambda array: pd.DataFrame(array).astype("boolean"),
    "polars": lambda array: pl.DataFrame(array, orient="row").fill_nan(None).cast(pl.Int32),
}


@pytest.mark.parametrize("form", GAPS)
def test_a_masked_or_null_entry_is_nan(form):
    P, T, _ = binary_data()
    T[5, 1] = np.nan
    np.testing.assert_equal(everything(P, GAPS[form](T)), everything(P, T))
    P[2, 1] = np.nan
    net = mq.Network([3, 4, 2], seed=0)
    np.testing.assert_equal(net(GAPS[form](P)), net(P))
    with pytest.raises(ValueError, match="NaN in row 2, column 1"):
        mq.train(net, GAPS[form](P), T)


@pytest.mark.parametrize("loss", ["squared", "cross_entropy"])
def test_weights_are_counts_and_gaps_are_left_out(loss):
    net, P, T, _ = make_case([3, 4, 2], 30, ["tansig", "logsig"], loss=loss)
    counts = np.arange(30) % 3

    def sums(P, T, w=None):
        keywords = {"sample_weight": w, "loss": loss}
        run = mq.train(net.copy(), P, T, mq.LMBP(), epochs=3, **keywords)
        return run.F, net.gradient(P, T, **keywords), net.normal_equations(P, T, **keywords)[0]

    expected = sums(P.repeat(counts, axis=0), T.repeat(counts, axis=0))
    with_gaps = sums(P, np.where(counts[:, None] == 0, np.nan, T), np.maximum(counts, 1))
    for actual in [sums(P, T, counts), sums(P, T, np.c_[counts, counts]), with_gaps]:
        for one, other in zip(actual, expected, strict=True):
            assert_close(one, other, 1e-9)


def with_entry(array, row, column, value):
    array = array.copy()
    array[row:, column:] = value
    return array


P, T, _ = binary_data(5000)
TEXT = pd.DataFrame(P, columns=["a", "b", "c"]).astype({"b": str})
DATES = pl.DataFrame({"a": P[:, 0], "b": P[:, 1], "day": [datetime.date(2020, 1, 1)] * len(P)})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"P": with_entry(P, 4321, 1, np.nan)}, ValueError, "NaN in row 4321, column 1"),
        ({"P": with_entry(P, 7, 2, -np.inf)}, ValueError, "infinity in row 7, column 2"),
        ({"T": with_entry(T, 9, 1, np.inf)}, ValueError, "infinity in row 9, column 1"),
        ({"T": with_entry(T, 0, 1, np.nan)}, ValueError, "column 1 of T has no values"),
        ({"T": T * 1e200}, ValueError, "not finite at the starting weights"),
        ({"P": P + 0j}, TypeError, "got complex numbers"),
        ({"P": P.astype(str)}, TypeError, "got text"),
        ({"P": P.astype(str).astype(object)}, TypeError, "got text"),
        ({"P": P.astype(int).astype("datetime64[D]")}, TypeError, "got dates"),
        ({"P": TEXT}, TypeError, "column 'b' is String"),
        ({"P": DATES}, TypeError, "column 'day' is Date"),
        ({"T": None}, TypeError, "T must hold real numbers, got None"),
        ({"P": [[1, 2, 3], [4, 5]]}, ValueError, "rows differ in length"),
        ({"P": P[:0], "T": T[:0]}, ValueError, r"no rows: shape \(0, 3\)"),
        ({"T": T[1:]}, ValueError, r"5000 rows, but T has shape \(4999, 2\)"),
        ({"P": P[:, :2]}, ValueError, r"3 column\(s\), got shape \(5000, 2\)"),
        ({"T": T[:, 0]}, ValueError, r"2 column\(s\), got shape \(5000,\)"),
        ({"P": P[None]}, ValueError, r"got shape \(1, 5000, 3\)"),
        ({"P": P.T, "T": T.T}, ValueError, r"transpose: P\.T"),
        ({"T": T.T}, ValueError, r"transpose: T\.T"),
        ({"sample_weight": [1, 2]}, ValueError, r"sample_weight must have shape .* got \(2,\)"),
        ({"sample_weight": -P[:, 0]}, ValueError, "must not be negative, got -1"),
        ({"sample_weight": 0 * T}, ValueError, "zero for every row"),
        ({"sample_weight": np.nan * T}, ValueError, "sample_weight has NaN in row 0"),
        ({"net": [3, 4, 2]}, TypeError, r"a Network, got \[3, 4, 2\]"),
        ({"method": mq.LMBP}, TypeError, r"an instance such as LMBP\(\)"),
        ({"method": "trainlm"}, TypeError, "got 'trainlm'"),
        ({"epochs": -1}, ValueError, "epochs must be at least 0, got -1"),
        ({"epochs": 2.5}, TypeError, r"epochs must be an integer, got 2\.5"),
        ({"threads": 0}, ValueError, "threads must be at least 1, got 0"),
        ({"mse_goal": np.nan}, ValueError, "mse_goal must be .* got nan"),
        ({"mse_goal": 10**400}, ValueError, "mse_goal must be finite"),
        ({"time_limit": "1s"}, TypeError, "time_limit must be a number, got '1s'"),
        ({"callback": 3}, TypeError, "callback must be a function of the run, got 3"),
        ({"resume": True}, TypeError, "resume must be a Run, got True"),
        ({"epoch": 3}, TypeError, "unknown keyword 'epoch'"),
    ],
)
def test_bad_input_says_what_was_received_and_changes_nothing(arguments, error, message):
    net = mq.Network([3, 4, 2], seed=0)
    with pytest.raises(error, match=message):
        mq.train(**{"net": net, "P": P, "T": T} | arguments)
    assert net == mq.Network([3, 4, 2], seed=0)
