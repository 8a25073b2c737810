"""Why a run ends."""

from __future__ import annotations

from enum import StrEnum


class Stop(StrEnum):
    """Why a run ended. Each compares equal to its name in lower case."""

    GOAL = "goal"
    EPOCHS = "epochs"
    GRADIENT = "gradient"
    NO_PROGRESS = "no_progress"
    VALIDATION = "validation"
    TIME = "time"
    CALLBACK = "callback"
    DIVERGED = "diverged"

    @property
    def reason(self) -> str:
        """The same, as a clause."""
        return _REASONS[self]


_REASONS = {
    Stop.GOAL: "the error reached its goal",
    Stop.EPOCHS: "the epochs ran out",
    Stop.GRADIENT: "the gradient is zero",
    Stop.NO_PROGRESS: "more epochs no longer helped",
    Stop.VALIDATION: "the validation error stopped falling",
    Stop.TIME: "the time ran out",
    Stop.CALLBACK: "the callback asked to stop",
    Stop.DIVERGED: "the error or its derivatives overflowed",
}
