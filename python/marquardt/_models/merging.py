"""Members with one hidden layer, side by side as one wide network.

A free run takes one row at a time, so only the units can fill a vector's lanes, and each member's
fixed cost counts.
"""

from __future__ import annotations

import numpy as np

from marquardt._description.committee import Committee
from marquardt._network.network import Network


def merged(committee: Committee) -> Committee:
    """The same function up to rounding, with its weights copied."""
    members = list(zip(committee.networks, committee.shares.tolist(), strict=True))
    shallow = [(net, share) for net, share in members if _is_shallow(net)]
    if len(shallow) < 2 or committee.fallback is not None:  # that needs each member's output
        return committee
    W1, b1 = (
        np.vstack([net.W[1] for net, _ in shallow]),
        np.hstack([net.b[1] for net, _ in shallow]),
    )
    W2 = np.hstack([share * net.W[2] for net, share in shallow])
    b2 = np.sum([share * net.b[2] for net, share in shallow], axis=0)
    if not (np.isfinite(W2).all() and np.isfinite(b2).all()):
        return committee
    rest = [(net, share) for net, share in members if not _is_shallow(net)]
    networks, shares = zip((Network.from_weights([W1, W2], [b1, b2]), 1.0), *rest, strict=True)
    return Committee(networks, np.array(shares))


def is_one_layer(committee: Committee) -> bool:
    """Whether it merges into one network, of one hidden layer or of none."""
    networks = merged(committee).networks
    if (
        len(networks) != 1
        or committee.fallback
        or (len(committee.networks) == 1 and committee.shares[0] != 1)
    ):
        return False
    net = networks[0]
    return _is_shallow(net) or (list(net.f) == ["purelin"] and net.b[1] is not None)


def _is_shallow(net: Network) -> bool:
    return list(net.f) == ["tansig", "purelin"] and all(b is not None for b in net.b)
