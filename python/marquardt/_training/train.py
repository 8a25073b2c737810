"""`train`: a network, its data and a method."""

from __future__ import annotations

from typing import Unpack

from numpy.typing import ArrayLike

from marquardt._base.arrays import is_dask_array
from marquardt._dask.blocks import Blocks
from marquardt._network.network import Network, require_network
from marquardt._optimize.loop import method_and_options
from marquardt._optimize.methods import Method
from marquardt._optimize.options import Keywords
from marquardt._optimize.run import Run
from marquardt._training.dask_source import DaskSource
from marquardt._training.local_source import LocalSource
from marquardt._training.source import Source


def train(
    net: Network,
    P: ArrayLike,
    T: ArrayLike,
    method: Method | None = None,
    *,
    resume: Run | None = None,
    **keywords: Unpack[Keywords],
) -> Run:
    """Train `net` in place on inputs `P` and targets `T`, one sample per row. Nothing is scaled.

    Args:
        net: The network. After an interrupt it holds the last accepted weights.
        P: The inputs, (Q, R). The blocks of a Dask array are summed where they lie.
        T: The targets, (Q, S). Any that are NaN are left out.
        method: The default is `GeodesicLM()`.
        resume: A run to go on with. Its method and keywords hold unless given again, and the
            result has the whole history. If `net.x` was changed, the method starts afresh there.

    Keyword Args:
        epochs: The most epochs of this call; 1000 unless given.
        time_limit: Seconds after which no new epoch starts.
        mse_goal: Stop once F, over the summed weights of the errors, is no more than this.
        loss: "squared", or "cross_entropy" after softmax or logsig.
        sample_weight: Counts, per row or per error.
        validation: A fraction of the rows to hold out, `(P, T)` or `(P, T, sample_weight)`.
            The weights with the least error on them are restored at the end.
        patience: Stop after this many epochs without a lower validation error. The default is
            `method.patience`.
        penalty: λ, to minimise F + λxᵀx.
        bound: Keep every free parameter within ±bound.
        noise: The standard deviation of noise added to the inputs, drawn anew each epoch.
        free: A mask or indices into `net.x`: only these move.
        record_path: Keep `x` after each epoch, as `run.path`.
        callback: Called with the run after each epoch. Returning true stops it.
        progress: Show a progress bar.
        threads: The most threads to use. The number changes no result.
        seed: Fixes shuffling, noise, samples and the held-out rows; 0 unless given.

    >>> net = Network([1, 1], seed=0)
    >>> run = train(net, [0.0, 1.0, 2.0], [1.0, 3.0, 5.0])
    >>> net.x.round(6).tolist()
    [2.0, 1.0]
    """
    require_network(net)
    method, options = method_and_options(method, resume, keywords)
    source: Source
    if is_dask_array(P):
        columns = net.sizes[0], net.sizes[-1]
        source = DaskSource(Blocks.checked(P, T, options.sample_weight, columns))
    else:
        source = LocalSource(net._data(P, T, options.sample_weight))
    return source.train(net, method, options, resume)
