"""A network's sums over `Blocks`, for the one loop. Weights go out, and sums come back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from marquardt import _core
from marquardt._base import seeds
from marquardt._base.arrays import Array
from marquardt._base.parallel import Poll
from marquardt._dask.blocks import Blocks
from marquardt._data.rows import Data
from marquardt._network.network import Network
from marquardt._optimize.loss import Loss


class BlockSums:
    """An `Evaluator`. Each of its sums is one pass over the blocks."""

    def __init__(self, blocks: Blocks, net: Network, loss: Loss, poll: Poll | None = None) -> None:
        self._blocks, self._poll = blocks, poll
        self._problem_of = partial(net._problem, loss=loss, complete=False)
        self._noise, self._seed, self._epoch = 0.0, 0, 0
        weight, present = blocks.sum("census", partial(_census, self._problem_of))
        self.rows = blocks.rows
        self.weight: Sequence[float] = weight.tolist()
        self.present: Sequence[float] = present.tolist()
        self.counts: Sequence[float] = np.maximum(weight, present).tolist()
        self.is_deviance = loss.is_deviance

    def with_noise(self, noise: float, seed: int) -> BlockSums:
        """The same sums with noise on the inputs. The seed also fixes samples of the rows."""
        noisy = copy(self)
        noisy._noise, noisy._seed = noise, seed
        return noisy

    def begin_epoch(self, epoch: int) -> bool:
        changed, self._epoch = epoch != self._epoch and self._noise > 0, epoch
        return changed

    def errors(self, x: Array) -> Array:
        return self._sum("errors", (x,))[0]

    def gradient(self, x: Array, output_weights: Array) -> tuple[Array, Array]:
        errors, gradient = self._sum("gradient", (x,), output_weights=output_weights)
        return errors, gradient

    def normal_equations(
        self, x: Array, output_weights: Array, single: bool, share: float
    ) -> tuple[Array, Array]:
        H, g = self._sum(
            "normal_equations", (x,), output_weights=output_weights, single=single, share=share
        )
        return H, g

    def second_order(self, x: Array, dx: Array, output_weights: Array, share: float) -> Array:
        return self._sum("second_order", (x, dx), output_weights=output_weights, share=share)[0]

    def _sum(self, name: str, vectors: tuple[Array, ...], **request: Any) -> tuple[Array, ...]:
        if self._poll is not None:
            self._poll()
        request |= {"noise": self._noise, "epoch": self._epoch}
        evaluate = partial(_evaluate, self._problem_of, name, vectors, self._seed, request)
        return self._blocks.sum(name, evaluate)


# The rest runs on the workers.


def _census(
    problem_of: Callable[[Data], _core.Problem], data: Data, first_row: int
) -> tuple[Array, Array]:
    problem = problem_of(data)
    return np.array(problem.weight), np.array(problem.present)


def _evaluate(
    problem_of: Callable[[Data], _core.Problem],
    name: str,
    vectors: tuple[Array, ...],
    seed: int,
    request: dict[str, Any],
    data: Data,
    first_row: int,
) -> tuple[Array, ...]:
    # Dask gives each of a worker's threads a block. Each block draws its own noise and samples.
    own_seed = seeds.BLOCKS.seed(seed, first_row)
    result = getattr(problem_of(data), name)(
        *vectors, _core.Request(threads=1, seed=own_seed, **request)
    )
    return tuple(map(np.asarray, result if isinstance(result, tuple) else (result,)))
