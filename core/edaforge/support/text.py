"""Users' text and numbers, as people read them."""

import math


def printable(text: object, longest: int | None = None) -> str:
    """One line with no control characters, cut in the middle if it is too long."""
    line = str(text)
    if longest is not None and len(line) > longest:
        line = f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in line)


def number(value: float | None, digits: int = 8) -> str:
    """A dash stands for a figure that does not exist."""
    return "-" if value is None or math.isnan(value) else f"{value:.{digits}g}"
