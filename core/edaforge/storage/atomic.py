"""Writes that either happen whole or not at all."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_PATIENCE_SECONDS = 5.0
_RETRY_SECONDS = 0.02
_held_views: set[Path] = set()


@contextmanager
def replacing(path: Path, patience: float = _PATIENCE_SECONDS) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk.

    Windows refuses to replace a file that another program has open, such as a reader or a virus
    scanner. This waits up to `patience` seconds for it to let go.
    """
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path, time.monotonic() + patience)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str, patience: float = _PATIENCE_SECONDS) -> None:
    """Replace `path` with this text, in UTF-8."""
    with replacing(path, patience) as file:
        file.write(text.encode())


def write_view(path: Path, text: str) -> None:
    """Replace a file that only shows people what is stored elsewhere.

    While a spreadsheet holds it open on Windows, it keeps its old text and the run goes on.
    """
    try:
        write_text(path, text, patience=0.0 if path in _held_views else 0.2)
        _held_views.discard(path)
    except PermissionError:
        if path not in _held_views:
            _held_views.add(path)
            logging.getLogger("edaforge").warning(
                "%s is not kept up to date while another program holds it.", path
            )


def _replace(partial: Path, path: Path, give_up_at: float) -> None:
    while True:
        try:
            partial.replace(path)
            return
        except PermissionError:
            if time.monotonic() >= give_up_at:
                raise
            time.sleep(_RETRY_SECONDS)
