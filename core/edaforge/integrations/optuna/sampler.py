"""What Optuna calls."""

import threading
import zlib
from collections.abc import Hashable
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from edaforge.integrations.optuna.parameters import value_at_place
from edaforge.integrations.optuna.study_search import StudySearch
from edaforge.integrations.optuna.study_space import StudySpace

Distributions = dict[str, BaseDistribution]

_STUDIES_KEPT = 16
#: The middle part of each range, where the first trial's numbers fall.
_FIRST_SPAN = 0.16


class OptunaSampler(BaseSampler):
    """Samples all parameters together, with edaforge's `auto`.

    It learns from every trial of the study, whoever sampled it: which parameters apply when, the
    values and the constraints. Failed and pruned trials rank worst. Only a parameter that turns up
    where none of the trials had it is drawn at random. `keywords` are those of `Optimizer`.
    """

    def __init__(self, seed: int | None = None, **keywords: Any) -> None:
        self._keywords = keywords
        self._entropy = int(np.random.default_rng(keywords.pop("rng", seed)).integers(2**63))
        self._forget()

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._searches: dict[Hashable, StudySearch] = {}
        #: For each running trial, its solution and the space that it lies in.
        self._solutions: dict[Hashable, tuple[StudySpace, dict[str, Any]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A copy learns again from the study's trials."""
        return {name: vars(self)[name] for name in ("_keywords", "_entropy")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        with self._lock:
            search, trials = self._search_of(study)
            search.infer_space(trials, search.space.fixed)
            return {name: each.distribution for name, each in search.space.parameters.items()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        with self._lock:
            search, trials = self._search_of(study)
            fixed = search.space.fixed
            if study.sampler is not self:  # it may hold some parameters fixed
                fixed |= search.space.parameters.keys() - search_space.keys()
            search.infer_space(trials, fixed)
            if not (space := search.space).parameters:
                return {}
            solution = search.ask(trials, trial.number)
            self._solutions[_identity(study, trial)] = space, solution
        # A moving range is known only once the trial asks for it.
        moving = {name for name, each in space.parameters.items() if each.has_moving_range}
        return {
            name: value
            for name, kind in search_space.items()
            if name not in moving
            for value in space.value(solution, name, kind)
        }

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        if known := self._solutions.get(_identity(study, trial)):
            for value in known[0].value(known[1], param_name, param_distribution):
                return value
        name = zlib.crc32(param_name.encode(errors="replace"))
        place = np.random.default_rng([self._entropy, trial.number, name]).random()
        if not trial.number and not isinstance(param_distribution, CategoricalDistribution):
            place = 0.5 + _FIRST_SPAN * (place - 0.5)
        return value_at_place(param_distribution, place)

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Any) -> None:
        self._solutions.pop(_identity(study, trial), None)

    def _search_of(self, study: Study) -> tuple[StudySearch, list[FrozenTrial]]:
        trials = study.get_trials(deepcopy=False)
        # Studies in different storages may share a name, but not their first trial.
        key = _identity(study, trials[0]) if trials else None
        direction = [each.name.lower() for each in study.directions]
        keywords = {**self._keywords, "direction": direction}
        search = self._searches.pop(key, None) or StudySearch(self._entropy, keywords)
        self._searches = dict([*self._searches.items(), (key, search)][-_STUDIES_KEPT:])
        return search, trials


def _identity(study: Study, trial: FrozenTrial) -> Hashable:
    return study.study_name, trial.number, trial.datetime_start
