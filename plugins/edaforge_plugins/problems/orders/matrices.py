"""Files that give a size and then matrices, whose rows may wrap anywhere."""

import re
from pathlib import Path

import numpy as np

from edaforge.files import read_text
from edaforge_plugins.problems.cells import read_cells, spaced, without_comments
from edaforge_plugins.problems.number_lines import (
    Numbers,
    file_error,
    last_line_of,
    line_at,
    read_numbers,
)

MAX_MATRIX = 5000
_LARGEST = 2.0**53
_ONLY_NUMBERS = re.compile(r"^[ \t]*(?:[-+]?\.?[0-9][-+.0-9eE]*+(?:[ \t]++|$))++$", re.MULTILINE)
_WORDS = re.compile(r'^[ \t,;"]*[^\W\d_]{2}.*', re.MULTILINE)
_MOST_IN_HEADER = 5  # jobs, machines, a seed and two bounds


def checked_size(path: Path, line: int, size: float, what: str, most: int) -> int:
    if not (1 <= size <= most and size % 1 == 0):
        message = f"the header claims {size:.16g} {what}; the limits are 1 to {most:,}."
        raise file_error(path, line, message)
    return int(size)


def entries(numbers: Numbers, count: int, last_line: int) -> np.ndarray:
    """The values, which must be `count` finite numbers."""
    numbers.as_rows(1).check_count(count, "numbers", last_line)
    too_large = np.abs(numbers.values) >= _LARGEST
    numbers.refuse(too_large, lambda number: f"the number {number} is not below 2^53 in size.")
    return numbers.values


def _header(path: Path, text: str, what: str) -> tuple[Numbers, int]:
    """The first line that holds only numbers, and where it ends. A title may stand above it."""
    if (found := _ONLY_NUMBERS.search(spaced(text))) is None:
        raise file_error(path, 1, f"found no header with {what}.")
    return read_numbers(path, found[0], line_at(text, found.start())), found.end()


def read_matrices(path: Path, count: int) -> np.ndarray:
    """`count` square matrices after their size, as QAPLIB and LOLIB have them."""
    text = without_comments(read_text(path))
    header, end = _header(path, text, "the number of items")
    n = checked_size(path, header.lines[0], header.values[0], "items", MAX_MATRIX)
    numbers = read_cells(path, text, end, width=n)
    if len(header.values) > min(n, 3):  # The first row follows on the line of the size.
        values = np.append(header.values[1:], numbers.values)
        numbers = Numbers(path, values, np.append(header.lines[1:], numbers.lines))
    return entries(numbers, count * n * n, last_line_of(text)).reshape(count, n, n)


def read_flow_shop(path: Path) -> np.ndarray:
    """The times, by machine and job.

    Beside Taillard's layout, it reads OR-Library's: for each job, pairs of a machine and a time.
    """
    text = without_comments(read_text(path))
    header, end = _header(path, text, "the numbers of jobs and machines")
    line = header.lines[0]
    if not 2 <= len(header.values) <= _MOST_IN_HEADER:
        message = "expected the numbers of jobs and machines, and at most a seed and two bounds."
        raise file_error(path, line, message)
    jobs = checked_size(path, line, header.values[0], "jobs", MAX_MATRIX)
    machines = checked_size(path, line, header.values[1], "machines", MAX_MATRIX)
    words = _WORDS.search(text, end)
    if words and not spaced(text[end : words.start()]).strip():
        end = words.end()  # "processing times :"
    if more := _WORDS.search(text, end):
        message = f"expected times, but found {more[0].strip()[:40]!r}. A file holds one instance."
        raise file_error(path, line_at(text, more.start()), message)
    numbers = read_cells(path, text, end, width=jobs)
    numbers.refuse(numbers.values < 0, lambda number: f"the time {number} is negative.")
    if _has_pairs(numbers.values, jobs, machines):
        times = numbers.take(slice(1, None, 2))
        return entries(times, jobs * machines, last_line_of(text)).reshape(jobs, machines).T
    times_by_machine = entries(numbers, jobs * machines, last_line_of(text))
    widths = np.unique(numbers.lines, return_counts=True)[1]
    if jobs != machines > 1 and (widths == machines).all():
        message = f"this looks like a row for each job. Give each machine a row of {jobs} times."
        raise file_error(path, numbers.lines[0], message)
    return times_by_machine.reshape(machines, jobs)


def _has_pairs(values: np.ndarray, jobs: int, machines: int) -> bool:
    if len(values) != 2 * jobs * machines:
        return False
    visited = values[::2].reshape(jobs, machines)
    return visited[0, 0] in (0, 1) and bool((visited == visited[0, 0] + np.arange(machines)).all())
