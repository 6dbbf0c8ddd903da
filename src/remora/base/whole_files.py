"""Replacing a file so that a crash leaves the old content or the new, and never a part."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, draft: Path, data: bytes, *, mode: int | None = None, flush: bool = True) -> None:
    """Write `draft`, and put it in the place of `path`. Without a `mode`, a file that exists keeps its own.

    Writers that share a lock should share a draft's name, so that the next one clears away what a killed one left.
    Without `flush` the write is quicker, and safe against a kill but not against a power cut.
    """
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(path.stat().st_mode) if mode is None else mode
    try:
        # A link in the draft's place must not be followed.
        draft.unlink(missing_ok=True)
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else 0o600)
        ) as file:
            if mode is not None:
                with suppress(OSError):  # A FAT or SMB mount may have fixed modes, and refuse to change them.
                    draft.chmod(mode)
            file.write(data)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def flush_folder(folder: Path) -> None:
    """Put a folder's entries on the disk. Windows and some network file systems cannot, which is no error."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
