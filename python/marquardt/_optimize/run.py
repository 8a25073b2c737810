"""The record of a training run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from marquardt._base.arrays import Array
from marquardt._optimize.methods import Method
from marquardt._optimize.options import Options
from marquardt._optimize.stop import Stop


class Checkpoint(NamedTuple):
    """All that the core needs to go on exactly. `best_x` is empty without validation."""

    epoch: int
    x: Array
    state: dict[str, Array]
    best_x: Array
    best_validation: float
    best_epoch: int


@dataclass(eq=False, repr=False)
class Run:
    """What `train` did. It is plain data: pass it as `resume` to go on.

    Attributes:
        method: The method, with its settings.
        options: The keywords of `train`. Pickling drops the callback.
        history: Arrays aligned with `F`: "F", "objective" (with penalty and noise), "validation"
            if there is any, and the method's own, such as "mu", "alpha" and "rejected".
        path: With `record_path`, `x` before the first epoch and after each; otherwise None.
        stop: Why it ended. None while a callback sees it.
        checkpoint: The last iterate and the method's state.
    """

    method: Method
    options: Options
    history: dict[str, Array]
    path: Array | None
    stop: Stop | None
    checkpoint: Checkpoint

    @property
    def F(self) -> Array:
        """The weighted error on the training rows, before the first epoch and after each."""
        return self.history["F"]

    @property
    def epochs(self) -> int:
        """The number of epochs so far."""
        return self.checkpoint.epoch

    @property
    def x(self) -> Array:
        """The last iterate. After validation, the network holds that of `best_epoch` instead."""
        return self.checkpoint.x

    @property
    def best_epoch(self) -> int:
        """The epoch of the least validation error, or the last if there is no validation."""
        return self.checkpoint.best_epoch if self.checkpoint.best_x.size else self.epochs

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"options": self.options._replace(callback=None)}

    def __repr__(self) -> str:
        text = f"{self.epochs} epochs of {type(self.method).__name__}"
        text += f", F {self.F[0]:.6g} → {self.F[-1]:.6g}"
        if self.checkpoint.best_x.size:
            text += f", least validation error {self.checkpoint.best_validation:.6g}"
            text += f" at epoch {self.best_epoch}"
        return f"<Run: {text}{'' if self.stop is None else '; stopped: ' + self.stop.reason}>"
