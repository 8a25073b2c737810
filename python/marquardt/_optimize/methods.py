"""The training methods: their settings, with the one copy of each default. The rules are in C++."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from marquardt._base.checks import choice, flag, integer, number


@dataclass(frozen=True)
class Method:
    """The base of the training methods."""

    #: The default of `train`'s `patience`. Cheap epochs achieve less, so they get more.
    patience: ClassVar[int] = 50
    #: The keywords of `train` that the method refuses, each with the reason.
    refuses: ClassVar[dict[str, str]] = {}
    #: The core's name for the rule. A user's subclass, with other defaults, inherits it.
    _rule: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls._rule = cls.__name__

    def _settings(self) -> dict[str, float]:
        """The fields as the core takes them: None is NaN."""
        return {name: math.nan if value is None else value for name, value in vars(self).items()}


def _check_rate(alpha: float | None) -> None:
    if alpha is not None:
        number(alpha, "alpha", above=0)


def _check_batches(batch_size: int | None, shuffle: bool) -> None:
    if batch_size is not None:
        integer(batch_size, "batch_size", at_least=1)
    flag(shuffle, "shuffle")


@dataclass(frozen=True)
class SDBP(Method):
    """Steepest descent: Δx = −α∇F. On one layer it is the delta rule, or LMS.

    Args:
        alpha: The learning rate. Steps within a batch are summed, not averaged. None derives it
            from the curvature of F. It is then cut after an epoch that raises F, which is undone,
            or that only circles the minimum.
        batch_size: Rows per update. None is batch mode, and 1 is incremental.
        shuffle: Present the rows in a new order each epoch, drawn from `train`'s seed.
    """

    alpha: float | None = None
    batch_size: int | None = None
    shuffle: bool = False

    def __post_init__(self) -> None:
        _check_rate(self.alpha)
        _check_batches(self.batch_size, self.shuffle)


@dataclass(frozen=True)
class MOBP(Method):
    """Momentum: Δx(k) = γΔx(k − 1) − (1 − γ)α∇F.

    Args:
        alpha: The learning rate, as for `SDBP`.
        gamma: The momentum coefficient, from 0 to below 1.
        batch_size: As for `SDBP`.
        shuffle: As for `SDBP`.
    """

    alpha: float | None = None
    gamma: float = 0.8
    batch_size: int | None = None
    shuffle: bool = False

    def __post_init__(self) -> None:
        _check_rate(self.alpha)
        number(self.gamma, "gamma", at_least=0, below=1)
        _check_batches(self.batch_size, self.shuffle)


@dataclass(frozen=True)
class VLBP(Method):
    """Momentum with a variable learning rate. A discarded update counts as an epoch.

    Args:
        alpha: The first learning rate. None derives it from the curvature of F.
        gamma: The momentum coefficient.
        eta: Multiplies α after a step that lowers F.
        rho: Multiplies α after a step that raises F by more than `zeta`, which is discarded.
        zeta: The rise in F that is tolerated: 0.04 is 4%.
    """

    alpha: float | None = None
    gamma: float = 0.8
    eta: float = 1.05
    rho: float = 0.7
    zeta: float = 0.04

    def __post_init__(self) -> None:
        _check_rate(self.alpha)
        number(self.gamma, "gamma", at_least=0, below=1)
        number(self.eta, "eta", above=1)
        number(self.rho, "rho", above=0, below=1)
        number(self.zeta, "zeta", at_least=0)


@dataclass(frozen=True)
class CGBP(Method):
    """Conjugate gradients with a golden-section search, reset every n iterations.

    Args:
        beta: "polak_ribiere", "fletcher_reeves" or "hestenes_stiefel".
        epsilon: The first distance tried along the unit direction.
        tol: The length to which the interval is reduced.
    """

    choices: ClassVar[tuple[str, ...]] = ("polak_ribiere", "fletcher_reeves", "hestenes_stiefel")

    beta: str = "polak_ribiere"
    epsilon: float = 0.05
    tol: float = 1e-3

    def __post_init__(self) -> None:
        choice(self.beta, "beta", self.choices)
        number(self.epsilon, "epsilon", above=0)
        number(self.tol, "tol", above=0)

    def _settings(self) -> dict[str, float]:
        return super()._settings() | {"beta": self.choices.index(self.beta)}


@dataclass(frozen=True)
class LMBP(Method):
    """Levenberg-Marquardt as in the textbook, in float64. An epoch is one accepted step.

    Args:
        mu: The first damping μ in Δx = −(JᵀJ + μI)⁻¹Jᵀv.
        nu: Multiplies μ after a rejected step, and divides it after an accepted one.
    """

    patience: ClassVar[int] = 10

    mu: float = 0.01
    nu: float = 10.0

    def __post_init__(self) -> None:
        number(self.mu, "mu", above=0)
        number(self.nu, "nu", above=1)


@dataclass(frozen=True)
class GeodesicLM(Method):
    """Levenberg-Marquardt tuned for speed: the default of `train`.

    Args:
        mu: The first damping. None derives it from F.
        accelerate: Bend each step along the valley of F (Transtrum and Sethna 2012).
        approximate: Find JᵀJ in float32 and from a sample of the rows while that is harmless.
            F and the gradient are always exact.
    """

    patience: ClassVar[int] = 15

    mu: float | None = None
    accelerate: bool = True
    approximate: bool = True

    def __post_init__(self) -> None:
        if self.mu is not None:
            number(self.mu, "mu", above=0)
        flag(self.accelerate, "accelerate")
        flag(self.approximate, "approximate")


@dataclass(frozen=True)
class BayesianLM(GeodesicLM):
    """`GeodesicLM` with weight decay set by the evidence (MacKay 1992; Foresee and Hagan 1997).

    It needs no validation rows, and estimates a noise level for each output. The history has
    "penalty" (α/β), "effective_parameters" and "log_evidence".

    Args:
        mu: As for `GeodesicLM`.
        accelerate: As for `GeodesicLM`.
        approximate: As for `GeodesicLM`.
        penalty: The first α/β.
        tol: Stop once recent epochs add less than this to the log posterior, per error.
        period: While α/β is nearly steady, update it and the evidence only every so many epochs.
            That can take half of an epoch's time.
    """

    refuses: ClassVar[dict[str, str]] = {"penalty": "it sets its own from the evidence"}

    penalty: float = 1.0
    tol: float = 1e-4
    period: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        integer(self.period, "period", at_least=1)
        number(self.penalty, "penalty", above=0)
        number(self.tol, "tol", at_least=0)


_NEEDS_ONE_FUNCTION = {"noise": "it compares gradients between epochs, which noise would spoil"}


@dataclass(frozen=True)
class LBFGS(Method):
    """Limited-memory BFGS (Nocedal 1980), for networks too large for a matrix.

    Args:
        memory: How many past steps shape the direction.
    """

    refuses: ClassVar[dict[str, str]] = _NEEDS_ONE_FUNCTION

    memory: int = 30

    def __post_init__(self) -> None:
        integer(self.memory, "memory", at_least=1, below=2**31)


@dataclass(frozen=True)
class SCG(Method):
    """Scaled conjugate gradients (Møller 1993). A rejected step counts as an epoch.

    Args:
        sigma: The distance over which gradients are differenced.
        damping: The first λ, which is added to the curvature.
    """

    refuses: ClassVar[dict[str, str]] = _NEEDS_ONE_FUNCTION

    sigma: float = 5e-5
    damping: float = 5e-7

    def __post_init__(self) -> None:
        number(self.sigma, "sigma", above=0)
        number(self.damping, "damping", above=0)


@dataclass(frozen=True)
class RProp(Method):
    """Resilient backpropagation (Riedmiller and Braun 1993): a step size for each parameter.

    Args:
        delta: The first step size.
        increase: Multiplies a step while its derivative keeps its sign.
        decrease: Multiplies it when the sign flips.
        delta_min: The smallest step size.
        delta_max: The largest step size.
    """

    delta: float = 0.1
    increase: float = 1.2
    decrease: float = 0.5
    delta_min: float = 1e-6
    delta_max: float = 50.0

    def __post_init__(self) -> None:
        number(self.increase, "increase", above=1)
        number(self.decrease, "decrease", above=0, below=1)
        number(self.delta_min, "delta_min", at_least=0)
        number(self.delta_max, "delta_max", above=0)
        number(self.delta, "delta", above=0, at_least=self.delta_min, at_most=self.delta_max)
