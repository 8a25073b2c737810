"""The clock and the progress bar of one fit."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from marquardt import _core
from marquardt._base.parallel import Poll
from marquardt._base.progress import is_watched, progress_bar
from marquardt._fitting.options import FitOptions


class Turn(NamedTuple):
    """What one job may use."""

    threads: int
    poll: Poll | None
    deadline: float

    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)


class Pacing:
    """Shared by all the jobs of a fit, whichever threads they run on."""

    def __init__(self, options: FitOptions, quiet_seconds: float) -> None:
        self._started = time.monotonic()
        self._limit = math.inf if options.time_limit is None else options.time_limit
        self._threads = options.threads or _core.default_threads()
        self._shown = is_watched() if options.progress is None else options.progress
        self._delay = 0.0 if options.progress else quiet_seconds
        self._lock = threading.Lock()
        self._bar: Any = None
        self._planned = self._begun = self._done = 0

    def seconds_left(self, share: float) -> float:
        """Until that share of the time limit is spent."""
        return max(share * self._limit - (time.monotonic() - self._started), 0.0)

    def expect(self, jobs: int) -> None:
        self._planned += jobs

    @contextmanager
    def turn(self, time_share: float, threads: int, poll: Poll | None) -> Iterator[Turn]:
        """Counts a job. It leaves the jobs that still wait as much time as it takes itself."""

        def watching() -> None:
            self._draw(0)
            if poll is not None:
                poll()

        with self._lock:
            rounds = math.ceil((self._planned - self._begun) * threads / self._threads)
            self._begun += 1
        deadline = time.monotonic() + self.seconds_left(time_share) / max(rounds, 1)
        yield Turn(threads, watching if self._shown else poll, deadline)
        if self._shown:
            self._draw(1)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _draw(self, finished: int) -> None:
        with self._lock:
            self._done += finished
            if time.monotonic() - self._started < self._delay:
                return
            if self._bar is None:
                self._bar = progress_bar("fit", self._planned, "run", self._done)
            self._bar.total = self._planned
            self._bar.update(self._done - self._bar.n)
