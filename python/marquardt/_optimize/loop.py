"""The Python side of the one loop: resuming, callbacks, progress, and the `Run` that results."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array
from marquardt._base.parallel import Poll
from marquardt._base.progress import progress_bar
from marquardt._base.warn import warn
from marquardt._optimize.history import History, as_reported
from marquardt._optimize.methods import MOBP, SDBP, GeodesicLM, Method
from marquardt._optimize.options import Options, frozen_mask
from marquardt._optimize.run import Checkpoint, Run
from marquardt._optimize.stop import Stop

_DEFAULT_METHOD, _DEFAULT_OPTIONS, _NOTHING = GeodesicLM(), Options(), np.empty(0)


class RunSums(NamedTuple):
    """Each is a `_core.Problem` or an `Evaluator`. `noiseless` gives F if `training` has noise."""

    training: Any
    noiseless: Any = None
    validation: Any = None


def method_and_options(
    method: Method | None, resume: Run | None, keywords: Mapping[str, Any]
) -> tuple[Method, Options]:
    """The method and options of a call: those given, then the resumed run's, then the defaults."""
    if resume is not None and not isinstance(resume, Run):
        raise TypeError(f"resume must be a Run, got {resume!r:.80}")
    if method is None:
        method = _DEFAULT_METHOD if resume is None else resume.method
    elif not isinstance(method, Method) or not method._rule:
        raise TypeError(f"method must be an instance such as LMBP(), got {method!r:.80}")
    options = (_DEFAULT_OPTIONS if resume is None else resume.options).updated(keywords)
    for name, reason in method.refuses.items():
        if getattr(options, name):
            raise ValueError(f"{type(method).__name__} cannot take {name}: {reason}")
    if keywords.get("patience") is not None and options.validation is None:
        raise ValueError("patience counts epochs of validation error, so it needs validation=")
    return method, options


def _starting_point(
    sums: RunSums, x: Array, method: Method, options: Options, resume: Run | None
) -> Checkpoint:
    fresh = Checkpoint(0, x, {}, _NOTHING, math.inf, 0)
    if resume is None:
        return fresh
    saved = resume.checkpoint
    if len(saved.x) != len(x):
        raise ValueError(f"resume is a run with {len(saved.x)} parameters, not {len(x)}")
    fresh = fresh._replace(epoch=saved.epoch, best_epoch=saved.epoch)
    if not (np.array_equal(x, saved.x) or np.array_equal(x, saved.best_x)):
        return fresh
    goes_on = method == resume.method and _state_still_suits(sums, options, resume)
    return saved if goes_on else saved._replace(state={})


def _state_still_suits(sums: RunSums, options: Options, resume: Run) -> bool:
    """The α, μ or step sizes that one problem has worn down would stall a method on another."""
    for name in "free", "bound", "penalty", "loss":
        now, before = getattr(options, name), getattr(resume.options, name)
        if now is not before and not np.array_equal(now, before):
            return False
    if resume.stop not in (Stop.GRADIENT, Stop.NO_PROGRESS):
        return True  # also with other rows, which may be the next part of a stream
    exact = sums.noiseless or sums.training
    request = [_core.Request(options.threads or 0)] if isinstance(exact, _core.Problem) else []
    return math.isclose(sum(exact.errors(resume.x, *request)), resume.F[-1])


def run_loop(
    sums: RunSums,
    x: Array,
    method: Method,
    options: Options,
    resume: Run | None = None,
    poll: Poll | None = None,
) -> Run:
    """Minimise from `x`, which is changed in place."""
    start = _starting_point(sums, x, method, options, resume)
    bar = progress_bar(type(method).__name__, options.epochs, "epoch") if options.progress else None
    observed = bar is not None or options.callback is not None
    gather = History(resume).extended if observed or resume is not None else as_reported

    def run_from(names: list[str], rows: Array, path: Array, checkpoint: tuple[Any, ...]) -> Run:
        return Run(method, options, *gather(names, rows, path), None, Checkpoint._make(checkpoint))

    def observe(*report: Any) -> bool:
        run = run_from(*report)
        if bar is not None:
            bar.set_postfix_str(f"F={run.F[-1]:.4g}", refresh=False)
            bar.update()
        return options.callback is not None and bool(options.callback(run))

    limits = (
        options.epochs,
        math.inf if options.time_limit is None else options.time_limit,
        -1 if options.mse_goal is None else options.mse_goal * sum(sums.training.weight),
        options.patience or method.patience,
    )
    frozen = None if options.free is None else frozen_mask(options.free, len(x))
    try:
        stop, report = _core.minimize(
            sums,
            method._rule,
            method._settings(),
            x,
            start,
            limits,
            (options.penalty, options.bound or math.inf, frozen),
            (options.noise, options.seed, options.threads or 0, options.record_path),
            observe if observed else None,
            poll,
        )
    finally:
        if bar is not None:
            bar.close()

    run = run_from(*report)
    run.stop = Stop(stop)
    if run.checkpoint.best_x.size:
        x[:] = run.checkpoint.best_x
    if run.stop is Stop.DIVERGED:
        _warn_of_divergence(run)
    return run


def _warn_of_divergence(run: Run) -> None:
    where = f"in epoch {run.epochs + 1} of {run.method!r}"
    if isinstance(run.method, SDBP | MOBP) and run.method.alpha is not None:
        cause = f"F overflowed {where}: the learning rate α (alpha) is too large"
    else:
        cause = f"F or its derivatives are not finite {where}: check the scale of the problem"
    warn(f"{cause}. The weights are still finite.", RuntimeWarning)
