"""Independent training runs: what the searches and the studies have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from marquardt import _core
from marquardt._base import checks, seeds
from marquardt._base.parallel import Job, Poll, run_jobs
from marquardt._base.progress import progress_bar
from marquardt._data.rows import Data
from marquardt._network.network import Network
from marquardt._optimize.loop import method_and_options
from marquardt._optimize.methods import Method
from marquardt._optimize.options import Options, frozen_mask
from marquardt._optimize.run import Run
from marquardt._training.local_source import LocalSource

Result = TypeVar("Result")


class Executor(Protocol):
    """A `concurrent.futures` executor, a Dask client, or anything else that returns futures."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


class Trial(NamedTuple):
    """One run of a search.

    Attributes:
        net: The trained network.
        run: Its record.
        error: What it is judged by: the validation error if there is one, or else F + λxᵀx.
    """

    net: Network
    run: Run
    error: float


class Plan(NamedTuple):
    """How each of many networks is trained. It pickles, if the callback does."""

    method: Method
    options: Options

    @classmethod
    def of(cls, method: Method | None, keywords: Mapping[str, Any]) -> Plan:
        return cls(*method_and_options(method, None, keywords))

    def trial(self, start: Network, data: Data, threads: int, poll: Poll | None) -> Trial:
        """Trains a copy of `start`, so an executor may repeat it."""
        net = start.copy()
        options = self.options._replace(threads=threads, progress=False, sample_weight=data.weights)
        run = LocalSource(data).train(net, self.method, options, poll=poll)
        run.options = options._replace(threads=self.options.threads)
        if options.validation is not None:
            return Trial(net, run, run.checkpoint.best_validation)
        decay = options.penalty * float(net.x @ net.x) if options.penalty else 0.0
        return Trial(net, run, float(run.F[-1]) + decay)

    def seeds(self, count: int, name: str) -> list[int]:
        """Seeds for `count` runs. Asking for more leaves the first ones as they are."""
        count = checks.integer(count, name, at_least=1)
        _core.require_memory(4096.0 * count, f"The results of {name}={count}", "Ask for fewer.")
        return seeds.drawn(self.options.seed, count)

    def redrawn(self, net: Network, init: str, seed: int) -> Network:
        """A copy with new initial values for the free parameters."""
        fresh = net.copy()
        fresh._initialize(init, seed)
        if self.options.free is not None:
            np.copyto(fresh.x, net.x, where=frozen_mask(self.options.free, len(net.x)) != 0)
        return fresh

    def run_all(self, jobs: Sequence[Job[Result]], executor: Executor | None) -> list[Result]:
        """The results in order, from this machine's cores or from `executor`."""
        if executor is not None and not hasattr(executor, "submit"):
            raise TypeError(f"executor must have a submit method, got {executor!r:.80}")
        with ExitStack() as cleanup:
            bar = None
            if self.options.progress:
                bar = cleanup.enter_context(progress_bar(None, len(jobs), "run"))

            def counted(call: Callable[..., Result], *arguments: Any) -> Result:
                result = call(*arguments)
                if bar is not None:
                    bar.update()
                return result

            if executor is None:
                return run_jobs([partial(counted, job) for job in jobs], self.options.threads)
            futures = []
            for job in jobs:
                futures.append(executor.submit(job, self.options.threads or 1, None))
                cleanup.callback(futures[-1].cancel)
            return [counted(future.result) for future in futures]


def listed(values: Iterable[Any], name: str) -> list[Any]:
    """The entries of an argument that has one for each case."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list with an entry for each case, got {values!r:.80}")
    entries = list(values)
    if not entries:
        raise ValueError(f"{name} is empty")
    return entries


def network_for(plan: Plan, data: Data, hidden: int | Iterable[int], f: Sequence[str]) -> Network:
    """A network for `data`. `f` has the function of the hidden layers, then that of the last."""
    if plan.options.free is not None:
        raise ValueError("free indexes one network's x, so it cannot serve networks of many shapes")
    if isinstance(f, str) or not isinstance(f, Sequence) or len(f) != 2:
        raise ValueError(f"f must be a pair such as ('tansig', 'purelin'), got {f!r:.80}")
    units = list(hidden) if isinstance(hidden, Iterable) else [hidden] if hidden != 0 else []
    sizes = [data.P.shape[1], *units, data.T.shape[1]]
    return Network(sizes, [f[0]] * len(units) + [f[1]], seed=0)
