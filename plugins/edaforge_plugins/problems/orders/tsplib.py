"""TSPLIB 95 files of the types TSP and ATSP."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

import edaforge as ef
from edaforge.files import read_text
from edaforge.terms import TourLength
from edaforge_plugins.problems.cells import read_cells
from edaforge_plugins.problems.number_lines import Numbers, file_error, line_at, plain
from edaforge_plugins.problems.orders.matrices import MAX_MATRIX, checked_size, entries

MAX_CITIES = 200_000

_KEYWORD = re.compile(r'^[ \t"]*([^\W\d]\w*)[ \t]*:?(.*)', re.MULTILINE)
_REMARK = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_PADDING = ' \t,;":'
_SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION")
_KEYS = ("TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT")
#: Each type's metric, and its number of coordinates.
_METRICS = {
    **{
        f"{name.upper()}_{axes}D": (name, axes) for name in ("euc", "man", "max") for axes in (2, 3)
    },
    "CEIL_2D": ("ceil", 2),
    "ATT": ("att", 2),
    "GEO": ("geo", 2),
    "XRAY1": ("xray1", 3),
    "XRAY2": ("xray2", 3),
}
#: Whether each form reads as the upper triangle by rows, and whether it has the diagonal.
_TRIANGLES = {
    f"{side}{diagonal}_{way}": ((side == "UPPER") == (way == "ROW"), bool(diagonal))
    for side in ("UPPER", "LOWER")
    for diagonal in ("", "_DIAG")
    for way in ("ROW", "COL")
}


class _Part(NamedTuple):
    """A keyword's line and the first word of its value, or a section's place in the text."""

    line: int
    word: str
    start: int
    stop: int


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.text = path, _REMARK.sub("", plain(read_text(path)))
        self.parts: dict[str, _Part] = {}
        line, position, found = 1, 0, _KEYWORD.search(self.text)
        while found and (key := found[1].upper()) != "EOF":
            line, position = line + self.text.count("\n", position, found.start()), found.start()
            following = _KEYWORD.search(self.text, found.end())
            stop = following.start() if following else len(self.text)
            word = found[2].strip(_PADDING).partition(" ")[0].upper()
            self._add(key, _Part(line, word, found.start(2), stop), found.end())
            found = following
        self.last_line = line_at(self.text, found.start() if found else len(self.text.rstrip()))

    def _add(self, key: str, part: _Part, line_end: int) -> None:
        """Keywords that change no distance, such as NAME and COMMENT, are passed over."""
        if key in self.parts:
            raise self.error(part, f"{key} comes a second time.")
        if key in _SECTIONS or key in _KEYS:
            self.parts[key] = part
        if key.endswith("_SECTION") and key not in _SECTIONS:
            raise self.error(part, f"{key[:40]} is not supported, only {', '.join(_SECTIONS)}.")
        has_data = self.text[line_end : part.stop].strip(_PADDING + "\n")
        if key not in _SECTIONS and has_data and key not in ("NAME", "COMMENT"):
            raise self.error(part, f"numbers follow {key[:40]!r}, which is not a section.")

    def error(self, part: _Part, message: str) -> ef.InputError:
        return file_error(self.path, part.line, message)

    def required(self, key: str) -> _Part:
        if key not in self.parts:
            raise file_error(self.path, self.last_line, f"the file ends without {key}.")
        return self.parts[key]

    def choice(self, key: str, allowed: list[str]) -> str:
        part = self.required(key)
        if part.word not in allowed:
            raise self.error(
                part, f"{key} {part.word[:40]!r} is not supported, only {', '.join(allowed)}."
            )
        return part.word

    def size(self, most: int) -> int:
        part = self.required("DIMENSION")
        if not re.fullmatch(r"[-+]?[0-9]+(\.0*)?", part.word):
            raise self.error(part, f"expected a whole number, but found {part.word[:40]!r}.")
        return checked_size(self.path, part.line, float(part.word), "cities", most)

    def numbers(self, section: str, width: int) -> tuple[Numbers, int]:
        """A section's numbers, and its last line."""
        part = self.required(section)
        text = self.text[: part.stop]
        return read_cells(self.path, text, part.start, width), line_at(text, len(text.rstrip()))

    def points(self, section: str, n: int, axes: int) -> np.ndarray:
        """The coordinates, in the order of the cities' numbers."""
        numbers, last_line = self.numbers(section, axes + 1)
        rows = numbers.as_lines("city", *"xyz"[:axes])
        rows.check_count(n, "cities", last_line)
        entries(numbers, rows.values.size, last_line)
        cities = rows.take((slice(None), 0))
        first = int(cities.values.min() != 0)
        is_first_mention = np.zeros(n, bool)
        is_first_mention[np.unique(cities.values, return_index=True)[1]] = True
        cities.refuse(
            ~is_first_mention | ~np.isin(cities.values, first + np.arange(n)),
            lambda city: f"city {city} comes twice, or is not one of {first} to {first + n - 1}.",
        )
        return rows.values[cities.values.argsort(), 1:]

    def matrix(self, n: int) -> np.ndarray:
        form = self.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
        numbers, last_line = self.numbers("EDGE_WEIGHT_SECTION", n)
        if form == "FULL_MATRIX":
            return entries(numbers, n * n, last_line).reshape(n, n)
        is_upper, has_diagonal = _TRIANGLES[form]
        values = entries(numbers, n * (n - 1) // 2 + n * has_diagonal, last_line)
        given, matrix = np.tri(n, k=0 if has_diagonal else -1, dtype=bool), np.zeros((n, n))
        matrix[given.T if is_upper else given] = values
        return matrix + matrix.T


def read_tsplib(path: Path) -> tuple[TourLength, np.ndarray | None]:
    """The tour's length, and where to draw each city if the file says so."""
    file = _File(path)
    if "TYPE" in file.parts:
        file.choice("TYPE", ["TSP", "ATSP"])
    kind = file.choice("EDGE_WEIGHT_TYPE", ["EXPLICIT", *_METRICS])
    n = file.size(MAX_MATRIX if kind == "EXPLICIT" else MAX_CITIES)
    drawn = (
        file.points("DISPLAY_DATA_SECTION", n, 2) if "DISPLAY_DATA_SECTION" in file.parts else None
    )
    if kind == "EXPLICIT":
        if drawn is None and "NODE_COORD_SECTION" in file.parts:
            axes = 3 if len(file.numbers("NODE_COORD_SECTION", 4)[0].values) == 4 * n else 2
            drawn = file.points("NODE_COORD_SECTION", n, axes)[:, :2]
        return TourLength(file.matrix(n)), drawn
    if weights := file.parts.get("EDGE_WEIGHT_SECTION"):
        raise file.error(weights, f"a matrix needs the EDGE_WEIGHT_TYPE EXPLICIT, not {kind}.")
    metric, axes = _METRICS[kind]
    points = file.points("NODE_COORD_SECTION", n, axes)
    if drawn is None:
        drawn = points[:, ::-1] if metric == "geo" else points[:, :2]  # north is up
    return TourLength.between(points, metric), drawn
