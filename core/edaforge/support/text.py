"""Users' text and numbers, as people read them."""

import math
import re

# Where a spreadsheet may start a cell, whatever its separator, before what starts a formula.
_CELL_START, _FORMULA = r"(?:^|(?<=[;\t\r\n]))", r"""(?=[ "']*[-+=@])"""
_UNGUARDED, _GUARD = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")


def printable(text: object, longest: int | None = None) -> str:
    """One line with no control characters, cut in the middle if it is too long."""
    line = str(text)
    if longest is not None and len(line) > longest:
        line = f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in line)


def as_inert_text(text: str) -> str:
    """For a CSV cell: with an apostrophe before whatever a spreadsheet would take for a formula."""
    return _UNGUARDED.sub("'", text)


def without_guards(cell: str) -> str:
    """The text that `as_inert_text` was given."""
    return _GUARD.sub("", cell) if "'" in cell else cell


def number(value: float | None, digits: int = 8) -> str:
    """A dash stands for a figure that does not exist."""
    return "-" if value is None or math.isnan(value) else f"{value:.{digits}g}"
