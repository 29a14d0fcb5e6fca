"""One writer to a folder at a time."""

from contextlib import AbstractContextManager
from pathlib import Path

import filelock

from edaforge.support.errors import InputError


def locked_folder(path: Path) -> AbstractContextManager[object]:
    """Make the folder if need be, and hold its lock until the `with` block ends."""
    if path.is_file():
        raise InputError(f"{path} is a file. Runs are kept in a folder.")
    try:
        path.mkdir(parents=True, exist_ok=True)
        return filelock.FileLock(path / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another run is writing to {path}.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from None
