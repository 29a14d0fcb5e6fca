"""The layouts of QUBO files: Biq Mac's edge list, OR-Library's, qbsolv's and dimod's COO."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

import edaforge as ef
from edaforge.files import read_text
from edaforge_plugins.problems import edge_lists
from edaforge_plugins.problems.cells import read_cells, spaced, without_comments
from edaforge_plugins.problems.edge_lists import EdgeList
from edaforge_plugins.problems.number_lines import (
    Numbers,
    check_variables,
    file_error,
    last_line_of,
    line_at,
)

_P_LINE = re.compile(r"^[ \t]*p[ \t]+qubo\b.*", re.MULTILINE | re.IGNORECASE)
_P_FIELDS = re.compile(r"\s*\S+\s+\S+\s+\S+\s+([0-9]+)\s+([0-9]+)\s+([0-9]+)\s*")
_C_COMMENT = re.compile(r"^[ \t]*[cC].*", re.MULTILINE)
_VARTYPE = re.compile(r'^[ \t"]*#.*?vartype[ \t]*[:=][ \t]*([-\w.]+)', re.MULTILINE | re.IGNORECASE)
_PROBLEM_COUNT = re.compile(r"^[ \t]*([0-9]+)[ \t]*$", re.MULTILINE)
_ROW = re.compile(r"^[ \t]*[-+.0-9]+[ \t]+[-+.0-9]+[ \t]+[-+.0-9]", re.MULTILINE)
_NUMBERS_ONLY = re.compile(r"^[ \t]*[-+.]*[0-9][.0-9]*(?:[ \t]+[-+.0-9]|[ \t]*$)", re.MULTILINE)


@dataclass(frozen=True)
class Quadratic:
    """The function sum_i q_ii v_i + multiple * sum q_ij v_i v_j, over the listed entries."""

    entries: EdgeList
    #: 2 where the file has one triangle of a symmetric matrix.
    multiple: int = 1
    #: The direction that the layout prescribes.
    direction: Literal["minimize", "maximize"] = "minimize"
    #: Whether v is the spin 2x - 1, rather than the bit x.
    on_spins: bool = False


def read_qubo(path: Path, instance: int | None) -> Quadratic:
    """The function in a file of any layout. `instance` picks one of several, counting from 1."""
    original = read_text(path)
    text = without_comments(original)
    words = spaced(text)
    header = edge_lists.HEADER.search(words)
    has_header = header is not None and not edge_lists.starts_with_number(header[3])
    vartype = _VARTYPE.search(original) if "#" in original and not has_header else None
    if program := _P_LINE.search(words, 0, header.start() if header else len(words)):
        quadratic = _qbsolv(path, text, program)
    elif header and has_header and (count := _PROBLEM_COUNT.search(words, 0, header.start())):
        return _or_library(path, text, count, instance)
    elif not has_header and (row := _ROW.search(words)):
        quadratic = _coo(path, text, row.start(), vartype)
    else:
        quadratic = Quadratic(edge_lists.parse_edge_list(path, text), multiple=2)
        if _has_both_triangles(quadratic.entries):
            raise ef.InputError(
                f"{path} lists both triangles of a symmetric matrix. An entry off "
                "the diagonal counts twice, so list only one."
            )
    _chosen(path, 1, instance)
    return quadratic


def _chosen(path: Path, count: int, instance: int | None) -> int:
    if instance is None and count > 1:
        raise ef.InputError(
            f"{path} holds {count} problems. Choose one with instance=1 to {count}."
        )
    if (instance or 1) > count:
        raise ef.InputError(f"{path} has no instance {instance}: it holds {count}.")
    return instance or 1


def _or_library(path: Path, text: str, stated: re.Match[str], instance: int | None) -> Quadratic:
    """The number of problems, then an edge list for each. They are to be maximised."""
    numbers = read_cells(path, text, stated.end(), width=3)
    problems = _split_at_headers(numbers, last_line_of(text))
    if len(problems) != float(stated[1]):
        message = f"OR-Library's layout announces {stated[1]:.20} problems here"
        line = line_at(text, stated.start())
        raise file_error(path, line, f"{message}, but the file has {len(problems)}.")
    n, line, entries = problems[_chosen(path, len(problems), instance) - 1]
    check_variables(path, line, n, 2 * len(entries.values))
    if entries is problems[-1][2]:
        edge_lists.warn_if_cut_short(entries, text)
    matrix = EdgeList.of(entries, n, first=1)
    return Quadratic(matrix, 1 if _has_both_triangles(matrix) else 2, "maximize")


def _split_at_headers(numbers: Numbers, last_line: int) -> list[tuple[int, int, Numbers]]:
    """For each edge list, its number of variables, its header's line and its entries."""
    problems: list[tuple[int, int, Numbers]] = []
    start, total = 0, len(numbers.values)
    while start < total:
        line = numbers.lines[start]
        sizes = numbers.values[start : numbers.lines.searchsorted(line, side="right")]
        if len(sizes) != 2 or (sizes < 0).any() or (sizes != np.floor(sizes)).any():
            message = "expected the next problem's numbers of variables and of entries."
            raise file_error(numbers.path, line, message)
        n, count = edge_lists.checked_sizes(numbers.path, line, *sizes)
        start += 2 + 3 * count
        entries = numbers.take(np.s_[start - 3 * count : start]).as_lines("i", "j", "weight")
        entries.check_count(count, "entries", last_line)
        problems.append((n, line, entries))
    return problems


def _qbsolv(path: Path, text: str, program: re.Match[str]) -> Quadratic:
    """`p qubo topology maxNodes nNodes nCouplers`, then each node and each coupler once."""
    line, fields = line_at(text, program.start()), _P_FIELDS.fullmatch(program[0])
    if fields is None:
        raise file_error(path, line, "expected 'p qubo topology maxNodes nNodes nCouplers'.")
    most, nodes, couplers = map(float, fields.groups())
    n, count = edge_lists.checked_sizes(path, line, most, nodes + couplers)
    text = text[: program.end()] + _C_COMMENT.sub("", text[program.end() :])
    entries = edge_lists.read_entries(path, text, program.end())
    check_variables(path, line, n, 2 * min(count, len(entries.values)))
    matrix, firsts = EdgeList.of(entries, n, first=0), entries.take(np.s_[:, 0])
    rows, columns = matrix.pairs.T
    firsts.refuse(rows > columns, lambda _: "a coupler's smaller node must come first.")
    repeated = np.ones(len(rows), bool)
    repeated[np.unique(rows * n + columns, return_index=True)[1]] = False
    firsts.refuse(repeated, lambda _: "this node or coupler is listed a second time.")
    entries.take(rows == columns).check_count(int(nodes), "nodes", last_line_of(text))
    entries.take(rows != columns).check_count(int(couplers), "couplers", last_line_of(text))
    edge_lists.warn_if_cut_short(entries, text)
    return Quadratic(matrix)


def _coo(path: Path, text: str, start: int, vartype: re.Match[str] | None) -> Quadratic:
    """Lines `i j bias` alone, perhaps under `# vartype=SPIN`. dimod ends with no line break."""
    kind = vartype[1].upper() if vartype else "BINARY"
    if vartype and kind not in ("BINARY", "SPIN"):
        line = line_at(vartype.string, vartype.start())
        raise file_error(path, line, f"the vartype is BINARY or SPIN, not {kind:.40}.")
    # Nothing counts the lines, so a damaged first one must not pass for a title.
    if early := _NUMBERS_ONLY.search(spaced(text[:start])):
        start = early.start()
    entries = edge_lists.read_entries(path, text, start)
    indices = entries.take(np.s_[:, :2])
    if not (vartype or ".coo" in map(str.lower, path.suffixes) or (indices.values == 0).any()):
        raise file_error(
            path,
            entries.lines[0, 0],
            "expected a header of two numbers: variables and entries. If this is dimod's COO, "
            "which counts from 0, put the line '# vartype=BINARY' first.",
        )
    n = max(indices.values.max(), 0) + 1
    check_variables(path, indices.lines.flat[indices.values.argmax()], n, indices.values.size)
    return Quadratic(EdgeList.of(entries, int(n), first=0), on_spins=kind == "SPIN")


def _has_both_triangles(matrix: EdgeList) -> bool:
    rows, columns = matrix.pairs.T
    upper, lower = rows < columns, rows > columns
    if not 0 < upper.sum() == lower.sum():
        return False
    above, below = (rows * matrix.n + columns)[upper], (columns * matrix.n + rows)[lower]
    return np.array_equal(np.sort(above), np.sort(below)) and np.array_equal(
        matrix.weights[upper][above.argsort()], matrix.weights[lower][below.argsort()]
    )
