"""Models from files."""

from __future__ import annotations

import os

from marquardt._base.files import Path
from marquardt._description.dynamics import Dynamics
from marquardt._formats.matlab.network import describe
from marquardt._formats.matlab.workspace import choose_network, read_workspace
from marquardt._formats.npz.reading import read_model
from marquardt._models.classifier import ClassifierModel
from marquardt._models.dynamic import DynamicModel
from marquardt._models.model import Model
from marquardt._models.narx import NarxModel


def load(path: Path) -> Model | ClassifierModel | NarxModel | DynamicModel:
    """The model that `save` wrote, of whichever kind. It gives the same bits as before.

    Loading never runs code. A damaged, foreign or newer file is a `ValueError` that says which.
    """
    with open(os.fspath(path), "rb") as file:
        try:
            found = read_model(file)
            if isinstance(found, Dynamics):
                return DynamicModel(found)
            model = Model._of(found)
            if found.classes is not None:
                return ClassifierModel(model, found.classes)
            if found.lags is None:
                return model
            return NarxModel(model, found.lags, found.free_run, found.narx_noise)
        except ValueError as error:
            raise ValueError(f"cannot load {os.fspath(path)}: {error}") from error.__cause__


def load_matlab(path: Path, variable: str | None = None) -> Model:
    """The feed-forward network in a MATLAB `.mat` file, with its input and output processing.

    It takes what `fitnet`, `feedforwardnet`, `patternnet` and `newff` make, with `mapminmax`,
    `mapstd` and `removeconstantrows`. A network with any other feature is refused by that
    feature's name. Samples are rows here, so `predict(X)` is MATLAB's `net(X')'`.

    Args:
        path: The file. It needs scipy, from the extra "matlab".
        variable: Which network, if the file has several. It may lie inside a struct or a cell
            array: "net", "results.Network" or "nets{2}".
    """
    if not isinstance(variable, str | None):
        raise TypeError(f"variable must be a name such as 'net', got {variable!r:.80}")
    try:
        return Model._of(describe(choose_network(read_workspace(os.fspath(path)), variable)))
    except ValueError as error:
        raise ValueError(f"cannot import {os.fspath(path)}: {error}") from error.__cause__
