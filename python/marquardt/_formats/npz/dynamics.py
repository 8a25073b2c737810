"""The parts of a file that only models of dynamic systems have, written and read."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from marquardt._data.columns import Columns
from marquardt._description.description import Description
from marquardt._description.dynamics import Dynamics, Ensemble
from marquardt._description.free_run import FreeRunReport, NarxNoise
from marquardt._description.system import System
from marquardt._formats.npz.archive import Archive
from marquardt._formats.npz.header import Entry

_MATRICES = "W", "N", "noise", "starts", "spread"
# Far beyond any fit. They bound what a hostile header can make a run allocate.
_MOST_LAG = _MOST_STARTS = 4096


def put_dynamics(model: Dynamics, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    ensemble = model.ensemble
    header |= {"kind": "dynamics", "free_run": asdict(model.report), "systems": []}
    arrays["noise"] = model.noise
    if model.shares is not None:
        arrays["shares"] = model.shares
    for k, system in enumerate(ensemble.systems):
        sizes = {"states": system.states, "hidden": len(system.W), "starts": len(system.starts)}
        header["systems"].append(sizes | {"taps": system.taps})
        arrays |= {f"system{k}.{name}": getattr(system, name).ravel() for name in _MATRICES}


def read_dynamics(
    header: Entry, archive: Archive, inputs: Columns, outputs: Columns, narx: Description | None
) -> Dynamics:
    entries = header["systems"].items()
    if bool(entries) != (outputs.width > 0):
        raise ValueError("header.systems must have a state-space model just if an output varies")
    if narx is not None and (
        narx.lags is None or (narx.lags.inputs, narx.lags.outputs) != (inputs.count, outputs.count)
    ):
        raise ValueError("header.narx must be a NARX model of the same inputs and outputs")
    if inputs.are_logarithms.any() or outputs.are_logarithms.any():
        raise ValueError("a dynamic model takes no logarithms, but an encoding has a knee")
    flat = header["flat"].flag()
    if flat and outputs.count > 1:
        raise ValueError(f"header.flat needs one output, but there are {outputs.count}")
    systems = [
        _system(entry, archive, f"system{k}", inputs.width, outputs.width)
        for k, entry in enumerate(entries)
    ]
    shares = None if narx is None else archive.floats("shares", outputs.count)
    noise = archive.floats("noise", outputs.width)
    if (noise < 0).any():
        raise ValueError("the array noise has a negative variance")
    report = _report(header["free_run"], outputs)
    return Dynamics(Ensemble(tuple(systems)), inputs, outputs, flat, noise, report, narx, shares)


def _system(entry: Entry, archive: Archive, name: str, inputs: int, outputs: int) -> System:
    n, hidden = entry["states"].integer(at_least=1), entry["hidden"].integer()
    starts = entry["starts"].integer(at_least=1, below=_MOST_STARTS)
    pairs = (tap.items(2) for tap in entry["taps"].items())
    taps = tuple((j.integer(below=inputs), lag.integer(below=_MOST_LAG)) for j, lag in pairs)
    z, results = n + len(taps) + 1, n + outputs
    shapes = (hidden, z), (results, z + hidden), (results, results), (starts, n), (n, n)
    W, N, noise, states, spread = (
        archive.floats(f"{name}.{part}", rows * columns).reshape(rows, columns)
        for part, (rows, columns) in zip(_MATRICES, shapes, strict=True)
    )
    if (noise.diagonal() < 0).any() or (spread.diagonal() < 0).any():
        raise ValueError(f"the array {name}.noise or {name}.spread has a negative variance")
    return System(W, N, taps, noise, states, spread)


def _report(block: Entry, outputs: Columns) -> FreeRunReport:
    for key in "training_error", "linear_error":
        block[key].items(outputs.count)
    return block.record(FreeRunReport)


def put_narx_run(model: Description, header: dict[str, Any]) -> None:
    for key, part in ("free_run", model.free_run), ("narx_noise", model.narx_noise):
        header[key] = None if part is None else asdict(part)


def with_narx_run(model: Description, header: Entry) -> Description:
    if (block := header.get("free_run")).value is not None:
        model = replace(model, free_run=_report(block, model.outputs))
    if (block := header.get("narx_noise")).value is not None:
        process, sensor = (
            tuple(item.number(at_least=0) for item in block[key].items(model.outputs.width))
            for key in ("process", "sensor")
        )
        model = replace(model, narx_noise=NarxNoise(process, sensor))
    return model
