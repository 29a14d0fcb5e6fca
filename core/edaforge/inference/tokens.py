"""A text file as a stream of numbers, each of which knows its line."""

from __future__ import annotations

import os
import re
from decimal import Decimal, InvalidOperation
from functools import cached_property

import numpy as np

from edaforge.models.wiring import Floats, Ints
from edaforge.support.errors import InputError
from edaforge.support.files import read_text

_COMMENT = re.compile(r"#.*|^[ \t]*c(?:[ \t].*)?$", re.MULTILINE)
_NUMBER = r"[+-]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?+[0-9]++)?+"
_NUMBERS = re.compile(rf"\s*+(?:{_NUMBER}(?:\s++|\Z))*+", re.ASCII)
_WORD = re.compile(r"\S+", re.ASCII)


class Tokens:
    """`values` are the file's numbers, after its first word if that is one of `headers`."""

    def __init__(self, path: str | os.PathLike[str], headers: tuple[str, ...] = ()) -> None:
        self.path, self.text = path, read_text(path)
        if "#" in self.text or "c" in self.text:
            self.text = _COMMENT.sub("", self.text)
        if headers:
            word = _WORD.search(self.text)
            if word is None or word[0].upper() not in headers:
                found = f"'{word[0][:30]}'" if word else "nothing"
                expected = " or ".join(headers)
                raise self._error_at(
                    word.start() if word else 0, f"Expected {expected}, but found {found}."
                )
            self.text = self.text[: word.start()] + self.text[word.end() :]
        numbers = _NUMBERS.match(self.text)
        word = _WORD.match(self.text, numbers.end() if numbers else 0)
        if word:
            raise self._error_at(word.start(), f"Expected a number, but found {word[0][:30]!r}.")
        self.values = np.fromstring(self.text, sep=" ") if self.text.strip() else np.empty(0)

    def error(self, token: int, problem: str) -> InputError:
        """An error that names the file and this token's line."""
        place = self._starts[min(token, len(self._starts) - 1)] if len(self._starts) else 0
        return self._error_at(int(place), problem)

    def count(self, token: int, what: str, low: int, high: int) -> int:
        """One whole number."""
        if token >= len(self.values):
            raise self.error(token, f"The file ends before {what}.")
        value = self.values.item(token)
        if not (low <= value <= high and value.is_integer()):
            raise self.error(
                token,
                f"Expected {what}, a whole number from {low:,} to {high:,}, not {value:.15g}.",
            )
        return int(value)

    def integers(self, tokens: Ints, what: str, low: int, high: int) -> Ints:
        """Many whole numbers."""
        values = self.values[tokens]
        valid = (values >= low) & (values <= high) & (values == np.floor(values))
        if not valid.all():
            self.count(int(tokens[valid.argmin()]), what, low, high)
        return values.astype(np.int64)

    def logs(self, tokens: Ints) -> Floats:
        """The logs of potentials, which may be written far outside the range of a float."""
        values = self.values[tokens]
        if (values < 0).any():
            token = int(tokens[(values < 0).argmax()])
            raise self.error(
                token, f"A potential cannot be negative, but this one is {self.values[token]:g}."
            )
        with np.errstate(divide="ignore"):
            logs = np.log(values)
        extreme = np.flatnonzero(np.abs(logs) > 700)
        if len(extreme):
            digits = (self._bytes > ord("0")) & (self._bytes <= ord("9"))
            for entry in extreme[np.logical_or.reduceat(digits, self._starts)[tokens[extreme]]]:
                logs[entry] = self._exact_log(int(tokens[entry]))
        return logs

    def _exact_log(self, token: int) -> float:
        word = _WORD.match(self.text, self._starts[token])
        try:
            return float(Decimal(word[0] if word else "").ln())
        except InvalidOperation:
            raise self.error(token, "This potential is negative or out of range.") from None

    @cached_property
    def _bytes(self) -> np.ndarray:
        return np.frombuffer(self.text.encode("ascii"), np.uint8)

    @cached_property
    def _starts(self) -> Ints:
        visible = np.concatenate([[False], self._bytes > ord(" ")])
        return np.flatnonzero(visible[1:] & ~visible[:-1])

    def _error_at(self, character: int, problem: str) -> InputError:
        line = self.text.count("\n", 0, character) + 1
        return InputError(f"{self.path}, line {line}: {problem}")
