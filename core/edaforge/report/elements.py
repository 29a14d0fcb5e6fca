"""A page is built as a tree of elements, so that users' text can only ever be text."""

from importlib import resources
from xml.etree.ElementTree import Element, SubElement

from edaforge.report.panels import Panel
from edaforge.support.text import printable

LONGEST_TEXT = 2000
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def add(parent: Element, tag: str, text: object = None, css: str = "", **more: str) -> Element:
    child = SubElement(parent, tag, more | ({"class": css} if css else {}))
    child.text = None if text is None else printable(text, LONGEST_TEXT)
    return child


def new_page(title: str) -> tuple[Element, Element]:
    """The whole page, and the element that takes its contents."""
    page = Element("html", lang="en")
    head = add(page, "head")
    add(head, "meta", charset="utf-8")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", title)
    add(head, "style").text = (resources.files(__package__) / "style.css").read_text("utf-8")
    return page, add(add(page, "body"), "main")


def add_section(main: Element, heading: str) -> Element:
    add(main, "h2", heading)
    return add(main, "section")


def add_panel(section: Element, panel: Panel) -> None:
    figure = add(section, "figure", css="card")
    caption = add(figure, "figcaption")
    add(caption, "h3", panel.title)
    add(caption, "p", panel.caption, css="note")
    add(figure, "img", src=panel.image_uri(), alt=f"{panel.title}. {panel.caption}")
