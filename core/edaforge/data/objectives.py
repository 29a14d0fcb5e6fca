"""How many objectives a run has, and which way each is better."""

import functools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edaforge.data.population import Population
from edaforge.support.errors import InputError

MOST_OBJECTIVES = 10
_SIGNS = {"minimize": 1.0, "maximize": -1.0}


@dataclass(frozen=True)
class Objectives:
    """The direction of each objective."""

    directions: tuple[str, ...]

    @classmethod
    def of(cls, direction: Any = None, count: Any = None) -> Self:
        """From the keywords `direction` and `objectives`. One word is the direction of all."""
        words = direction_words("minimize" if direction is None else direction)
        is_one_word = isinstance(direction, str | None) and len(words) == 1
        count = len(words) if count is None else count
        is_whole = isinstance(count, numbers.Integral) and not isinstance(count, bool)
        if not is_whole or not 1 <= count <= MOST_OBJECTIVES:
            raise InputError(
                f"The number of objectives is a whole number from 1 to {MOST_OBJECTIVES}, "
                f"not {count!r:.80}."
            )
        if not is_one_word and count != len(words):
            raise InputError(f"There are {count} objectives, but directions for {len(words)}.")
        return cls(words * int(count) if is_one_word else words)

    def __len__(self) -> int:
        return len(self.directions)

    def __str__(self) -> str:
        return ", ".join(self.directions)

    @property
    def direction(self) -> str | list[str]:
        """As a result has it: a word for one objective, and a list for several."""
        return self.directions[0] if len(self) == 1 else list(self.directions)

    @functools.cached_property
    def sign(self) -> Any:
        """A cost over its value: a number for one objective, and an array for several."""
        signs = [_SIGNS[word] for word in self.directions]
        return signs[0] if len(self) == 1 else np.array(signs)

    def values(self, best: Population | None) -> Any:
        """In the user's own signs: the value of the best solution, or a row for each of a front."""
        if len(self.directions) == 1:
            has_failed = best is None or math.isinf(best.violation[0])
            return math.nan if has_failed else self.sign * float(best.cost[0])  # type: ignore[union-attr]
        if best is None:
            return np.empty((0, len(self)))
        return np.where(np.isinf(best.violation)[:, None], np.nan, self.sign * best.cost)


def direction_words(direction: Any) -> tuple[str, ...]:
    """From a list of words, or from text with commas or spaces between them."""
    words = direction.replace(",", " ").split() if isinstance(direction, str) else direction
    is_list = isinstance(words, Sequence | np.ndarray) and len(words) > 0
    if not is_list or not all(isinstance(word, str) and word.lower() in _SIGNS for word in words):
        raise InputError(
            f"The direction is 'minimize' or 'maximize', not {direction!r:.120}. "
            "Several objectives may have one each, as a list."
        )
    return tuple(word.lower() for word in words)
