"""`effects`: which variables matter, and which interact."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edaforge.plots.sensitivity.sample import Sample
from edaforge.plots.sensitivity.shares import variance_shares
from edaforge.plots.sensitivity.surrogate import Surrogate, best_surrogate
from edaforge.spaces.mixed import Mixed
from edaforge.steps.result import Result
from edaforge.storage import StoredRun
from edaforge.support.blas import single_threaded_blas
from edaforge.support.errors import InputError, suggest

_GRID, _BACKGROUNDS = 25, 128
_LEAST_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class Effects:
    """What a model that is fitted to a run's evaluations says of the variables.

    Shares are of the value's variance over the whole space, largest first. Without a model there
    are none.
    """

    #: By variable, the share that would go if it were held fixed.
    importance: dict[str, float]
    #: The part of that which it has whatever the other variables are.
    alone: dict[str, float]
    #: By pair of variables, the share that takes both. Pairs with next to none are left out.
    interactions: dict[tuple[str, str], float]
    #: How well the model predicts across the space: 0 for not at all, 1 for exactly.
    trust: float
    sample: Sample = field(repr=False)
    surrogate: Surrogate | None = field(repr=False)

    @property
    def model(self) -> str | None:
        """The name of the fitted model."""
        return self.surrogate.model.name if self.surrogate else None

    @property
    def is_of_ranks(self) -> bool:
        """Whether the shares are of the values' ranks, because wild values defeated the model."""
        return self.surrogate is not None and self.surrogate.ranked is not None

    def column_of(self, variable: str | int) -> int:
        """A variable's column, from its name or its number."""
        names = self.sample.names
        if variable in names:
            return names.index(variable)  # type: ignore[arg-type]
        if isinstance(variable, int | np.integer) and 0 <= variable < len(names):
            return int(variable)
        raise InputError(f"There is no variable {variable!r}. {suggest(str(variable), names[:50])}")

    def curve(self, variable: str | int) -> tuple[np.ndarray, np.ndarray]:
        """Values of a variable, and at each the model's mean over the rest, where it applies."""
        column, space = self.column_of(variable), self.sample.space
        if self.surrogate is None:
            return np.empty(0), np.empty(0)
        mixed, rng = Mixed.of(space), np.random.default_rng(0)
        rows = mixed.sample(16 * _BACKGROUNDS if space.conditions else _BACKGROUNDS, rng)
        rows = rows[mixed.active(rows)[:, column]][:_BACKGROUNDS]
        if not len(rows):
            return np.empty(0), np.empty(0)
        places = np.linspace(0, 1, _GRID)[:, None].repeat(space.n, axis=1)
        levels = np.arange(mixed.states[column]) if mixed.states[column] else None
        if levels is None or len(levels) > 4 * _GRID:
            levels = np.unique(mixed.from_unit(places)[:, column])
        grid = np.tile(rows, (len(levels), 1, 1))
        grid[:, :, column] = levels[:, None]
        predictions = self.surrogate.model.predict(grid.reshape(-1, space.n).astype(space.dtype))
        means = self.surrogate.as_values(predictions.reshape(len(levels), -1).mean(axis=1))
        return self.sample.user_values(grid[:, 0], column), means


def effects(run: Result | StoredRun, objective: int = 0) -> Effects:
    """Fit a model to a run's evaluations, and split the value's variance among the variables."""
    evaluations = (run.result if isinstance(run, StoredRun) else run).evaluations
    if evaluations is None:
        raise InputError("This result has no evaluations.")
    sample = Sample.of(evaluations, objective)
    with single_threaded_blas():
        if (surrogate := best_surrogate(sample)) is None:
            return Effects({}, {}, {}, 0.0, sample, None)
        total, with_others, pairs = variance_shares(surrogate.model.predict, sample.space)
    names, order = sample.names, np.argsort(-total, kind="stable").tolist()
    strongest = sorted(pairs, key=lambda pair: -pairs[pair])
    return Effects(
        importance={names[i]: float(total[i]) for i in order},
        alone={names[i]: float(total[i] - with_others[i]) for i in order},
        interactions={
            (names[i], names[j]): pairs[i, j] for i, j in strongest if pairs[i, j] >= _LEAST_SHARE
        },
        trust=surrogate.trust,
        sample=sample,
        surrogate=surrogate,
    )
