"""Reading a .mat file, and finding the network in it."""

from __future__ import annotations

import re
import warnings
from typing import Any

from marquardt._base.extras import require
from marquardt._formats.matlab.fields import Field

_HDF5_BASED = 2  # scipy's number for the format of -v7.3
_RESAVE = "In MATLAB, load it and run save('net.mat', 'net', '-v7')"


def read_workspace(path: str) -> dict[str, Any]:
    matlab = require("scipy.io.matlab", "matlab")
    # scipy warns of variables that it cannot decode, such as tables, which do not matter here.
    quietly = warnings.catch_warnings(action="ignore", category=matlab.MatReadWarning)
    with open(path, "rb") as file, quietly:
        try:
            if matlab.matfile_version(file)[0] != _HDF5_BASED:
                return dict(matlab.loadmat(file))
        except MemoryError:
            raise
        except Exception as error:  # scipy has no one type for bad bytes
            raise ValueError(
                f"it is damaged, or not a binary .mat file ({error}). {_RESAVE}"
            ) from error
    raise ValueError(f"it is a v7.3 (HDF5) file, which scipy cannot read. {_RESAVE}")


def choose_network(workspace: dict[str, Any], variable: str | None) -> Field:
    """The only network in a decoded file, or the only one in `variable`."""
    variables = [Field(value, name) for name, value in workspace.items() if name[:2] != "__"]
    networks = _networks(variables)
    inside = re.compile(re.escape(variable or "") + r"($|[.({])")
    chosen = [net for net in networks if variable is None or inside.match(net.path)]
    if len(chosen) == 1:
        return chosen[0]
    if chosen:
        raise ValueError(f"it has several networks: {_paths(chosen)}. Choose one with variable=")
    if networks:
        raise ValueError(f"it has no network {variable!r}, but has {_paths(networks)}")
    raise ValueError(
        f"it has no network{'' if variable is None else f' {variable!r}'} among its variables "
        f"({_paths(variables) or 'none'}). Objects of the classes SeriesNetwork, DAGNetwork, "
        "dlnetwork, RegressionNeuralNetwork and ClassificationNeuralNetwork cannot be read: "
        "save their weights as arrays, and use Network.from_weights"
    )


def _networks(variables: list[Field]) -> list[Field]:
    """Network objects, and structs made from them, at any depth."""
    found, waiting = [], variables[::-1]
    while waiting:
        field = waiting.pop()
        is_object = getattr(field.value, "classname", None) == "network"
        if is_object or {"IW", "LW", "layers"} <= set(field.names):
            found.append(field)
        else:
            waiting += field.parts()[::-1]
    return found


def _paths(fields: list[Field]) -> str:
    return ", ".join(field.path for field in fields[:20]) + (", …" if len(fields) > 20 else "")
