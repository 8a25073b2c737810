"""A model's forward computation as a short list of operations, for the exports to print.

Each operation takes one vector v to the next. The first has the user's inputs, and the last the
user's outputs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from marquardt._base.arrays import Array, Indices, require_finite
from marquardt._data.columns import Columns
from marquardt._description.description import Description
from marquardt._network.network import Network


class Pick(NamedTuple):
    """v[places]"""

    places: Indices


class Shift(NamedTuple):
    """v + terms"""

    terms: Array


class Scale(NamedTuple):
    """v·factors"""

    factors: Array


class Layer(NamedTuple):
    """f(Wv + b)"""

    W: Array
    b: Array | None
    f: str


class Mix(NamedTuple):
    """Σ_k shares[k]·members[k](v)"""

    members: list[list[Layer]]
    shares: Array


class Spread(NamedTuple):
    """`size` zeros, with v at `places`"""

    places: Indices
    size: int


Operation = Pick | Shift | Scale | Mix | Spread


def lower(model: Description) -> list[Operation]:
    committee, outputs = model.committee, model.outputs
    if not committee.networks:
        return [Spread(np.empty(0, dtype=np.intp), outputs.count), Shift(outputs.center)]
    mix = Mix([_layers(net) for net in committee.networks], committee.shares)
    return [*_encoding(model.inputs), mix, *_decoding(outputs)]


def _encoding(inputs: Columns) -> list[Operation]:
    kept = inputs.kept
    pick = [Pick(kept)] if inputs.width < inputs.count else []
    return [*pick, Shift(-inputs.center[kept]), Scale(1 / inputs.scale[kept])]


def _layers(net: Network) -> list[Layer]:
    require_finite(net.x, "a network's x")
    return list(map(Layer, net.W, net.b, net.f))


def _decoding(outputs: Columns) -> list[Operation]:
    kept = outputs.kept
    spread = [Spread(kept, outputs.count)] if outputs.width < outputs.count else []
    return [Scale(outputs.scale[kept]), *spread, Shift(outputs.center)]
