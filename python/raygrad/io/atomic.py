"""Writes a file whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields an empty file beside `path`, with its suffix, and renames it to `path` on success.

    On failure it is removed, and an earlier file stays as it was. A replaced file keeps its
    permissions, and a symbolic link is followed.
    """
    name = os.fspath(path)
    if os.path.exists(name) and not os.path.isfile(name):
        raise OSError(errno.EISDIR if os.path.isdir(name) else errno.EINVAL, "Not a file", name)
    target = Path(os.path.realpath(name))
    temporary = target.with_name(f".raygrad-{os.urandom(8).hex()}{Path(name).suffix}")
    try:
        temporary.touch(exist_ok=False)
        try:
            yield temporary
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        if error.errno and str(error.filename or temporary) == str(temporary):
            raise OSError(error.errno, error.strerror, name) from None
        raise
