"""What `print(model)` says."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from marquardt._base.text import counted, enumerated
from marquardt._data.encoding import Encoding
from marquardt._description.description import Description
from marquardt._description.report import Report
from marquardt._optimize.stop import Stop

_CAVEAT = "These are not test errors: expect larger ones on new data."


def headline(model: Description, title: str = "Model", output: str = "output") -> str:
    """One line, for `repr`."""
    return f"<{title}: {_outline(model, output)}>"


def summary(model: Description) -> str:
    """What was fitted, why it stopped, and how well it fits the training rows."""
    lines = _describe(model, "Model", "output")
    if model.report is not None:
        rmse = _by_output(model, [f"{error:.4g}" for error in model.report.training_error])
        lines.append(_line("Training RMSE", rmse + _scored(model.report)))
    if model.uncertainty is not None:
        noise = model.outputs.in_units(np.sqrt(model.uncertainty.noise))
        shown = [
            f"{n:.3%}" if is_log else f"{n:.4g}"
            for n, is_log in zip(noise, model.outputs.are_logarithms, strict=True)
        ]
        lines.append(_line("Noise estimate", _by_output(model, shown)))
    else:
        lines.append(_line("Error bars", "none"))
    return "\n".join(lines if model.report is None else [*lines, _CAVEAT])


def classifier_summary(model: Description, classes: Iterable[object]) -> str:
    """Likewise for the model of a classifier's probabilities."""
    lines = _describe(model, "Classifier", "class")
    lines.insert(1, _line("Classes", enumerated(map(repr, classes))))
    if model.report is not None:
        wrong = f"{model.report.training_error[0]:.2%} of the labels"
        lines += [_line("Training error", wrong + _scored(model.report)), _CAVEAT]
    return "\n".join(lines)


def _scored(report: Report) -> str:
    return f" (on {report.scored_rows:,} of the rows)" if report.scored_rows else ""


def _describe(model: Description, title: str, output: str) -> list[str]:
    """The lines that all kinds of model share."""
    lines = [f"{title}: {_outline(model, output)}"]
    if model.committee.networks:
        shapes = Counter("-".join(map(str, net.sizes)) for net in model.committee.networks)
        lines.append(_line("Networks", enumerated(f"{n} × {shape}" for shape, n in shapes.items())))
    lines += _encodings(model)
    if unused := model.inputs.unused.tolist():
        lines.append(_line("Unused inputs", enumerated(map(model.inputs.label, unused))))
    return lines if model.report is None else lines + _training(model.report)


def _encodings(model: Description) -> list[str]:
    inputs, outputs, unused = model.inputs, model.outputs, set(model.inputs.unused)

    def having(quality: Callable[[Encoding], object]) -> list[int]:
        return [j for j, e in enumerate(inputs.encodings) if quality(e) and j not in unused]

    logged = [
        "y" if outputs.count == 1 else f"output {outputs.label(k)}"
        for k in np.flatnonzero(outputs.are_logarithms).tolist()
    ]
    levels = {j: len(inputs.encodings[j].categories) for j in having(lambda e: e.categories)}
    entries = {
        "Categories": [f"{inputs.label(j)} ({count})" for j, count in levels.items()],
        "Times": [inputs.label(j) for j in having(lambda e: e.kind in ("date", "duration"))],
        "Logarithms": [inputs.label(j) for j in having(lambda e: e.knee is not None)] + logged,
        "Gaps filled in": [inputs.label(j) for j in having(lambda e: e.gaps)],
    }
    remarks = {"Times": " (in seconds)", "Gaps filled in": " (with the mean, at a lower weight)"}
    return [
        _line(t, enumerated(items) + remarks.get(t, "")) for t, items in entries.items() if items
    ]


def _training(report: Report) -> list[str]:
    lines = [_line("Training rows", f"{report.rows:,}")]
    if report.suspects:
        rows = enumerated(map(str, report.suspects))
        lines += [_line("Set aside", report.set_aside), _line("Suspect rows", rows)]
    if report.tried:
        lines.append(_line("Hidden units", f"cross-validated among {', '.join(report.tried)}"))
    lines.append(_line("Method", f"{report.method}: {report.why}"))
    if report.epochs:
        low, high = min(report.epochs), max(report.epochs)
        span = counted(high, "epoch") if low == high else f"{low:,} to {high:,} epochs"
        stops = Counter(report.stops).most_common()
        reasons = (Stop(stop).reason + (f" ({n})" if len(stops) > 1 else "") for stop, n in stops)
        lines.append(_line("Stopped", f"after {span}: {'; '.join(reasons)}"))
    return lines


def _outline(model: Description, output: str) -> str:
    inputs, outputs = model.inputs.count, model.outputs.count
    members = counted(len(model.committee.networks), "network")
    weights = counted(sum(net.x.size for net in model.committee.networks), "weight")
    return f"{counted(inputs, 'input')} → {counted(outputs, output)}, {members}, {weights}"


def _by_output(model: Description, figures: list[str]) -> str:
    if model.outputs.names is not None:
        figures = [f"{n!r} {f}" for n, f in zip(model.outputs.names, figures, strict=False)]
    return enumerated(figures)


def _line(label: str, text: str) -> str:
    return f"  {label:<16}{text}"
