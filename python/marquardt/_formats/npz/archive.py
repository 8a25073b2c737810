"""Reading an .npz that may be damaged or hostile.

`numpy.load` allocates whatever an entry claims to need. Here an entry's shape and type are checked
against what the header expects before its values are read.
"""

from __future__ import annotations

import copy
import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from marquardt import _core
from marquardt._base.arrays import Array, Numbers, Shape, require_finite

_MOST_TEXT = 2**26  # bytes of the header, or of the labels
_NPY_HEADERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}


@contextmanager
def _as_damage(what: str) -> Iterator[None]:
    """zipfile, zlib and NumPy raise a dozen types of error for bad bytes."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{what} ({type(error).__name__}: {error!s:.200})") from error


class Archive:
    """The arrays of an open file, by name."""

    def __init__(self, file: BinaryIO) -> None:
        self._prefix = ""
        start = file.read(4)
        if not start or not b"PK\x03\x04".startswith(start):
            hint = "; for a .mat file, use load_matlab" if start == b"MATL" else ""
            what = f"it begins with {start!r}, not as an .npz" if start else "it is empty"
            raise ValueError(f"it is not a marquardt model file: {what}{hint}")
        with _as_damage("it is truncated or damaged"):
            self._zip = zipfile.ZipFile(file)

    def within(self, prefix: str) -> Archive:
        """The arrays whose names begin so, by the rest of their names."""
        part = copy.copy(self)
        part._prefix = prefix
        return part

    def header(self) -> Any:
        if "header.npy" not in self._zip.namelist():
            raise ValueError("it is not a marquardt model file: it has no header")
        text = self.small("header", (), "U")
        with _as_damage("it is not a marquardt model file: its header is not JSON"):
            return json.loads(text.item())

    def floats(self, name: str, count: int) -> Array:
        values = self._array(name, (count,), "f", 8 * count)
        if values.itemsize != 8:
            raise ValueError(f"the array {name} must be float64, but is {values.dtype}")
        require_finite(values, f"the array {name}")
        return values

    def small(self, name: str, shape: Shape, kinds: str) -> Numbers:
        """An array of any item size, such as text."""
        values = self._array(name, shape, kinds, _MOST_TEXT)
        if values.dtype.kind == "U" and values.reshape(-1).view(np.uint32).max() > 0x10FFFF:
            raise ValueError(f"the array {name} is damaged: it is not Unicode")
        return values

    def _array(self, name: str, shape: Shape, kinds: str, most_bytes: int) -> Numbers:
        name = self._prefix + name
        with self._open(name) as entry:
            with _as_damage(f"the array {name} is damaged"):
                found, _, dtype = _NPY_HEADERS[npy.read_magic(entry)](entry)
            if found != shape:
                raise ValueError(
                    f"the sizes disagree: the array {name} has shape {found}, but needs {shape}"
                )
            size = math.prod(shape) * dtype.itemsize
            if dtype.kind not in kinds or not dtype.itemsize or size > most_bytes:
                raise ValueError(f"the array {name} has the wrong type: {dtype}")
            if size + entry.tell() != self._zip.getinfo(f"{name}.npy").file_size:
                raise ValueError(f"the array {name} is truncated or damaged: it needs {size} bytes")
            _core.require_memory(3.0 * size, f"The array {name}", "The file may be damaged.")
            with _as_damage(f"the array {name} is damaged"):  # reading to the end checks the CRC
                values = np.frombuffer(entry.read(size), dtype).reshape(shape)
        return values.astype(dtype.newbyteorder("="))

    def _open(self, name: str) -> IO[bytes]:
        with _as_damage(f"the array {name} is missing or damaged"):
            info = self._zip.getinfo(f"{name}.npy")
            # zipfile bounds what the other methods unpack only after they have unpacked it.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError(f"compression method {info.compress_type}")
            return self._zip.open(info)
