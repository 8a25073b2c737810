"""What a fit found of a free run."""

from __future__ import annotations

from dataclasses import dataclass

# Files hold no infinity, so this stands for the error of a run that blew up.
BLOWN_UP = 1e300


@dataclass(frozen=True)
class FreeRunReport:
    """How well a model simulates the records that it was fitted to.

    Attributes:
        training_error: The free run's RMSE for each output, in its own units.
        linear_error: The same for a linear model.
        rows: The number of training steps.
        suspects: The steps with a value that was set aside as wild, with the records end to end.
        set_aside: What was done about them.
    """

    training_error: tuple[float, ...]
    linear_error: tuple[float, ...]
    rows: int
    suspects: tuple[int, ...] = ()
    set_aside: str = ""


@dataclass(frozen=True)
class NarxNoise:
    """Of a NARX model that was trained on its free run: variances for each encoded output, of what
    disturbs the system and of what disturbs only its measurement."""

    process: tuple[float, ...]
    sensor: tuple[float, ...]
