"""Writing a file so that a crash or a full disk leaves the earlier one intact."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterator
from typing import BinaryIO

Path = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk.

    As with `open`, a link is followed, permissions stay, and a read-only file is refused.
    """
    path = os.fspath(path)
    exists = os.path.exists(path)
    if (exists and not os.path.isfile(path)) or not os.path.basename(path):
        with open(path, "wb") as file:  # a pipe or a device must not be replaced
            yield file
        return
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".marquardt-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if exists:
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == draft:
            error.filename = path
        raise
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)
