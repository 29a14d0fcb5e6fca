"""Edge lists: a line `n m`, then m lines `i j weight`, with vertices counted from 1."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

import edaforge as ef
from edaforge.files import read_text
from edaforge_plugins.problems.cells import read_cells, spaced, without_comments
from edaforge_plugins.problems.number_lines import (
    Numbers,
    check_variables,
    file_error,
    last_line_of,
    line_at,
)
from edaforge_plugins.problems.summed import MAX_VARIABLES

MAX_EDGES = 50_000_000
MAX_WEIGHT = 1e90

#: In text whose separators are spaces: two whole numbers, and whatever follows them.
HEADER = re.compile(r"^[ \t]*([0-9]+)[ \t]+([0-9]+)(?:[ \t](.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class EdgeList:
    """Weighted pairs of vertices, counted from 0. A pair may join a vertex to itself."""

    n: int
    pairs: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, entries: Numbers, n: int, first: int) -> "EdgeList":
        """From a file's rows `i j weight`, whose n vertices count from `first`."""
        ends, weights = entries.take(np.s_[:, :2]), entries.take(np.s_[:, 2])
        last, indices = first + n - 1, ends.values
        ends.refuse(
            (indices < first) | (indices > last) | (indices != np.floor(indices)),
            lambda index: f"the index {index} is not a whole number from {first} to {last}.",
        )
        weights.refuse(
            np.abs(weights.values) > MAX_WEIGHT,
            lambda weight: f"the weight {weight} is beyond the limit of ±{MAX_WEIGHT:g}.",
        )
        return cls(n, indices.astype(np.int64) - first, weights.values.copy())

    def diagonal(self) -> np.ndarray:
        """For each vertex, the weight that joins it to itself."""
        loops = self.pairs[:, 0] == self.pairs[:, 1]
        return np.bincount(self.pairs[loops, 0], self.weights[loops], self.n).astype(np.float64)

    def terms(
        self, pair_costs: ArrayLike, singles: ArrayLike = (), single_costs: ArrayLike = (0, 0)
    ) -> ef.Terms:
        """Terms on bits: `pair_costs` times each edge, and `single_costs` times `singles`."""
        edges = (self.pairs[:, 0] != self.pairs[:, 1]) & (self.weights != 0)
        vertices = np.flatnonzero(singles)
        blocks = [
            (self.pairs[edges], np.multiply.outer(self.weights[edges], pair_costs)),
            (vertices[:, None], np.multiply.outer(np.asarray(singles)[vertices], single_costs)),
        ]
        return ef.Terms.from_blocks(ef.Binary(self.n), blocks)


def read_edge_list(path: Path) -> EdgeList:
    """Read a plain or compressed file. Lines that repeat a pair stay, and so add up."""
    return parse_edge_list(path, without_comments(read_text(path)))


def parse_edge_list(path: Path, text: str) -> EdgeList:
    """The edge list in a file's text, which has no comments. Titles may come before it."""
    header = HEADER.search(spaced(text))
    if header is None:
        raise file_error(path, 1, "found no header with the numbers of variables and of entries.")
    line = line_at(text, header.start())
    if starts_with_number(header[3]):
        raise file_error(path, line, "expected a header of two numbers: variables and entries.")
    n, count = checked_sizes(path, line, float(header[1]), float(header[2]))
    entries = read_entries(path, text, header.end())
    entries.check_count(count, "entries", last_line_of(text))
    check_variables(path, line, n, 2 * count)
    edges = EdgeList.of(entries, n, first=1)
    warn_if_cut_short(entries, text)
    return edges


def starts_with_number(text: str | None) -> bool:
    return bool(re.match(r"\s*[-+.0-9]", text or ""))


def checked_sizes(path: Path, line: int, n: float, count: float) -> tuple[int, int]:
    """A header's numbers of variables and entries."""
    if not 1 <= n <= MAX_VARIABLES or count > MAX_EDGES:
        raise file_error(
            path,
            line,
            f"the header claims {n:.16g} variables and {count:.16g} entries; "
            f"the limits are 1 to {MAX_VARIABLES:,}, and {MAX_EDGES:,}.",
        )
    return int(n), int(count)


def read_entries(path: Path, text: str, start: int) -> Numbers:
    """The rows `i j weight` from a position of the text on."""
    return read_cells(path, text, start, width=3).as_lines("i", "j", "weight")


def warn_if_cut_short(entries: Numbers, text: str) -> None:
    """No count shows a cut inside the very last number."""
    if len(entries.values) and not text[-1].isspace():
        logging.getLogger("edaforge").warning(
            f"{entries.path}, line {entries.lines[-1, -1]}: no line break follows the last "
            f"weight, {entries.values[-1, -1]:.16g}. Check that the file was not cut short."
        )
