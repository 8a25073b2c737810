"""The keywords of `train`: their types, defaults and checks."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marquardt._base import checks
from marquardt._base.checks import choice, flag, integer, number
from marquardt._optimize.loss import LOSSES

Validation = float | tuple[ArrayLike, ...]
Callback = Callable[[Any], object]  # of the `Run`, which holds these options


class Keywords(TypedDict, total=False):
    """What callers may pass. `Options` has the defaults."""

    epochs: int
    time_limit: float | None
    mse_goal: float | None
    loss: str
    sample_weight: ArrayLike | None
    validation: Validation | None
    patience: int | None
    penalty: float
    bound: float | None
    noise: float
    free: ArrayLike | None
    record_path: bool
    callback: Callback | None
    progress: bool
    threads: int | None
    seed: int | None


class Options(NamedTuple):
    """Every keyword of a run, checked."""

    epochs: int = 1000
    time_limit: float | None = None
    mse_goal: float | None = None
    loss: str = "squared"
    sample_weight: ArrayLike | None = None
    validation: Validation | None = None
    patience: int | None = None
    penalty: float = 0.0
    bound: float | None = None
    noise: float = 0.0
    free: ArrayLike | None = None
    record_path: bool = False
    callback: Callback | None = None
    progress: bool = False
    threads: int | None = None
    seed: int = 0

    def updated(self, keywords: Mapping[str, Any]) -> Options:
        values = list(self)
        for name, value in keywords.items():
            if name not in _CHECKS:
                raise TypeError(f"unknown keyword {name!r}; there are: {', '.join(self._fields)}")
            optional = value is None and self._field_defaults[name] is None
            values[self._fields.index(name)] = None if optional else _CHECKS[name](value, name)
        return Options._make(values)


def _validation(value: object, name: str) -> Validation:
    if isinstance(value, tuple | list) and len(value) in (2, 3):
        return tuple(value)
    if isinstance(value, tuple | list | np.ndarray):
        raise TypeError(f"{name} must be a fraction or (P, T), got {len(value)} items")
    return number(value, name, above=0, below=1)


def _callback(value: object, name: str) -> object:
    if not callable(value):
        raise TypeError(f"{name} must be a function of the run, got {value!r}")
    return value


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "epochs": integer,
    "time_limit": lambda value, name: number(value, name, at_least=0, at_most=math.inf),
    "mse_goal": lambda value, name: number(value, name, at_least=0),
    "loss": lambda value, name: choice(value, name, LOSSES),
    "sample_weight": lambda value, _: value,
    "validation": _validation,
    "patience": lambda value, name: integer(value, name, at_least=1),
    "penalty": lambda value, name: number(value, name, at_least=0),
    "bound": lambda value, name: number(value, name, above=0, at_most=math.inf),
    "noise": lambda value, name: number(value, name, at_least=0),
    "free": lambda value, _: np.array(value),
    "record_path": flag,
    "callback": _callback,
    "progress": flag,
    "threads": lambda value, name: integer(value, name, at_least=1, below=2**31),
    "seed": lambda value, _: checks.seed(value),
}


def frozen_mask(free: ArrayLike, size: int) -> NDArray[np.uint8]:
    """1 for each parameter that `free`, a mask or indices into x, leaves out."""
    chosen = np.asarray(free)
    if chosen.size == 0 or (chosen.dtype == bool and not chosen.any()):
        raise ValueError("free chooses no parameter")
    if chosen.dtype == bool:
        if chosen.shape != (size,):
            raise ValueError(f"a mask for free must have shape ({size},), got {chosen.shape}")
    elif chosen.dtype.kind not in "iu" or chosen.ndim > 1:
        raise TypeError(f"free must be a mask or a list of indices into x, got {free!r:.80}")
    elif chosen.min() < -size or chosen.max() >= size:
        raise ValueError(f"free must index the {size} parameters, got {free!r:.80}")
    elif chosen.size == size > 2 and np.isin(chosen, (0, 1)).all():
        raise TypeError(f"free has only 0 and 1, but a mask must hold booleans; got {free!r:.80}")
    frozen = np.ones(size, dtype=np.uint8)
    frozen[chosen] = 0
    return frozen
