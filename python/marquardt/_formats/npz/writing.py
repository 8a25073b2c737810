"""Writing format version 2, which docs/files.md describes."""

from __future__ import annotations

import json
import zipfile
from dataclasses import asdict
from typing import Any, BinaryIO

import numpy as np

from marquardt._base.arrays import require_finite
from marquardt._data.encoding import NUMBER, Encoding
from marquardt._description.description import Description
from marquardt._description.dynamics import Dynamics
from marquardt._formats.npz.dynamics import put_dynamics, put_narx_run

FORMAT, VERSION = "marquardt", 2
LABEL_KINDS = "biufU"


def write_model(model: Description | Dynamics, file: BinaryIO) -> None:
    header, arrays = _contents(model)
    _write_npz(file, {"header": np.array(json.dumps(header, allow_nan=False)), **arrays})


def _contents(model: Description | Dynamics) -> tuple[dict[str, Any], dict[str, Any]]:
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "kind": "regression"}
    arrays: dict[str, Any] = {}
    for side, columns in ("inputs", model.inputs), ("outputs", model.outputs):
        header[side] = {"columns": columns.count, "names": columns.names}
        header[side]["encodings"] = list(map(_changed_fields, columns.encodings))
        arrays |= {f"{side}.center": columns.center, f"{side}.scale": columns.scale}
    header["flat"] = bool(model.flat)
    if isinstance(model, Dynamics):
        put_dynamics(model, header, arrays)
        header["narx"], inner = (None, {}) if model.narx is None else _contents(model.narx)
        arrays |= {f"narx.{name}": values for name, values in inner.items()}
    else:
        _put_networks(model, header, arrays)
    return header, arrays


def _put_networks(model: Description, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    arrays["shares"] = model.committee.shares
    header |= {"members": [], "uncertainty": None}
    header |= {"report": None, "hull": model.hull is not None}
    if model.report is not None:
        header["report"] = vars(model.report) | {"suspects": len(model.report.suspects)}
        arrays["suspects"] = np.array(model.report.suspects, dtype=np.float64)
    if model.hull is not None:
        arrays |= {"hull.center": model.hull.center, "hull.axes": model.hull.axes.ravel()}
    for k, net in enumerate(model.committee.networks):
        sizes, f, bias, arrays[f"member{k}.x"] = net._definition()
        require_finite(net.x, f"networks[{k}].x")  # or the file could not be loaded
        header["members"].append({"sizes": sizes, "f": f, "bias": bias})
    if (uncertainty := model.uncertainty) is not None:
        header["uncertainty"] = {
            "degrees_of_freedom": float(uncertainty.degrees_of_freedom),
            "posteriors": [
                {"size": int(posterior.size), "variance": float(posterior.variance)}
                for posterior in uncertainty.posteriors
            ],
        }
        arrays["noise"] = uncertainty.noise
        for name, values in ("shifts", uncertainty.shifts), ("missing", uncertainty.missing):
            header["uncertainty"][name] = values is not None
            arrays |= {} if values is None else {name: values.ravel()}
        arrays |= {f"member{k}.factor": p.factor for k, p in enumerate(uncertainty.posteriors)}
    if model.classes is not None:
        header["kind"], arrays["classes"] = "classifier", model.classes
        if model.classes.dtype.kind not in LABEL_KINDS:
            raise TypeError(f"classes must be text, booleans or numbers, got {model.classes.dtype}")
    if model.lags is not None:
        header["kind"], header["lags"] = "narx", asdict(model.lags)
        put_narx_run(model, header)


def _changed_fields(encoding: Encoding) -> dict[str, Any]:
    return {name: value for name, value in vars(encoding).items() if value != getattr(NUMBER, name)}


def _write_npz(file: BinaryIO, arrays: dict[str, Any]) -> None:
    """As `numpy.savez`, which in NumPy 1 leaves its archive open after an error."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, values, allow_pickle=False)
