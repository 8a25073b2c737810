"""The keywords that all the `fit` functions share: their types, defaults and checks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypedDict, Unpack

from marquardt._base import checks
from marquardt._fitting.policy import Hidden
from marquardt._optimize.loop import method_and_options
from marquardt._optimize.methods import Method


class FitKeywords(TypedDict, total=False):
    """What callers may pass. `FitOptions` has the defaults."""

    hidden: int | Iterable[int] | None
    members: int | None
    method: Method | None
    seed: int | None
    epochs: int | None
    time_limit: float | None
    threads: int | None
    progress: bool | None


class FitOptions(NamedTuple):
    """Every keyword of a fit, checked. None leaves the choice to the fit."""

    hidden: Hidden | None = None
    members: int | None = None
    method: Method | None = None
    seed: int = 0
    epochs: int | None = None
    time_limit: float | None = None
    threads: int | None = None
    progress: bool | None = None

    @classmethod
    def checked(cls, **keywords: Unpack[FitKeywords]) -> FitOptions:
        for name in keywords:
            if name not in cls._fields:
                raise TypeError(f"unknown keyword {name!r}; there are: {', '.join(cls._fields)}")
        given = {name: value for name, value in keywords.items() if value is not None}
        as_in_train = {name: given[name] for name in given.keys() - {"hidden", "members", "method"}}
        _, options = method_and_options(keywords.get("method"), None, as_in_train)
        hidden, members = keywords.get("hidden"), keywords.get("members")
        return cls(
            hidden=None if hidden is None else _hidden(hidden),
            members=None if members is None else checks.integer(members, "members", at_least=1),
            method=keywords.get("method"),
            seed=checks.seed(keywords.get("seed", 0)),
            epochs=options.epochs if "epochs" in given else None,
            time_limit=options.time_limit,
            threads=options.threads,
            progress=options.progress if "progress" in given else None,
        )


def _hidden(value: object) -> Hidden:
    sizes = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(checks.integer(size, "each size in hidden", at_least=1) for size in sizes)
