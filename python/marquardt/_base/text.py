"""Counts and lists in messages."""

from __future__ import annotations

from collections.abc import Iterable

MOST_LISTED = 12


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def enumerated(items: Iterable[str], most: int = MOST_LISTED) -> str:
    texts = list(items)
    rest = len(texts) - most
    return ", ".join(texts[:most]) + (f" and {rest:,} more" if rest > 0 else "")
