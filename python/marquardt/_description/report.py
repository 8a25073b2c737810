"""What a fit did, for the summary."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    """How a model came to be. It holds only text and numbers, so that files can keep it as JSON.

    Attributes:
        method: The name of the training method.
        why: Why that method was used.
        rows: The number of training rows.
        epochs: Those of each member.
        stops: Why each member stopped: values of `Stop`.
        training_error: The RMSE of each output on the training rows, in its own units; for a
            classifier, the share of them that it gets wrong.
        scored_rows: If not 0, `training_error` is from a sample of so many rows.
        tried: The hidden layers that were compared on held-out rows, such as "12-12".
        suspects: The positions of the rows with a value that was set aside as wild.
        set_aside: What was done about them.
    """

    method: str
    why: str
    rows: int
    epochs: tuple[int, ...]
    stops: tuple[str, ...]
    training_error: tuple[float, ...]
    scored_rows: int = 0
    tried: tuple[str, ...] = ()
    suspects: tuple[int, ...] = ()
    set_aside: str = ""
