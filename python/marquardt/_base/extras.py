"""Optional libraries."""

from __future__ import annotations

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {module}, from the extra '{extra}': "
            f'run pip install ".[{extra}]" in marquardt\'s folder'
        ) from error
