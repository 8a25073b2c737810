"""Class labels in Dask arrays."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from marquardt._base.labels import Labels, encode_labels
from marquardt._dask.blocks import for_each_piece, with_known_shape


def encode_block_labels(labels: Any, classes: Labels | None) -> tuple[Labels, Any]:
    """`encode_labels` for a Dask array. The one-hot rows are one too."""
    labels = with_known_shape(labels)
    labels = labels.rechunk(dict.fromkeys(range(1, labels.ndim), -1))
    if labels.size == 0:
        return encode_labels(np.empty(labels.shape), classes)
    found = [part for part in for_each_piece(_classes, labels) if part is not None and len(part)]
    classes, _ = encode_labels(np.concatenate(found) if found else [None], classes)
    labels = labels.reshape(-1, 1)
    chunks = labels.chunks[0], (len(classes),)
    meta = np.empty((0, 0), dtype=bool)
    return classes, labels.map_blocks(partial(_one_hot, classes), chunks=chunks, meta=meta)


# The rest runs on the workers.


def _classes(labels: Labels, first_row: int) -> Labels | None:
    try:
        return encode_labels(labels, None)[0] if len(labels) else None
    except ValueError as error:
        raise ValueError(f"in the block that starts at row {first_row}, {error}") from None


def _one_hot(classes: Labels, labels: Labels) -> Labels:
    return encode_labels(labels, classes)[1] if len(labels) else np.empty((0, len(classes)), bool)
