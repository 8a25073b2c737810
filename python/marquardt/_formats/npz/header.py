"""Checked access to the JSON header of a model file."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, TypeVar

from marquardt._base import checks
from marquardt._base.names import Names

Record = TypeVar("Record")
_types_of: Callable[[type], dict[str, Any]] = cache(typing.get_type_hints)


@dataclasses.dataclass(frozen=True)
class Entry:
    """A JSON value, and where it is, such as `header.members[0].sizes`, for errors."""

    value: Any
    path: str

    def __getitem__(self, key: str) -> Entry:
        if key not in self._of(dict, "an object"):
            raise ValueError(f"{self.path} lacks {key!r}")
        return Entry(self.value[key], f"{self.path}.{key}")

    def get(self, key: str, default: Any = None) -> Entry:
        """For a key that earlier versions lack."""
        return Entry(self._of(dict, "an object").get(key, default), f"{self.path}.{key}")

    def items(self, count: int | None = None) -> list[Entry]:
        values = self._of(list, "a list")
        if count not in (None, len(values)):
            raise ValueError(
                f"the sizes disagree: {self.path} has {len(values)} entries, but needs {count}"
            )
        return [Entry(value, f"{self.path}[{i}]") for i, value in enumerate(values)]

    def text(self) -> str:
        return str(self._of(str, "text"))

    def flag(self) -> bool:
        return bool(self._of(bool, "true or false"))

    def integer(self, at_least: int = 0, below: int = 2**62) -> int:
        value = self._of(int, "a whole number")
        return checks.integer(value, self.path, at_least=at_least, below=below)

    def number(self, above: float | None = None, at_least: float | None = None) -> float:
        value = self.integer(-(2**62)) if type(self.value) is int else self._of(float, "a number")
        return checks.number(value, self.path, above=above, at_least=at_least)

    def names(self, count: int) -> Names | None:
        return None if self.value is None else tuple(name.text() for name in self.items(count))

    def record(self, kind: type[Record]) -> Record:
        """A dataclass of text, numbers and tuples of them. A field with a default may be absent."""
        types, values = _types_of(kind), {}
        for field in dataclasses.fields(kind):  # type: ignore[arg-type]
            if field.name in self._of(dict, "an object") or field.default is dataclasses.MISSING:
                values[field.name] = self[field.name]._as(types[field.name])
        return kind(**values)

    def _as(self, kind: Any) -> Any:
        if typing.get_origin(kind) is tuple:
            return tuple(item._as(typing.get_args(kind)[0]) for item in self.items())
        if isinstance(kind, UnionType):  # with None
            return None if self.value is None else self._as(typing.get_args(kind)[0])
        readers: dict[type, Any] = {
            str: self.text,
            int: self.integer,
            float: self.number,
            bool: self.flag,
        }
        return readers[kind]()

    def _of(self, kind: type, description: str) -> Any:
        if type(self.value) is not kind:
            raise ValueError(f"{self.path} must be {description}, got {self.value!r:.80}")
        return self.value
