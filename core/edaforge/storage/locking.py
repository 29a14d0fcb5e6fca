"""One writer to a folder at a time."""

import errno
from contextlib import AbstractContextManager
from pathlib import Path

import filelock

from edaforge.support.errors import InputError

# How network file systems say that they have no flock. 524 is the Linux kernel's own ENOTSUPP.
_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, 524}


def locked_folder(path: Path) -> AbstractContextManager[object]:
    """Make the folder if need be, and hold its lock until the `with` block ends."""
    if path.is_file():
        raise InputError(f"{path} is a file. Runs are kept in a folder.")
    try:
        path.mkdir(parents=True, exist_ok=True)
        return _acquire(path)
    except filelock.Timeout as busy:
        # A marker file outlives a run that was killed on another host.
        raise InputError(
            f"Another run is writing to {path}. If you are sure that none is, "
            f"delete {busy.lock_file}."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from None


def _acquire(folder: Path) -> AbstractContextManager[object]:
    try:
        return filelock.FileLock(folder / ".lock", fallback_to_soft=False).acquire(blocking=False)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
    # The first try may only clear away the marker of a process that has died.
    return filelock.SoftFileLock(folder / ".lock-marker").acquire(timeout=0.2)
