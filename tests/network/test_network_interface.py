"""`Network` as an object: shapes, views, copies and refusals."""

import copy
import pickle

import numpy as np
import pytest

import marquardt as mq


@pytest.fixture
def net():
    return mq.Network([2, 3, 2], bias=[True, False], seed=0)


@pytest.mark.parametrize(
    ("sizes", "given", "returned"),
    [
        ([3, 2], (5, 3), (5, 2)),
        ([3, 1], (5, 3), (5, 1)),
        ([1, 1], (5, 1), (5, 1)),
        ([3, 2], (3,), (2,)),
        ([3, 1], (3,), (1,)),
        ([1, 1], (5,), (5,)),
        ([1, 1], (1,), (1,)),
        ([1, 2], (5,), (5, 2)),
        ([1, 2], (1,), (1, 2)),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.int32])
def test_the_shape_of_the_outputs(sizes, given, returned, dtype):
    assert mq.Network(sizes)(np.ones(given, dtype)).shape == returned


def test_the_seed_fixes_small_initial_weights():
    first, again, other, fresh = (mq.Network([9, 20, 4], seed=seed) for seed in (1, 1, 2, None))
    assert first == again != other
    assert fresh != mq.Network([9, 20, 4])
    assert list(first.f) == ["tansig", "purelin"]
    assert np.abs(first.x).max() <= 0.5
    assert len(set(first.x)) == len(first.x)


@pytest.mark.parametrize(
    "duplicate",
    [
        mq.Network.copy,
        copy.copy,
        copy.deepcopy,
        lambda net: pickle.loads(pickle.dumps(net)),
        lambda net: mq.Network.from_weights(net.W, net.b, net.f),
    ],
)
def test_a_copy_is_equal_and_has_views_of_its_own_x(net, duplicate):
    other = duplicate(net)
    assert other == net
    other.x = np.arange(15)
    assert other.W[1].tolist() == [[0, 1], [2, 3], [4, 5]]
    assert other.b[1].tolist() == [6, 7, 8]
    assert other.W[2].tolist() == [[9, 10, 11], [12, 13, 14]]
    assert other.b[2] is None
    assert other != net


def test_assigning_copies_in(net):
    x, values = net.x, np.ones((3, 2))
    net.W[1], net.b[1] = values, [2, 2, 2]
    values[:] = 0
    assert net.x is x
    assert x[:9].tolist() == [1] * 6 + [2] * 3


@pytest.mark.parametrize("m", [0, 3])
def test_layers_count_from_one(net, m):
    with pytest.raises(IndexError, match="from 1 to 2"):
        net.W[m]


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("x", np.ones(14), r"shape \(15,\), got \(14,\)"),
        ("x", np.full(15, np.nan), "x has NaN"),
        ("W", [np.ones((3, 2)), np.ones((3, 2))], r"W\[2\] must have shape \(2, 3\)"),
        ("W", [np.ones((3, 2))], "2 layers, got 1"),
        ("b", [np.ones(3), np.ones(2)], "layer 2 has no bias"),
    ],
)
def test_a_bad_assignment_changes_nothing(net, name, values, message):
    before = net.copy()
    with pytest.raises(ValueError, match=message):
        setattr(net, name, values)
    assert net == before


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"sizes": 3}, TypeError, "got 3"),
        ({"sizes": {3, 20, 1}}, TypeError, "must be a list"),
        ({"f": {"tansig", "purelin"}}, TypeError, "order of the layers"),
        ({"sizes": [3]}, ValueError, r"at least one layer, got \[3\]"),
        ({"sizes": [3, 0, 1]}, ValueError, "at least 1, got 0"),
        ({"sizes": [3, 2.5, 1]}, TypeError, r"an integer, got 2\.5"),
        ({"f": ["relu", "purelin"]}, ValueError, "'poslin'.*got 'relu'"),
        ({"f": ["tansig"]}, ValueError, "each of 2 layers"),
        ({"f": "softmax"}, ValueError, "softmax must be last, but is on layer 1"),
        ({"bias": "no"}, TypeError, "True or False, got 'no'"),
        ({"seed": -1}, ValueError, "got -1"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        mq.Network(**{"sizes": [3, 2, 1]} | arguments)


def test_weights_that_do_not_fit_together():
    with pytest.raises(ValueError, match=r"W\[2\] must have shape \(units, 3\), got \(1, 2\)"):
        mq.Network.from_weights([np.ones((3, 2)), np.ones((1, 2))])


@pytest.mark.parametrize("f", ["hardlim", "hardlims"])
def test_a_layer_without_a_derivative_is_named(f):
    net, P = mq.Network([1, 2, 2, 1], ["tansig", f, "purelin"]), [0.0, 1.0]
    for call in [net.gradient, net.sensitivities, net.normal_equations, net.lm_step]:
        with pytest.raises(ValueError, match=f"layer 2 is {f},"):
            call(P, P)
    for call in [net.jacobian, net.marquardt_sensitivities, lambda P: mq.train(net, P, P)]:
        with pytest.raises(ValueError, match=f"layer 2 is {f},"):
            call(P)
    assert net.squared_error(P, net(P)) == 0
