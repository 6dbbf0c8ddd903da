"""Reading a path that may turn out to be a link, a FIFO, a device or huge."""

import errno
import os
import stat

_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOCTTY", 0) | getattr(os, "O_BINARY", 0)
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)

SYMLINK = "a symbolic link, which is not followed"
NOT_REGULAR = "not a regular file"


class Unreadable(Exception):
    """The path exists but cannot be used. `reason` is a phrase for the user."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def too_large(limit: int) -> str:
    return f"larger than the limit of {limit / 2**20:g} MiB"


def cannot_read(error: OSError) -> str:
    return f"cannot be read: {error.strerror or error}"


def read_regular(path: str | os.PathLike[str], limit: int, *, follow: bool = True) -> tuple[bytes, os.stat_result]:
    """The bytes, and the status from before they were read, so that a write in between shows as a later change.

    Raises `FileNotFoundError` or `Unreadable`, and never blocks.
    """
    try:
        if not follow and not _NO_FOLLOW and os.path.islink(path):
            raise Unreadable(SYMLINK)
        descriptor = os.open(path, _FLAGS if follow else _FLAGS | _NO_FOLLOW)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise Unreadable(NOT_REGULAR)
            if status.st_size > limit:
                raise Unreadable(too_large(limit))
            data = b""
            while chunk := os.read(descriptor, max(status.st_size - len(data), 65536)):
                data += chunk
                if len(data) > limit:
                    raise Unreadable(too_large(limit))
            return data, status
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path)) from None
    except OSError as error:
        raise Unreadable(SYMLINK if error.errno == errno.ELOOP and not follow else cannot_read(error)) from error


def read_or_empty(path: str | os.PathLike[str], *, follow: bool = True) -> bytes:
    """The bytes, or none if the file is missing or unusable. That suits git's own files."""
    try:
        return read_regular(path, 2**30, follow=follow)[0]
    except (FileNotFoundError, Unreadable):
        return b""
