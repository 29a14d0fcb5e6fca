"""The evaluations that the models are fitted to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import edaforge as ef

#: Past this many, it keeps the best, the latest and an even selection of the others.
MOST_ROWS = 250
#: Past this many, the least often violated constraints share one model.
_MOST_CONSTRAINTS = 8
#: An equality is taken for met by this share of the rows, those that come nearest.
_NEARLY_EQUAL = 0.2


@dataclass(frozen=True)
class Observations:
    """Evaluations that gave a value, best first, and the rows of those that gave none."""

    #: Their numbers in the journal.
    numbers: np.ndarray
    rows: np.ndarray
    costs: np.ndarray
    #: By name, the values of each constraint that some row violates. Feasible is 0 or less.
    constraints: dict[str, np.ndarray]
    failed_rows: np.ndarray

    @classmethod
    def of(cls, journal: ef.Journal) -> Self:
        """From the rows that the journal keeps."""
        numbers = journal.kept_numbers()
        numbers = numbers[ef.rank_order(journal.cost[numbers], journal.violation[numbers])]
        numbers = _selection(numbers)
        rows = journal.rows(numbers).astype(np.float64)
        is_sound = _are_finite(journal.cost[numbers]) & np.isfinite(journal.violation[numbers])
        sound = numbers[is_sound]
        constraints = _constraints(journal, sound) if len(sound) else {}
        return cls(sound, rows[is_sound], journal.cost[sound], constraints, rows[~is_sound])

    @property
    def is_feasible(self) -> np.ndarray:
        """For each row, whether it meets `constraints`."""
        return np.all(
            [_are_finite(self.costs), *(v <= 0 for v in self.constraints.values())], axis=0
        )


def _are_finite(cost: np.ndarray) -> np.ndarray:
    return np.isfinite(cost) if cost.ndim == 1 else np.isfinite(cost).all(axis=1)


def _selection(ranked: np.ndarray) -> np.ndarray:
    if len(ranked) <= MOST_ROWS:
        return ranked
    part = MOST_ROWS // 5
    latest = np.argpartition(ranked, -2 * part)[-2 * part :]
    even = np.linspace(0, len(ranked) - 1, part).astype(np.intp)
    return ranked[np.unique(np.concatenate((np.arange(2 * part), latest, even)))]


def _constraints(journal: ef.Journal, numbers: np.ndarray) -> dict[str, np.ndarray]:
    found = {f"constraint {i}": values for i, values in enumerate(journal.constraints[numbers].T)}
    for index, values in enumerate(journal.equalities[numbers].T):
        values = _finite(values)
        tolerance = np.quantile(np.abs(values), _NEARLY_EQUAL)
        found[f"equality {index}, above"] = values - tolerance
        found[f"equality {index}, below"] = -values - tolerance
    given = journal.column("given_violation")
    if given is not None and (total := given[numbers]).any():
        # A sum of violations says nothing of the room that a feasible row has.
        found["violation"] = np.where(total > 0, total, -np.median(total[total > 0]) / 2)
    violated = {name: _finite(values) for name, values in found.items() if (values > 0).any()}
    if len(violated) <= _MOST_CONSTRAINTS:
        return violated
    names = sorted(violated, key=lambda name: -np.count_nonzero(violated[name] > 0))
    rest = [
        violated[name] / np.abs(violated[name]).max() for name in names[_MOST_CONSTRAINTS - 1 :]
    ]
    own = {name: violated[name] for name in names[: _MOST_CONSTRAINTS - 1]}
    return own | {"other constraints": np.max(rest, axis=0)}


def _finite(values: np.ndarray) -> np.ndarray:
    """A constraint may hold, or fail, by an infinite margin. NaN fails."""
    most = np.abs(values[np.isfinite(values)]).max(initial=0.0) or 1.0
    return np.nan_to_num(values, nan=most, posinf=most, neginf=-most)
