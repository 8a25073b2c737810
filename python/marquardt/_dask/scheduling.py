"""Making Dask tasks, and deciding where their results stay."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

from marquardt import _core
from marquardt._base.extras import require

Delayed = Any


def stage(
    name: str, function: Callable[..., object], arguments: Iterable[Iterable[object]]
) -> list[Delayed]:
    """A task for each list of arguments, in a group of their own.

    If passes shared a group, Dask would take a large one with few blocks behind it for the roots of
    a graph, and deal it out with no regard to where the blocks lie.
    """
    delayed = require("dask", "dask").delayed(function, pure=False)
    group = f"marquardt_{name}-{uuid4().hex}"
    return [delayed(*own, dask_key_name=(group, k)) for k, own in enumerate(arguments)]


def computed(tasks: Sequence[Delayed]) -> Any:
    return require("dask", "dask").compute(*tasks, optimize_graph=False)


def kept(tasks: Sequence[Delayed], size: float) -> list[Delayed]:
    """Held in memory from now on. Workers spill to disk, but Dask's local schedulers cannot."""
    if _client() is None and size > _core.available_memory() / 4:
        return list(tasks)
    return list(require("dask", "dask").persist(*tasks))


def balanced(tasks: Sequence[Delayed], work: Sequence[int]) -> list[Delayed]:
    """Kept results, moved once so that each thread has about the same work.

    Dask places a result by how quickly it was made, and every pass waits for the busiest worker.
    """
    client, result = _client(), list(tasks)
    if client is None:
        return result
    futures = client.futures_of(result)
    require("distributed", "dask").wait(futures)
    holders, threads = client.who_has(futures), client.nthreads()
    held: dict[str, dict[int, int]] = {worker: {} for worker in threads}
    for k, task in enumerate(tasks):
        # One that failed or was lost has no holder. The first pass reports it or remakes it.
        for worker in set(holders[task.key][:1]) & set(held):
            held[worker][k] = work[k]
    for k, worker in moves(held, threads).items():
        (copy,) = stage("block", _itself, [[tasks[k]]])
        result[k] = client.persist(copy, workers=[worker], allow_other_workers=True)
    return result


def moves(held: Mapping[str, Mapping[int, int]], threads: Mapping[str, int]) -> dict[int, str]:
    """New workers for some of the blocks. `held` has the work in each block of each worker."""
    movable = {worker: dict(blocks) for worker, blocks in held.items()}
    load = {worker: sum(blocks.values()) for worker, blocks in held.items()}

    def time(worker: str, more: int = 0) -> float:
        return (load[worker] + more) / threads[worker]

    def helpful_move(busy: str) -> tuple[int, str] | None:
        for k, work in sorted(movable[busy].items(), key=lambda block: -block[1]):
            idle = min(load, key=lambda worker: time(worker, work))
            if time(idle, work) < time(busy):
                return k, idle
        return None

    destinations = {}
    for busy in sorted(load, key=time, reverse=True):
        while (move := helpful_move(busy)) is not None:
            k, idle = move
            destinations[k] = idle
            work = movable[busy].pop(k)
            load[busy] -= work
            load[idle] += work
    return destinations


def _client() -> Any:
    """The current scheduler is a method of a cluster's client, or else a plain function."""
    return getattr(require("dask.base", "dask").get_scheduler(), "__self__", None)


def _itself(value: object) -> object:
    return value
