"""Spaces of different kinds side by side."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from edaforge.spaces.conditions import conditions_from, count_solutions, describe_conditions
from edaforge.spaces.descriptions import description_of
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.space import Space, inside


class Product(Space):
    """The space that a run makes of a dict that holds a plugin's space beside other variables.

    `parts[i]` is a plain space, whose rows are `rows[:, columns[i]]`. The first part holds all the
    numbers and categories, if there are any, and each plugin's space is a further part.
    `conditions` are those of the first part, and those by which it switches other parts on.
    """

    domain = "product"

    def __init__(self, parts: Sequence[Space], conditions: Iterable[Sequence] = ()) -> None:
        self.parts = list(parts)
        ends = np.cumsum([part.n for part in parts]).tolist()
        self.columns = [slice(end - part.n, end) for part, end in zip(parts, ends, strict=True)]
        self.n = ends[-1]
        self.dtype = np.result_type(*(part.dtype for part in parts))
        self.conditions = conditions_from(conditions)

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """The rows of each part, in its own type."""
        return [
            np.ascontiguousarray(rows[..., columns], part.dtype)
            for part, columns in zip(self.parts, self.columns, strict=True)
        ]

    def join(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        """Whole rows, from as many rows of each part."""
        return np.concatenate(pieces, axis=-1).astype(self.dtype, copy=False)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.join([part.sample(count, rng) for part in self.parts])

    def describe(self) -> dict[str, Any]:
        parts = [description_of(part) for part in self.parts]
        return {"type": "product", "parts": parts, **describe_conditions(self.conditions)}

    def contains(self, rows: np.ndarray) -> np.ndarray:
        pairs = zip(self.parts, self.columns, strict=True)
        return np.all([inside(part, rows[:, columns]) for part, columns in pairs], axis=0)

    def _check_values(self, rows: np.ndarray, what: str, bounded: bool) -> None:
        for part, columns in zip(self.parts, self.columns, strict=True):
            part.check(rows[:, columns], what, bounded=bounded)

    @functools.cached_property
    def cardinality(self) -> float:
        counts = np.ones(self.n)
        for part, columns in zip(self.parts, self.columns, strict=True):
            counts[columns.start] = part.cardinality if part.cardinality < 1e300 else math.inf
        if self.conditions:
            counts[self.columns[0]] = Mixed.of(self.parts[0]).axes.counts
        return count_solutions(counts, self.conditions)

    @property
    def is_finite(self) -> bool:
        return all(part.is_finite for part in self.parts)

    @functools.cached_property
    def blank(self) -> np.ndarray:
        return self.join([part.blank for part in self.parts])

    def levels(self, rows: np.ndarray) -> np.ndarray:
        return self.join([part.levels(piece) for part, piece in self._pieces(rows)])

    def canonical(self, rows: np.ndarray) -> np.ndarray:
        return self.blanked(self.join([part.canonical(own) for part, own in self._pieces(rows)]))

    def neighbours(self, row: np.ndarray) -> np.ndarray:
        """The neighbours in each part that applies, with the other parts unchanged."""
        active, found = self.active(row[None])[0], [np.empty((0, self.n), self.dtype)]
        for (part, piece), columns in zip(self._pieces(row), self.columns, strict=True):
            if active[columns].any() and len(near := part.neighbours(piece)):
                found.append(np.tile(row, (len(near), 1)))
                found[-1][:, columns] = near
        return np.concatenate(found)

    def random_neighbours(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A move in one part, chosen by the root of the number of its columns that apply."""
        active = np.add.reduceat(self.active(rows), [each.start for each in self.columns], axis=1)
        weights = np.sqrt(active) * [part.cardinality > 1 for part in self.parts]
        chosen = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
        moved = rows.copy()
        for index, (part, piece) in enumerate(self._pieces(rows)):
            if (own := chosen == index).any():
                moved[own, self.columns[index]] = part.random_neighbours(piece[own], rng)
        return moved

    def _pieces(self, rows: np.ndarray) -> Iterable[tuple[Space, np.ndarray]]:
        return zip(self.parts, self.split(rows), strict=True)

    def __repr__(self) -> str:
        return f"Product({self.parts})"
