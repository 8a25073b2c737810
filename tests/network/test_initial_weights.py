"""Glorot's initial weights, and Nguyen and Widrow's."""

import numpy as np
import pytest
from cases import assert_close

import marquardt as mq


def test_glorot_weights_fill_their_range():
    net = mq.Network([30, 70, 20], seed=0)
    for W, reach in zip(net.W, np.sqrt([6 / 100, 6 / 90]), strict=True):
        assert 0.99 * reach < np.abs(W).max() <= reach
        assert W.std() == pytest.approx(reach / np.sqrt(3), rel=0.05)


@pytest.mark.parametrize(
    ("f", "center", "half_width"),
    [("tansig", 0, 1), ("logsig", 0, 2), ("satlins", 0, 1), ("satlin", 0.5, 0.5)],
)
def test_nguyen_widrow_rows_have_the_published_length(f, center, half_width):
    net = mq.Network([2, 100, 9, 1], f, seed=0, init="nguyen_widrow")
    for m, length in (1, 7.0), (2, 0.7 * 9**0.01):
        assert_close(np.linalg.norm(net.W[m], axis=1), [length * half_width] * net.sizes[m])
        assert np.abs(net.b[m] - center).max() <= length * half_width
    assert np.ptp(net.b[1]) > 13 * half_width
    assert np.array_equal(net.W[3], mq.Network([2, 100, 9, 1], f, seed=0).W[3])


def test_nguyen_widrow_leaves_unbounded_layers_and_missing_biases_alone():
    shape = [2, 5, 1], ["poslin", "purelin"]
    assert mq.Network(*shape, seed=1, init="nguyen_widrow") == mq.Network(*shape, seed=1)
    assert mq.Network([2, 5, 1], bias=False, init="nguyen_widrow").b == [None, None]


def test_nguyen_widrow_speeds_up_a_wavy_fit():
    P = np.linspace(-1, 1, 100)
    errors = [
        mq.train(mq.Network([1, 20, 1], seed=0, init=init), P, np.sin(9 * P), mq.SCG(), epochs=50).F
        for init in ("nguyen_widrow", "glorot")
    ]
    assert errors[0][-1] < errors[1][-1] / 10
