"""The page, built as a tree of elements so that users' text can only ever be text."""

import math
import os
from collections.abc import Iterable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from edaforge.report.panels import Panel, panels_by_section
from edaforge.spaces.variables import plain
from edaforge.steps.result import Result
from edaforge.storage import StoredRun, load_run
from edaforge.storage.atomic import write_text
from edaforge.support.errors import InputError
from edaforge.support.text import number, printable

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_LONGEST_TEXT, _MOST_VALUES = 2000, 5000


def write_report(
    run: str | os.PathLike[str] | StoredRun | Result, file: str | os.PathLike[str]
) -> None:
    """Write one HTML page about a run's folder, a checkpoint file or a result.

    The page has no scripts and loads nothing. Nothing that a stored run names is executed.
    """
    path = Path(file)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report's name must end in .html, which {path} does not.")
    if isinstance(run, Result):
        run = StoredRun(run, {}, {}, None, None)
    page = _page(run if isinstance(run, StoredRun) else load_run(run))
    write_text(path, f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n")


def _add(parent: Element, tag: str, text: object = None, css: str = "", **more: str) -> Element:
    child = SubElement(parent, tag, more | ({"class": css} if css else {}))
    child.text = None if text is None else printable(text, _LONGEST_TEXT)
    return child


def _page(run: StoredRun) -> Element:
    page, title = Element("html", lang="en"), _title(run.result)
    head = _add(page, "head")
    _add(head, "meta", charset="utf-8")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "title", title)
    _add(head, "style").text = (resources.files(__package__) / "style.css").read_text("utf-8")
    main = _add(_add(page, "body"), "main")
    _add_summary(_add(main, "header"), title, run.result)
    for heading, panels in panels_by_section(run).items():
        section = _section(main, heading)
        for panel in panels:
            _add_panel(section, panel)
    _add_solution(_add(_section(main, "Best solution"), "div", css="card wide"), run.result.x)
    _add_settings(_section(main, "Settings"), run)
    return page


def _title(result: Result) -> str:
    names = {part["kind"]: part["name"] for part in result.plugins}
    method = result.algorithm or f"{names.get('learner')} + {names.get('sampler')}"
    return f"{method} on {names.get('problem', 'objective')}"


def _section(main: Element, heading: str) -> Element:
    _add(main, "h2", heading)
    return _add(main, "section")


def _add_summary(header: Element, title: str, result: Result) -> None:
    _add(header, "p", "edaforge report", css="note")
    _add(header, "h1", title)
    _add(header, "p", result.message, css="verdict success" if result.success else "verdict")
    figures = {f"best value ({result.direction})": _value_text(result.fun)}
    if not result.feasible and not math.isnan(result.fun):
        figures["infeasible, by"] = number(result.violation, 4)
    figures |= {"evaluations": f"{result.nfev:,}", "generations": f"{result.nit:,}"}
    if result.differences:
        figures["fitness differences"] = f"{result.differences:,}"
    figures |= {"seconds": f"{result.seconds:,.2f}", "seed": str(result.seed)}
    tiles = _add(header, "dl")
    for name, figure in figures.items():
        tile = _add(tiles, "div", css="card")
        _add(tile, "dt", name)
        _add(tile, "dd", figure)


def _value_text(value: float) -> str:
    """A whole number keeps every digit."""
    return number(value, 16 if value % 1 == 0 else 10)


def _add_panel(section: Element, panel: Panel) -> None:
    figure = _add(section, "figure", css="card")
    caption = _add(figure, "figcaption")
    _add(caption, "h3", panel.title)
    _add(caption, "p", panel.caption, css="note")
    _add(figure, "img", src=panel.image_uri(), alt=f"{panel.title}. {panel.caption}")


def _add_solution(card: Element, x: Any) -> None:
    if x is None:
        _add(card, "p", "Nothing has been evaluated yet.", css="note")
        return
    values, box = plain(x), _add(card, "div", css="scroll")
    if isinstance(values, dict):
        _add_table(box, list(values.items())[:_MOST_VALUES])
    else:
        words = [printable(value, _LONGEST_TEXT) for value in values[:_MOST_VALUES]]
        if set(words) <= {"0", "1"}:
            words = ["".join(words[start : start + 10]) for start in range(0, len(words), 10)]
        _add(box, "code").text = " ".join(words)
    if len(values) > _MOST_VALUES:
        rest = f"The first {_MOST_VALUES:,} of {len(values):,} values. result.json has them all."
        _add(card, "p", rest, css="note")


def _add_settings(section: Element, run: StoredRun) -> None:
    plugins = [
        (part["kind"], part["name"], _assignments(part["options"])) for part in run.result.plugins
    ]
    _add_table(_add(section, "div", css="card wide"), plugins)
    given = {name: value for name, value in run.settings.items() if value is not False}
    rows = [("run", _assignments(given)), ("versions", _assignments(run.versions))]
    if run.settings:
        _add_table(_add(section, "div", css="card wide"), rows)


def _assignments(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items() if value is not None)


def _add_table(parent: Element, rows: Iterable[Sequence[Any]]) -> None:
    table = _add(parent, "table")
    for name, *cells in rows:
        row = _add(table, "tr")
        _add(row, "th", name)
        for cell in cells:
            _add(row, "td", str(cell))
