"""Data to learn from, and a model's distribution as weighted rows."""

import copy
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import edaforge as ef
from edaforge.run.trial import context_after
from edaforge.spaces.descriptions import is_basic
from edaforge.testing.cases import unit_rows

DRAWS = 20_000
#: Of the box's width: the deviation of the draws that reach a density's tails outside the box.
_TAIL_DEVIATION = 0.45


def data_sets(space: ef.Space) -> Iterator[tuple[str, np.ndarray]]:
    """Random rows, and what a population comes to as it converges."""
    rows = space.check(space.sample(200, np.random.default_rng(5)))
    yield "random rows", rows
    yield "identical rows", np.repeat(rows[:1], 50, axis=0)
    yield "two distinct rows", np.tile(rows[:2], (30, 1))
    yield "fewer rows than variables", rows[:3]
    yield "one row", rows[:1]


def signs(space: ef.Space, rows: np.ndarray) -> np.ndarray:
    """1 for an entry in the upper half of its range, and -1 for one in the lower half."""
    return np.where(unit_rows(space, rows) > 0.5, 1.0, -1.0)


def merit(space: ef.Space, rows: np.ndarray) -> np.ndarray:
    """It favours a high first variable, and a second that is on the same side."""
    sides = signs(space, rows)
    return 0.6 * sides[:, 0] + sides[:, :2].prod(axis=1) + 0.5 * sides[:, -1]


def selected_rows(space: ef.Space, taste: float = 1.0) -> ef.Population:
    """Rows with uneven frequencies and a dependence. A `taste` of -1 reverses both."""
    rng = np.random.default_rng(6)
    rows = space.check(space.sample(3000, rng))
    merits = taste * merit(space, rows)
    chosen = np.argsort(rng.exponential(size=len(rows)) / np.exp(merits))[:400]
    return ef.Population(rows[chosen], -merits[chosen], np.zeros(len(chosen)))


def context_for(space: ef.Space, data: np.ndarray | ef.Population) -> ef.Context:
    """As in a run that has selected these rows."""
    if isinstance(data, np.ndarray):
        data = ef.Population(data.copy(), -merit(space, data), np.zeros(len(data)))
    return context_after(data, space)


def learned(learner: Any, space: ef.Space, data: np.ndarray | ef.Population) -> Any:
    """The model that a fresh copy of the learner makes."""
    rows = data if isinstance(data, np.ndarray) else data.x
    return copy.deepcopy(learner).fit(rows, space, context_for(space, data))


class Weighted(NamedTuple):
    """Rows that stand for a model's distribution. The weights sum to its total probability."""

    rows: np.ndarray
    weights: np.ndarray
    #: False if the rows are a random sample, so that sums over them are estimates.
    is_exact: bool

    @property
    def error(self) -> float:
        """The standard error of the total."""
        return 0.0 if self.is_exact else float(self.weights.std() * math.sqrt(len(self.rows)))


def has_measure(space: Any) -> bool:
    """Whether the kit knows how to sum or integrate over it."""
    return not space.conditions and (is_basic(space) or np.dtype(space.dtype).kind != "f")


def weighted_rows(model: ef.Model) -> Weighted | None:
    """None if the space has too many solutions to list, and does not know how many."""
    space, rng = model.space, np.random.default_rng(8)
    rows = space.check(space.sample(DRAWS, rng))
    if np.dtype(space.dtype).kind == "f":
        return _weighted_reals(model, rows, rng)
    distinct, counts = distinct_rows(rows)
    if len(distinct) == space.cardinality or counts.min() > 5:
        return Weighted(distinct, _probabilities(model, distinct), True)
    if math.isinf(space.cardinality):
        return None
    return Weighted(rows, _probabilities(model, rows) * (space.cardinality / DRAWS), False)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row once, and how often it occurs."""
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")
    _, first, counts = np.unique(as_bytes, return_index=True, return_counts=True)
    return rows[first], counts


def _weighted_reals(model: ef.Model, rows: np.ndarray, rng: np.random.Generator) -> Weighted:
    """A density may be normalised on the box, or reach beyond it as a Gaussian does."""
    space = ef.Mixed.of(model.space)
    varies = (space.states == 0) & (space.high > space.low)
    low, width = space.low[varies], (space.high - space.low)[varies]
    volume = width.prod() * space.states[space.states > 0].prod() / DRAWS
    inside = Weighted(rows, _probabilities(model, rows) * volume, False)
    if inside.weights.sum() > 0.97:
        return inside
    normal, wide = rng.standard_normal((DRAWS, len(low))), rows.copy()
    wide[:, varies] = low + width * (0.5 + _TAIL_DEVIATION * normal)
    spacing = (_TAIL_DEVIATION * math.sqrt(2 * math.pi) * np.exp(normal**2 / 2)).prod(axis=1)
    return Weighted(wide, _probabilities(model, wide) * volume * spacing, False)


def _probabilities(model: ef.Model, rows: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", over="ignore"):
        return np.exp(model.log_probability(rows))
