"""Notices that a stored run's process has died, which a call of the objective may have caused."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

#: A run's folder has it during a sitting. It holds the evaluations that the sitting began with.
_MARK = "running"


@contextmanager
def marked_as_running(folder: Path, nfev: int | None) -> Iterator[None]:
    """`nfev` is None for a new run. Only a process that dies leaves the mark behind."""
    (folder / _MARK).write_text(f"{nfev}\n")
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / _MARK).unlink()


def may_have_crashed(folder: Path, nfev: int, *, at_first_death: bool) -> bool:
    """Whether the last sitting died, and was a resumed one that had got no further.

    A single death is more often a kill from outside, and so counts only `at_first_death`.
    """
    mark = folder / _MARK
    return mark.is_file() and (at_first_death or mark.read_bytes().strip() == b"%d" % nfev)
