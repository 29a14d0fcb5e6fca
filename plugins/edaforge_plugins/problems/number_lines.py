"""The numbers of a text file, each with its line, so that an error can point to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.summed import MAX_VARIABLES

#: A file may have this many variables, or `VARIABLES_PER_INDEX` for each index that it lists.
FREE_VARIABLES, VARIABLES_PER_INDEX = 100_000, 10

_CHUNK = 2**22
_IS_BLANK = np.array([bytes([byte]).isspace() for byte in range(256)])
_LOOKALIKES = {"\N{NO-BREAK SPACE}": " ", "\N{MINUS SIGN}": "-"}


def file_error(path: Path, line: int, message: str) -> ef.InputError:
    return ef.InputError(f"{path}, line {line}: {message}")


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def plain(text: str) -> str:
    """Text with the spaces and minus signs that copying from a page brings made ordinary."""
    for typeset, ordinary in _LOOKALIKES.items():
        text = text.replace(typeset, ordinary)
    return text


def last_line_of(text: str) -> int:
    return line_at(text, len(text.rstrip()))


def check_variables(path: Path, line: int, n: float, indices: int) -> None:
    """Every variable costs a run time and memory, so a few bytes may not claim millions."""
    most = min(max(FREE_VARIABLES, VARIABLES_PER_INDEX * indices), MAX_VARIABLES)
    if n > most:
        raise file_error(
            path,
            line,
            f"this makes {n:,.0f} variables, but the limit is {most:,} for a file that lists "
            f"{indices:,} indices. Correct it, or number the variables without gaps.",
        )


@dataclass(frozen=True)
class Numbers:
    path: Path
    values: np.ndarray
    lines: np.ndarray

    def refuse(self, wrong: np.ndarray, message: Callable[[str], str]) -> None:
        """Raise an error at the first number that a mask marks. `message` gets it as text."""
        if wrong.any():
            first = np.unravel_index(wrong.argmax(), wrong.shape)
            raise file_error(self.path, self.lines[first], message(f"{self.values[first]:.16g}"))

    def take(self, wanted: np.ndarray | slice | tuple[slice | int, ...]) -> "Numbers":
        return Numbers(self.path, self.values[wanted], self.lines[wanted])

    def as_rows(self, width: int) -> "Numbers":
        return Numbers(self.path, self.values.reshape(-1, width), self.lines.reshape(-1, width))

    def as_lines(self, *columns: str) -> "Numbers":
        """One row for each line, which must have a number for each of the named columns."""
        widths = np.bincount(self.lines)
        wrong = (widths != 0) & (widths != len(columns))
        if wrong.any():
            line = int(wrong.argmax())
            expected = f"the {len(columns)} numbers '{' '.join(columns)}'"
            raise file_error(self.path, line, f"expected {expected}, but found {widths[line]}.")
        return self.as_rows(len(columns))

    def check_count(self, count: int, what: str, last_line: int) -> None:
        """Raise an error unless there are as many rows as a header announced."""
        found = len(self.values)
        if found != count:
            line = last_line if found < count else self.lines[count, 0]
            message = f"the header announces {count} {what}, but the file has {found}."
            raise file_error(self.path, line, message)


def read_numbers(path: Path, text: str, first_line: int) -> Numbers:
    """All the words of `text`, which starts at `first_line` of the file. None is NaN."""
    values, lines = [np.empty(0)], [np.empty(0, np.int32)]
    for chunk in _chunks(text):
        codes = np.frombuffer(chunk, np.uint8)
        blank = np.concatenate(([True], _IS_BLANK[codes]))
        line_ends = np.flatnonzero(codes == ord("\n"))
        word_starts = np.flatnonzero(blank[:-1] & ~blank[1:])
        lines.append((first_line + line_ends.searchsorted(word_starts)).astype(np.int32))
        values.append(_parsed(path, chunk, lines[-1]))
        first_line += len(line_ends)
    return Numbers(path, np.concatenate(values), np.concatenate(lines))


def _chunks(text: str) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time, so that the words need little memory."""
    start = 0
    while start < len(text):
        stop = text.find("\n", start + _CHUNK) + 1 or len(text)
        yield text[start:stop].encode()
        start = stop


def _parsed(path: Path, chunk: bytes, lines: np.ndarray) -> np.ndarray:
    words = chunk.split()
    try:
        values = np.fromiter(map(float, words), np.float64, len(words))
        if b"_" not in chunk and not np.isnan(values).any():
            return values
    except ValueError:
        pass
    position = next(position for position, word in enumerate(words) if not _is_number(word))
    word = words[position].decode()[:40]
    raise file_error(path, lines[position], f"expected a number, but found {word!r}.")


def _is_number(word: bytes) -> bool:
    try:
        return b"_" not in word and float(word) == float(word)
    except ValueError:
        return False
