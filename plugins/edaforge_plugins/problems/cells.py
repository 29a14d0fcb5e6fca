"""Rows of numbers as people type them and spreadsheets save them."""

import re
from pathlib import Path

from edaforge_plugins.problems.number_lines import (
    Numbers,
    file_error,
    line_at,
    plain,
    read_numbers,
)

_COMMENT = re.compile(r"[#%].*")
_COLUMN_NAMES = re.compile(r'[\s,;"]*[^\W\d].*')
_QUOTED_COMMA = re.compile(r'"[-+]?[0-9.]+,[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?"')
_COMMA_OUTSIDE_QUOTES = re.compile(r'("[^"\n]*")|,')
_NUMBER = r"[-+]?[.,]?[0-9](?:[0-9]|[.,][0-9])*+(?:[eE][-+]?[0-9]++)?"
_WORD_WITH = r"(?<![^\s;\"])[^\s;\"{0}]*+{0}[^\s;\"]*+"
_WITH_COMMA, _WITH_POINT = (re.compile(_WORD_WITH.format(mark)) for mark in (",", r"\."))
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?")


def without_comments(text: str) -> str:
    """Plain text, less everything from a `#` or `%` to the end of its line."""
    return _COMMENT.sub("", plain(text))


def spaced(text: str) -> str:
    """Text of the same length, with a space for each comma, semicolon and quote."""
    for separator in ',;"':
        text = text.replace(separator, " ")
    return text


def read_cells(path: Path, text: str, start: int, width: int) -> Numbers:
    """The numbers from a position on, where lines have `width` of them and may have column names.

    Commas are decimal marks if some line is complete without them as separators.
    """
    # Where a format counts its rows, skipping this line can hide none.
    if names := _COLUMN_NAMES.match(text, start):
        start = names.end()
    body, first_line = text[start:], line_at(text, start)
    if "," in body:
        cells = _COMMA_OUTSIDE_QUOTES.sub(r"\1\t", body) if _is_quoted_csv(body) else body
        if _has_commas_in_numbers(cells, width):
            body = _with_decimal_points(path, cells, first_line)
    return read_numbers(path, spaced(body), first_line)


def _is_quoted_csv(text: str) -> bool:
    """Whether commas separate the cells, and a number with a comma is therefore in quotes."""
    return ";" not in text and bool(_QUOTED_COMMA.search(text))


def _has_commas_in_numbers(text: str, width: int) -> bool:
    gap = r'[ \t;"]'
    complete = rf"^(?=.*,){gap}*+(?:{_NUMBER}(?:{gap}++|$)){{{width}}}$"
    return bool(re.search(complete, text, re.MULTILINE))


def _with_decimal_points(path: Path, text: str, first_line: int) -> str:
    """Spreadsheets use semicolons where the comma is the decimal mark. Elsewhere 1,234 is open."""
    commas = _WITH_COMMA.finditer(text)
    if ";" not in text and all(_THOUSANDS.fullmatch(word[0]) for word in commas):
        unclear, mark = _WITH_COMMA.search(text), "comma"
    else:
        unclear, mark = _WITH_POINT.search(text), "point"
    if unclear:
        raise file_error(
            path,
            first_line + line_at(text, unclear.start()) - 1,
            f"the {mark} in {unclear[0][:40]} may mark thousands. "
            "Write all decimals with a point, and no mark between thousands.",
        )
    return text.replace(",", ".")
