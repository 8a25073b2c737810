"""Progress bars."""

from __future__ import annotations

import sys
from typing import Any


def progress_bar(title: str | None, total: int, unit: str, done: int = 0) -> Any:
    from tqdm.auto import tqdm  # its import takes longer than a small fit

    return tqdm(desc=title, total=total, unit=unit, initial=done)


def is_watched() -> bool:
    """Whether standard error is a terminal, or this is a notebook's kernel."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
