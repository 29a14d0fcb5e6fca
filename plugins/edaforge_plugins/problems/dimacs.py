"""DIMACS CNF, WCNF with a `p` line, and the WCNF of 2022, which has none."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edaforge.files import read_text
from edaforge.models.arrays import offsets_of
from edaforge.terms import Clauses
from edaforge_plugins.problems.number_lines import (
    Numbers,
    check_variables,
    file_error,
    last_line_of,
    line_at,
    plain,
    read_numbers,
)
from edaforge_plugins.problems.summed import MAX_VARIABLES

MAX_CLAUSES = 50_000_000
MAX_SOFT_WEIGHT = 2**53
_TOO_HEAVY = "the soft weights add up to 2^53 or more, so their sums would not be exact."

# Each pattern starts with a line break, which is much quicker to search for than `^`.
_COMMENT = re.compile(r"\n[ \t]*[c#].*")
_P_LINE = re.compile(r"\n[ \t]*p[ \t].*")
_HEADER = re.compile(r"\s*p\s+(w?)cnf\s+([0-9]+)\s+([0-9]+)(?:\s+([0-9]+))?\s*")
_HARD_MARK = re.compile(r"\n[ \t]*h(?=[ \t])")
_SATLIB_END = re.compile(r"\n[ \t]*%\s*(?:0\s*)?\Z")
_STATED_COUNT = re.compile(r'\nc +"ncls": *([0-9]{1,18})')
_LONG_NUMBER = re.compile(r"[0-9]{16,309}")
_NUMBERS_ONLY = re.compile(r"\n[ \t]*(?:h[ \t]|[-0-9])[-0-9 \t]*(?=\n)")


class _Header(NamedTuple):
    weighted: bool
    variables: int
    clauses: int
    #: From this weight on, a clause is hard. It is an exact integer, or infinite.
    top: float


def read_dimacs(path: Path) -> tuple[int, Clauses]:
    """The number of variables and the clauses, of which the hard ones have an infinite cost."""
    # With a line break put in front, the lines of `text` count from 0.
    original = "\n" + plain(read_text(path)).lower()
    text = _SATLIB_END.sub("", _COMMENT.sub("\n", original))
    last_line = max(last_line_of(text) - 1, 1)
    header, start = _header(path, text)
    weighted = header is None or header.weighted
    body = _HARD_MARK.sub("\ninf", text[start:]) if weighted else text[start:]
    numbers = read_numbers(path, body, line_at(text, start) - 1)

    ends = _clause_ends(numbers.values, weighted)
    if len(ends) and not ends[-1]:
        raise file_error(path, last_line, "the last clause does not end in 0.")
    starts = np.roll(ends, 1)
    if header is None:
        _check_headerless(numbers, ends, original, last_line)
    elif (found := int(ends.sum())) != header.clauses:
        line = last_line if found < header.clauses else numbers.lines[starts][header.clauses]
        message = f"the header announces {header.clauses} clauses, but the file has {found}."
        raise file_error(path, line, message)

    is_literal = ~ends & ~starts if weighted else ~ends
    literals = numbers.take(is_literal)
    n = _number_of_variables(literals, header)
    if header:
        check_variables(path, line_at(text, start) - 1, n, len(literals.values))
    elif len(literals.values):
        largest = np.abs(literals.values).argmax()
        check_variables(path, literals.lines[largest], n, len(literals.values))
    if header and MAX_SOFT_WEIGHT < header.top < np.inf:
        _check_none_rounds_to_top(path, text, start, header.top)
    if weighted:
        costs = _costs(numbers.take(starts), float(header.top) if header else np.inf)
    else:
        costs = np.ones(ends.sum())
    return n, _simplified(ends.cumsum()[is_literal], literals.values.astype(np.int64), costs, n)


def _header(path: Path, text: str) -> tuple[_Header | None, int]:
    """The `p` line, if there is one, and where it ends. Titles may come before it."""
    found = _P_LINE.search(text)
    if found is None:
        return None, 0
    line, words = line_at(text, found.start()), _HEADER.fullmatch(found[0])
    if words is None or (words[4] and not words[1]):
        raise file_error(path, line, "expected 'p cnf n m' or 'p wcnf n m [top]'.")
    if early := _NUMBERS_ONLY.search(text, 0, found.start() + 1):
        raise file_error(path, line_at(text, early.start()), "a clause comes before the 'p' line.")
    variables, clauses = float(words[2]), float(words[3])
    if not 1 <= variables <= MAX_VARIABLES or clauses > MAX_CLAUSES:
        raise file_error(
            path,
            line,
            f"the header claims {variables:.16g} variables and {clauses:.16g} clauses; "
            f"the limits are 1 to {MAX_VARIABLES:,}, and {MAX_CLAUSES:,}.",
        )
    top = int(words[4]) if words[4] and float(words[4]) < np.inf else np.inf
    return _Header(bool(words[1]), int(variables), int(clauses), top), found.end()


def _clause_ends(values: np.ndarray, weighted: bool) -> np.ndarray:
    """Marks the zeros that end a clause. With weights, the zero after such a one is a weight."""
    zeros = values == 0
    if not weighted:
        return zeros
    positions = np.arange(len(values), dtype=np.int32)
    last_other = np.maximum.accumulate(np.where(zeros, -2, positions))
    return zeros & ((positions - last_other) % 2 == 1)


def _check_headerless(numbers: Numbers, ends: np.ndarray, original: str, last_line: int) -> None:
    """With no count to go by, only the layout can show that something is missing."""
    path = numbers.path
    if not len(ends):
        raise file_error(path, last_line, "found no 'p' line and no clause.")
    if ".cnf" in [suffix.lower() for suffix in path.suffixes[-2:]] and ".wcnf" not in path.suffixes:
        message = "a CNF file needs the line 'p cnf n m'. If these have weights, name it .wcnf."
        raise file_error(path, numbers.lines[0], message)
    numbers.refuse(
        ends != (np.diff(numbers.lines, append=-1) != 0),
        lambda _: "without a 'p' line, each line is a weight or 'h', then literals, then one 0.",
    )
    stated = _STATED_COUNT.search(original)
    if stated and ends.sum() < int(stated[1]):
        message = f'the "ncls" comment announces {stated[1]} clauses, but there are {ends.sum()}.'
        raise file_error(path, last_line, message)


def _number_of_variables(literals: Numbers, header: _Header | None) -> int:
    most, sizes = header.variables if header else MAX_VARIABLES, np.abs(literals.values)
    literals.refuse(
        (sizes > most) | (sizes != np.floor(sizes)),
        lambda literal: f"the literal {literal} names none of the variables 1 to {most}.",
    )
    return header.variables if header else int(sizes.max(initial=1))


def _check_none_rounds_to_top(path: Path, text: str, start: int, top: float) -> None:
    """As a float, a soft weight just under a huge `top` would pass for a hard one."""
    words = set(_LONG_NUMBER.findall(text, start))
    if soft := [word for word in words if MAX_SOFT_WEIGHT <= int(word) < top]:
        first = min(text.index(word, start) for word in soft)
        raise file_error(path, line_at(text, first) - 1, _TOO_HEAVY)


def _costs(weights: Numbers, top: float) -> np.ndarray:
    weights.refuse(weights.values < 0, lambda weight: f"the weight {weight} is negative.")
    hard = weights.values >= top
    soft = np.where(hard, 0.0, np.minimum(weights.values, MAX_SOFT_WEIGHT))
    weights.refuse(soft.cumsum() >= MAX_SOFT_WEIGHT, lambda _: _TOO_HEAVY)
    return np.where(hard, np.inf, weights.values)


def _simplified(owners: np.ndarray, literals: np.ndarray, costs: np.ndarray, n: int) -> Clauses:
    """Clauses with no literal twice, and none that always holds or costs nothing."""
    codes = np.sort((owners * n + np.abs(literals) - 1) * 2 + (literals < 0), kind="stable")
    codes = codes[np.diff(codes, prepend=-1) != 0]
    owners, variables = np.divmod(codes // 2, n)
    offsets = offsets_of(np.bincount(owners, minlength=len(costs)))
    matters = costs > 0
    matters[owners[np.diff(codes // 2, prepend=-1) == 0]] = False
    return Clauses(offsets, variables, codes % 2, costs).take(matters)
