"""`write_report`, and the page about one run."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np

from edaforge.comparison.folder import holds_comparison, load_comparison
from edaforge.comparison.results import Comparison
from edaforge.data.feasibility import standing_of
from edaforge.report.comparisons import comparison_page
from edaforge.report.elements import LONGEST_TEXT, add, add_panel, add_section, new_page
from edaforge.report.panels import panels_by_section
from edaforge.report.variables import variable_sections
from edaforge.spaces.variables import plain
from edaforge.steps.result import Result
from edaforge.storage import StoredRun, load_run
from edaforge.storage.atomic import write_text
from edaforge.support.errors import InputError
from edaforge.support.text import number, printable

_MOST_VALUES, _MOST_OF_FRONT = 5000, 50


def write_report(
    run: str | os.PathLike[str] | StoredRun | Result | Comparison, file: str | os.PathLike[str]
) -> None:
    """Write one HTML page about a run or a comparison: its folder, checkpoint file or result.

    The page has no scripts and loads nothing. Nothing that a stored run names is executed.
    """
    path = Path(file)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report's name must end in .html, which {path} does not.")
    if isinstance(run, Result):
        run = StoredRun(run, {}, {}, None, None)
    if not isinstance(run, StoredRun | Comparison):
        run = load_comparison(run) if holds_comparison(Path(run)) else load_run(run)
    page = comparison_page(run) if isinstance(run, Comparison) else _page(run)
    write_text(path, f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n")


def _page(run: StoredRun) -> Element:
    title = _title(run.result)
    page, main = new_page(title)
    _add_summary(add(main, "header"), title, run.result)
    sections = list(panels_by_section(run).items())
    sections[1:1] = variable_sections(run.result).items()
    for heading, panels in sections:
        section = add_section(main, heading)
        for panel in panels:
            add_panel(section, panel)
    if run.result.front is None:
        card = add(add_section(main, "Best solution"), "div", css="card wide")
        _add_solution(card, run.result.x)
    elif run.result.x is not None:
        _add_front(main, run.result)
    if run.result.constraints:
        _add_constraints(add(add_section(main, "Constraints"), "div", css="card wide"), run.result)
    _add_settings(add_section(main, "Settings"), run)
    return page


def _title(result: Result) -> str:
    names = {part["kind"]: part["name"] for part in result.plugins}
    method = result.algorithm or f"{names.get('learner')} + {names.get('sampler')}"
    return f"{method} on {names.get('problem', 'objective')}"


def _add_summary(header: Element, title: str, result: Result) -> None:
    add(header, "p", "edaforge report", css="note")
    add(header, "h1", title)
    add(header, "p", result.message, css="verdict success" if result.success else "verdict")
    if result.front is None:
        figures = {f"best value ({result.direction})": _value_text(result.fun)}
    else:
        figures = {"solutions on the front": f"{len(result.fun) * result.feasible:,}"}
    if not result.feasible and result.violation < math.inf:
        figures["infeasible, by"] = number(result.violation, 4)
    figures |= {"evaluations": f"{result.nfev:,}", "generations": f"{result.nit:,}"}
    if result.differences:
        figures["fitness differences"] = f"{result.differences:,}"
    figures |= {"seconds": f"{result.seconds:,.2f}", "seed": str(result.seed)}
    tiles = add(header, "dl")
    for name, figure in figures.items():
        tile = add(tiles, "div", css="card")
        add(tile, "dt", name)
        add(tile, "dd", figure)


def _value_text(value: float) -> str:
    """A whole number keeps every digit."""
    return number(value, 16 if value % 1 == 0 else 10)


def _add_front(main: Element, result: Result) -> None:
    """The compromise, and the values of some solutions from all over the front."""
    (x, values), names = result.compromise(), [f"value{i}" for i in range(len(result.direction))]
    card = add(add_section(main, "Compromise"), "div", css="card wide")
    add(card, "p", _assignments(dict(zip(names, map(_value_text, values), strict=True))))
    _add_solution(card, x)
    shown = np.linspace(0, len(result.fun) - 1, min(len(result.fun), _MOST_OF_FRONT)).astype(int)
    rows = [(f"{row:,}", *map(_value_text, result.fun[row])) for row in shown.tolist()]
    card = add(add_section(main, "Values on the front"), "div", css="card wide")
    _add_table(add(card, "div", css="scroll"), [("solution", *names), *rows])
    note = f"{len(rows):,} of {len(result.fun):,}. front.csv has them all, with their variables."
    add(card, "p", note, css="note")


def _add_solution(card: Element, x: Any) -> None:
    if x is None:
        add(card, "p", "Nothing has been evaluated yet.", css="note")
        return
    values, box = plain(x), add(card, "div", css="scroll")
    if isinstance(values, dict):
        _add_table(box, list(values.items())[:_MOST_VALUES])
    else:
        words = [printable(value, LONGEST_TEXT) for value in values[:_MOST_VALUES]]
        if set(words) <= {"0", "1"}:
            words = ["".join(words[start : start + 10]) for start in range(0, len(words), 10)]
        add(box, "code").text = " ".join(words)
    if len(values) > _MOST_VALUES:
        rest = f"The first {_MOST_VALUES:,} of {len(values):,} values. result.json has them all."
        add(card, "p", rest, css="note")


def _add_constraints(card: Element, result: Result) -> None:
    words = "At the best solution. A constraint is met at 0 or less, and an equality at 0."
    add(card, "p", words, css="note")
    shown = result.constraints[:_MOST_VALUES]
    rows = [(each["name"], number(each["value"], 6), standing_of(each)) for each in shown]
    _add_table(add(card, "div", css="scroll"), rows)
    if len(shown) < len(result.constraints):
        add(card, "p", f"The first {_MOST_VALUES:,}. result.json has them all.", css="note")


def _add_settings(section: Element, run: StoredRun) -> None:
    plugins = [
        (part["kind"], part["name"], _assignments(part["options"])) for part in run.result.plugins
    ]
    _add_table(add(section, "div", css="card wide"), plugins)
    given = {name: value for name, value in run.settings.items() if value is not False}
    rows = [("run", _assignments(given)), ("versions", _assignments(run.versions))]
    if run.settings:
        _add_table(add(section, "div", css="card wide"), rows)


def _assignments(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items() if value is not None)


def _add_table(parent: Element, rows: Iterable[Sequence[Any]]) -> None:
    table = add(parent, "table")
    for name, *cells in rows:
        row = add(table, "tr")
        add(row, "th", name)
        for cell in cells:
            add(row, "td", str(cell))
