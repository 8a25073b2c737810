"""What `print(model)` says of a dynamic model. It leads with the error of a free run."""

from __future__ import annotations

from collections import Counter

from marquardt._base.text import counted, enumerated
from marquardt._data.columns import Columns
from marquardt._description.description import Description
from marquardt._description.dynamics import Dynamics
from marquardt._description.free_run import BLOWN_UP, FreeRunReport
from marquardt._description.summary import _line, summary

_CAVEAT = "These are not test errors: expect larger ones on new data."


def figures(values: tuple[float, ...], outputs: Columns, style: str = ".4g") -> str:
    texts = ["blows up" if value >= BLOWN_UP else format(value, style) for value in values]
    if outputs.names is not None:
        texts = [f"{name!r} {text}" for name, text in zip(outputs.names, texts, strict=True)]
    return enumerated(texts)


def _errors(report: FreeRunReport, outputs: Columns) -> list[str]:
    return [
        _line("Free-run RMSE", figures(report.training_error, outputs) + " (training records)"),
        _line("Linear model", figures(report.linear_error, outputs)),
    ]


def outline(model: Dynamics) -> str:
    inputs, outputs = counted(model.inputs.count, "input"), counted(model.outputs.count, "output")
    return f"DynamicModel: {inputs} → {outputs}, {counted(len(model.ensemble.systems), 'member')}"


def dynamics_summary(model: Dynamics) -> str:
    ensemble, inputs, report = model.ensemble, model.inputs, model.report
    lines = [outline(model), *_errors(report, model.outputs)]
    if ensemble.systems:
        sizes = Counter(
            f"{counted(system.states, 'state')}, {counted(len(system.W), 'unit')}"
            for system in ensemble.systems
        )
        lines.append(_line("State-space", enumerated(f"{n} × ({s})" for s, n in sizes.items())))
        delays = {inputs.sources[inputs.kept[j]]: lag for j, lag in ensemble.systems[0].taps if lag}
        if delays:
            late = (f"{inputs.label(j)}: {counted(lag, 'step')}" for j, lag in delays.items())
            lines.append(_line("Dead time", enumerated(late)))
    if model.shares is not None:
        lines.append(_line("NARX's share", figures(tuple(model.shares), model.outputs, ".0%")))
    if unused := inputs.unused.tolist():
        lines.append(_line("Unused inputs", enumerated(map(inputs.label, unused))))
    if gaps := [inputs.label(j) for j, encoding in enumerate(inputs.encodings) if encoding.gaps]:
        lines.append(_line("Gaps filled in", enumerated(gaps)))
    lines.append(_line("Training steps", f"{report.rows:,}"))
    if report.suspects:
        lines.append(_line("Set aside", report.set_aside))
        lines.append(_line("Suspect steps", enumerated(map(str, report.suspects))))
    return "\n".join([*lines, _CAVEAT])


def narx_summary(model: Description) -> str:
    title, step = f"NarxModel: {model.lags}", summary(model).replace("Model", "One step ahead", 1)
    if model.free_run is None:
        return f"{title}\n{step}\nA free run has larger errors than one step."
    return "\n".join([title, *_errors(model.free_run, model.outputs), step])
