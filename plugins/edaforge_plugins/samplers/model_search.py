"""The sampler `model-search`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.learners.fitness.model import FitnessNetwork

_LEAST_TRUST, _FAIR_TRUST, _HIGH_TRUST = 0.3, 0.6, 0.9
_FIRST_EFFORT, _MOST_EFFORT = 0.01, 0.3
# The work allowed, as `search_model` counts it.
_FIRST_WORK, _FIRST_RIVAL_WORK, _WORK_PER_EVALUATION = 5e8, 4e7, 1e3
_SMALL_BITS = 64
_USUAL_SIZE = 500  # the limits grow for more variables
_IDLE_SEARCHES, _RIVAL_ROUNDS = 6, 3


@dataclass
class _Progress:
    #: The rows of the model that is being searched, which tell one model from the next.
    rows: int = -1
    best: np.ndarray | None = None
    effort: float = 0.0
    #: Searches since the last gain; -1 before the first.
    idle: int = 0
    is_proven: bool = False
    work: float = 0.0
    searched_at: int = 0
    #: Counted for each model apart, or the rough early ones would use it all.
    rival_work: float = 0.0


class ModelSearch(ef.Sampler):
    """Proposes the best rows of a fitness model, and else random rows for it to learn from.

    The inference engine's MAP search finds them, and is exact on a narrow graph. A model that is
    highly trusted is searched ever harder, within a limit on counted work, and one that is not
    trusted is not searched. Once the optimum has been tried, those of shaken copies follow.
    """

    domains = ("discrete",)
    models = (FitnessNetwork.family,)
    companions = ("fitness-network",)

    @dataclass(frozen=True)
    class Options:
        effort: float = ef.option(1.0, "Scales the limit on the work of searching.", above=0)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._progress = _Progress()

    def draw(
        self, model: Any, count: int, rng: np.random.Generator, context: ef.Context
    ) -> np.ndarray:
        rows = self.favourites(model, rng, context)[:count]
        if len(rows) and context.turn and _trust(model) >= _HIGH_TRUST:
            return rows
        if not len(rows):
            rows = self._rivals(model, rng, context)[:count]
        return np.vstack((rows, model.space.sample(count - len(rows), rng)))

    def _rivals(self, model: Any, rng: np.random.Generator, context: ef.Context) -> np.ndarray:
        progress, rows = self._progress, ef.Population.empty(model.space).x
        least_trust = _FAIR_TRUST if _is_final(model) else _HIGH_TRUST
        if progress.best is None or _trust(model) < least_trust or not model.n_factors:
            return rows
        from edaforge_plugins.samplers.model_optima import rivals

        # A small model has few rivals, and is fitted again every few rows.
        size = min(np.log2(model.cardinalities).sum() / _SMALL_BITS, 1)
        allowed = size**3 * _FIRST_RIVAL_WORK + size * _WORK_PER_EVALUATION * context.nfev
        allowed *= self.options.effort
        for _ in range(_RIVAL_ROUNDS):
            if progress.rival_work > allowed or context.out_of_time():
                break
            found = rivals(model, progress.best, rng)
            progress.rival_work += found.work
            if (context.archive.find(found.rows) >= 0).all():
                break
            rows = np.vstack((rows, found.rows))
        return rows

    def favourites(self, model: Any, rng: np.random.Generator, context: ef.Context) -> np.ndarray:
        """Rows that the model likes and that have not been evaluated, the best first."""
        none = ef.Population.empty(model.space).x
        if _trust(model) < _LEAST_TRUST or not model.n_factors:
            return none
        if not len(context.journal):
            return _search(model, _Progress(effort=_MOST_EFFORT), rng, context)
        progress, rows = self._progress, getattr(model, "rows", context.generation)
        if rows != progress.rows:
            progress.rows, progress.effort, progress.idle = rows, _FIRST_EFFORT, -1
            progress.is_proven, progress.rival_work = False, 0.0
        elif not self._is_worth_more(model, context):
            return none
        while True:
            found = _search(model, progress, rng, context)
            found = found[context.archive.find(found) < 0]
            progress.searched_at = context.nfev
            if progress.idle == 0 and len(found):
                return found
            if not self._is_worth_more(model, context):
                return found

    def _is_worth_more(self, model: ef.FactorGraph, context: ef.Context) -> bool:
        progress = self._progress
        if _trust(model) < _HIGH_TRUST or progress.is_proven or not self._can_afford(context):
            return False
        patience = _IDLE_SEARCHES if _is_final(model) else 1
        return progress.idle < patience or context.nfev > 1.1 * progress.searched_at

    def _can_afford(self, context: ef.Context) -> bool:
        allowed = _FIRST_WORK * _scale(context.space) ** 2 + _WORK_PER_EVALUATION * context.nfev
        allowed *= self.options.effort
        return self._progress.work < allowed and not context.out_of_time()

    def get_state(self) -> dict[str, Any]:
        return dict(vars(self._progress))

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._progress = _Progress(**state)


def _search(
    model: ef.FactorGraph, progress: _Progress, rng: np.random.Generator, context: ef.Context
) -> np.ndarray:
    """One search, twice as long as the one before. The best row comes first."""
    from edaforge_plugins.samplers.model_optima import search_model

    previous, relax = progress.best, _trust(model) >= _FAIR_TRUST
    found = search_model(model, previous, progress.effort, rng, context.backend, relax=relax)
    record = -np.inf if previous is None or progress.idle < 0 else model.log_value(previous)
    has_gained = model.log_value(found.rows[0]) > record + 1e-6
    progress.best, progress.is_proven = found.rows[0], found.is_proven
    progress.idle = 0 if has_gained else progress.idle + 1
    progress.work += found.work
    progress.effort = min(2 * progress.effort, _MOST_EFFORT * _scale(model.space))
    return found.rows


def _scale(space: ef.Space) -> float:
    return max(space.n / _USUAL_SIZE, 1)


def _is_final(model: ef.FactorGraph) -> bool:
    return not isinstance(model, FitnessNetwork) or not model.is_learning


def _trust(model: ef.FactorGraph) -> float:
    return model.trust if isinstance(model, FitnessNetwork) else 1.0
