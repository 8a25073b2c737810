"""The error over a grid of two parameters, as in the figures of chapter 12."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marquardt import _core
from marquardt._base.arrays import Array, as_finite
from marquardt._base.checks import integer
from marquardt._network.network import Network, require_network
from marquardt._optimize.loss import loss_named


class Surface(NamedTuple):
    """F over two parameters, with the others fixed.

    Attributes:
        free: Their indices in `x`, as `train` takes them.
        names: Their names, from `parameter_names`.
        first: The values of the first.
        second: The values of the second.
        F: `F[i, j]` is the error at `first[i]` and `second[j]`.
    """

    free: tuple[int, int]
    names: tuple[str, str]
    first: Array
    second: Array
    F: Array


def parameter_names(net: Network) -> list[str]:
    """The textbook's name of each entry of `net.x`: "w1_2,3" is w¹₂,₃, counting from 1.

    >>> parameter_names(Network([1, 2, 1]))
    ['w1_1,1', 'w1_2,1', 'b1_1', 'b1_2', 'w2_1,1', 'w2_1,2', 'b2_1']
    """
    names: list[str] = []
    for m, (W, b) in enumerate(zip(net.W, net.b, strict=True), 1):
        names += [f"w{m}_{i + 1},{j + 1}" for i, j in np.ndindex(W.shape)]
        names += [] if b is None else [f"b{m}_{i + 1}" for i in range(len(b))]
    return names


def _index(parameter: int | str, names: list[str]) -> int:
    if not isinstance(parameter, str):
        size = len(names)
        return integer(parameter, "an index into x", at_least=-size, below=size) % size
    if parameter not in names:
        raise ValueError(f"the network has no parameter {parameter!r}; it has {names!r:.200}")
    return names.index(parameter)


def error_surface(
    net: Network,
    P: ArrayLike,
    T: ArrayLike,
    grid: Mapping[int, ArrayLike] | Mapping[str, ArrayLike],
    *,
    sample_weight: ArrayLike | None = None,
    loss: str = "squared",
) -> Surface:
    """F for every pair of values of two parameters. The network stays as it is.

    Args:
        net: The network, which gives the other parameters.
        P: The inputs, (Q, R).
        T: The targets, (Q, S).
        grid: Two parameters, by index into `x` or by name, each with its values.
        sample_weight: As for `train`.
        loss: As for `train`.

    >>> line = Network([1, 1])
    >>> error_surface(line, [1.0], [2.0], {"w1_1,1": [0, 1, 2], "b1_1": [0, 1]}).F.tolist()
    [[4.0, 1.0], [1.0, 0.0], [0.0, 1.0]]
    """
    require_network(net)
    if not isinstance(grid, Mapping):
        raise TypeError(f"grid must be a dict such as {{0: values, 4: values}}, got {grid!r:.80}")
    names = parameter_names(net)
    free = [_index(parameter, names) for parameter in grid]
    if len(free) != 2 or free[0] == free[1]:
        raise ValueError(f"grid must have two different parameters, got {list(grid)!r:.80}")
    first, second = (as_finite(values, "each axis of grid").copy() for values in grid.values())
    if first.ndim != 1 or second.ndim != 1 or not (first.size and second.size):
        raise ValueError(f"grid must hold two vectors, got shapes {first.shape}, {second.shape}")
    _core.require_memory(8.0 * first.size * second.size, "The surface", "Use a coarser grid.")

    errors = net._problem(net._data(P, T, sample_weight), loss_named(loss)).errors
    (i, j), x, F = free, net.x.copy(), np.empty((len(first), len(second)))
    for row, x[i] in zip(F, first.tolist(), strict=True):
        for column, x[j] in enumerate(second.tolist()):
            row[column] = sum(errors(x, None))
    return Surface((i, j), (names[i], names[j]), first, second, F)
