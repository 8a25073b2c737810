"""The public line search, and the error over a grid."""

import math

import numpy as np
import pytest
from cases import assert_close, make_case

import marquardt as mq
from marquardt import reference

TAU = (math.sqrt(5) - 1) / 2


@pytest.mark.parametrize(
    ("F", "minimum"),
    [
        (lambda d: (d - 0.01) ** 2, 0.01),
        (lambda d: abs(d - 1234.5), 1234.5),
        (math.cos, math.pi),
        (lambda d: d, 0),
    ],
)
def test_the_search_follows_the_notes(F, minimum):
    found = mq.line_search(F, epsilon=0.075, tol=1e-5)
    a, b = reference.locate_interval(F, 0.075)
    assert found.location[-1].tolist() == [a, b]
    assert found.location[:, 1].tolist() == [0.075 * 2**k for k in range(len(found.location))]
    lengths = np.diff([[a, b], *found.reduction])[:, 0]
    assert_close(lengths[1:] / lengths[:-1], [TAU] * len(found.reduction), 1e-6)
    assert lengths[-1] < 1e-5 <= lengths[-2]
    assert all(low <= minimum <= high for low, high in found.reduction)
    assert found.distance == pytest.approx(reference.golden_section(F, a, b, 1e-5), rel=1e-12)
    assert F(found.distance) == found.F


def test_the_search_backs_away_from_nan_and_ends_at_any_tolerance():
    found = mq.line_search(lambda d: np.array([(d - 1) ** 2 if d < 1.1 else np.nan]), 50, 1e-300)
    assert found.distance == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((lambda d: -d,), ValueError, "no minimum"),
        ((lambda d: math.nan,), ValueError, r"F\(0\)"),
        ((lambda d: [d, d],), ValueError, "one number"),
        ((lambda d: None,), TypeError, "result of F"),
        ((lambda d: 1 / d,), ZeroDivisionError, "zero"),
        ((abs, 0), ValueError, "epsilon"),
        ((abs, 1, -1), ValueError, "tol"),
        ((3,), TypeError, "function"),
    ],
)
def test_searches_that_cannot_succeed(arguments, error, message):
    with pytest.raises(error, match=message):
        mq.line_search(*arguments)


def test_a_surface_is_the_error_at_each_pair():
    net, P, T, keywords = make_case(
        [2, 3, 2], 9, "logsig", [False, True], loss="cross_entropy", weights="rows", gaps=True
    )
    before = net.copy()
    surface = mq.error_surface(net, P, T, {"w2_2,1": [-1, 0, 2], -1: [3, 4]}, **keywords)
    assert net == before
    assert (surface.free, surface.names) == ((9, 13), ("w2_2,1", "b2_2"))
    for (i, j), F in np.ndenumerate(surface.F):
        net.W[2][1, 0], net.b[2][1] = surface.first[i], surface.second[j]
        assert pytest.approx(reference.error(net, P, T, **keywords), rel=1e-12) == F


@pytest.mark.parametrize(
    ("grid", "error", "message"),
    [
        ([0, 1], TypeError, "dict"),
        ({0: [1]}, ValueError, "two different"),
        ({0: [1], "w1_1,1": [1]}, ValueError, "two different"),
        ({0: [1], 2: [1]}, ValueError, "below 2"),
        ({0: [1], "b2_1": [1]}, ValueError, "no parameter 'b2_1'"),
        ({0: [], 1: [1]}, ValueError, "two vectors"),
        ({0: [np.nan], 1: [1]}, ValueError, "NaN"),
        ({0: np.ones(10**6), 1: np.ones(10**6)}, MemoryError, "coarser"),
    ],
)
def test_bad_grids(grid, error, message):
    with pytest.raises(error, match=message):
        mq.error_surface(mq.Network([1, 1]), [1], [1], grid)
