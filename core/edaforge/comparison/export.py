"""A comparison's tables as CSV, and its figures as image files."""

from __future__ import annotations

import csv
import io
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edaforge.storage.atomic import replacing
from edaforge.support.errors import InputError, suggest
from edaforge.support.text import as_inert_text, printable

if TYPE_CHECKING:
    from edaforge.comparison.results import Comparison

PLOT_FORMATS = ("png", "svg", "pdf")


def write_figure(comparison: Comparison, name: str, path: Path) -> None:
    from edaforge.plots.figures import FIGURES

    if name not in FIGURES:
        raise InputError(f"There is no figure '{name}'. {suggest(name, FIGURES)}")
    kind, figure = plot_format(path), FIGURES[name](comparison)
    with replacing(path) as image:
        figure.savefig(image, format=kind, dpi=130)


def plot_format(path: Path) -> str:
    """The image format that the suffix names."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in PLOT_FORMATS:
        raise InputError(f"A plot's name must end in .png, .svg or .pdf, which {path} does not.")
    return kind


def as_csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows(rows[:1])
    writer.writerows(map(csv_cell, row.values()) for row in rows)
    return text.getvalue()


def csv_cell(value: Any) -> Any:
    """A spreadsheet takes text that starts like a formula, "-inf" too, for one."""
    if isinstance(value, float) and not math.isfinite(value):
        value = "" if math.isnan(value) else str(value)
    return as_inert_text(printable(value)) if isinstance(value, str) else value
