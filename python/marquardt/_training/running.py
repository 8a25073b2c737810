"""What both forms of `Source` do around the loop."""

from __future__ import annotations

from marquardt import _core
from marquardt._base.arrays import is_dask_array, require_finite
from marquardt._base.parallel import Poll
from marquardt._dask.blocks import Blocks
from marquardt._dask.sums import BlockSums
from marquardt._network.network import Network
from marquardt._optimize.loop import RunSums, run_loop
from marquardt._optimize.loss import LOSSES
from marquardt._optimize.methods import Method
from marquardt._optimize.options import Options
from marquardt._optimize.run import Run


def run_alone(
    net: Network,
    sums: RunSums,
    method: Method,
    options: Options,
    resume: Run | None,
    poll: Poll | None,
) -> Run:
    """The loop on `net.x`, which only one run may change at a time."""
    if not net._training.acquire(blocking=False):
        raise RuntimeError("this network is already being trained; train a net.copy() instead")
    try:
        return run_loop(sums, net.x, method, options, resume, poll)
    finally:
        net._training.release()


def given_validation(net: Network, options: Options) -> _core.Problem | BlockSums | None:
    """The sums of `validation=(P, T)`."""
    if not isinstance(options.validation, tuple):
        return None
    P, T, weights = (*options.validation, None)[:3]
    sums: _core.Problem | BlockSums
    try:
        if is_dask_array(P):
            blocks = Blocks.checked(P, T, weights, (net.sizes[0], net.sizes[-1]))
            sums = BlockSums(blocks, net, LOSSES[options.loss])
        else:
            data = net._data(P, T, weights)
            require_finite(data.P, "P")
            sums = net._problem(data, LOSSES[options.loss], complete=False)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in validation, {error}") from None
    if not any(sums.present):
        raise ValueError("the validation targets have no values")
    return sums
