"""An optimizer that keeps in step with one study."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial, TrialState

import edaforge as ef
from edaforge.integrations.optuna.study_space import StudySpace
from edaforge.spaces.encoding import encoding_of

#: Optuna's trials are seldom cheap, so this many get a fitted model each, whatever the budget.
_MODELLED_TRIALS, _MOST_MODELLED_PARAMETERS = 300, 100


class StudySearch:
    """It starts again from the study's trials whenever they show another space than it took."""

    def __init__(self, entropy: int, keywords: Mapping[str, Any]) -> None:
        self._entropy, self._keywords = entropy, keywords
        self.space = StudySpace.of([])
        self._optimizer: ef.Optimizer | None = None
        #: The numbers of the finished trials that `space` agrees with, and that it has been told.
        self._checked: set[int] = set()
        self._told: set[int] = set()
        #: By trial, the solution that was asked for it.
        self._asked: dict[int, dict[str, Any]] = {}

    def infer_space(self, trials: Sequence[FrozenTrial], fixed: frozenset[str]) -> None:
        """Bring `space` up to date."""
        new = [trial for trial in trials if trial.number not in self._checked]
        self._checked.update(trial.number for trial in new if trial.state.is_finished())
        if fixed != self.space.fixed or not all(map(self.space.agrees_with, new)):
            before, self.space = self.space, StudySpace.of(trials, fixed)
            if self.space != before:
                self._optimizer = None

    def ask(self, trials: Sequence[FrozenTrial], number: int) -> dict[str, Any]:
        """A solution for the trial with this number."""
        optimizer = self._told_of(trials, number)
        running = (trial for trial in trials if trial.state == TrialState.RUNNING)
        others = (trial for trial in running if trial.number not in {number, *self._asked})
        elsewhere = [solution for solution in map(self.space.solution, others) if solution]
        solutions = optimizer.ask(1, avoiding=elsewhere or None)
        if not solutions:  # Optuna decides when to stop
            optimizer.set_limits(max_evaluations=None)
            solutions = optimizer.ask(1, avoiding=elsewhere or None)
        if solutions:
            self._asked[number] = solutions[0]
            return solutions[0]
        if not optimizer.remarks:
            optimizer.remark("Every solution has had a trial, so further trials repeat the best.")
        result = optimizer.result
        return result.compromise().x if result.x else [*self._asked.values(), *elsewhere][0]

    def _told_of(self, trials: Sequence[FrozenTrial], number: int) -> ef.Optimizer:
        finished = [trial for trial in trials if trial.state.is_finished()]
        new = [trial for trial in finished if trial.number not in self._told]
        own = (trial for trial in new if trial.number in self._asked)
        # A solution that its trial did not follow would stay pending for ever.
        if self._optimizer is None or not all(
            self.space.follows(trial, self._asked[trial.number]) for trial in own
        ):
            self._optimizer = self._new_optimizer(len(finished), number)
            self._told, self._asked, new = set(), {}, finished
        self._told.update(trial.number for trial in new)
        told = [
            (solution, self.space.outcome(trial))
            for trial in new
            if (solution := self._asked.pop(trial.number, None) or self.space.solution(trial))
        ]
        if told:
            self._optimizer.tell(*map(list, zip(*told, strict=True)))
        return self._optimizer

    def _new_optimizer(self, finished: int, number: int) -> ef.Optimizer:
        # With the trial's number in the seed, no sitting or process repeats another.
        rng = np.random.default_rng([self._entropy, number])
        keywords: dict[str, Any] = {**self._keywords, "rng": rng, "generations": sys.maxsize}
        variables = self.space.variables()
        is_default = not keywords.keys() & {"algorithm", "plugins", "population"}
        if is_default and len(self.space.parameters) <= _MOST_MODELLED_PARAMETERS:
            has_front = len(keywords["direction"]) > 1
            search = "front-bayesian" if has_front else "bayesian-optimisation"
            plugins = [ef.plugin(search, evaluations=finished + _MODELLED_TRIALS)]
            if not has_front and encoding_of(variables).space.domain != "discrete":
                plugins.append(ef.plugin("survey", rows=0))  # it would open every sitting
            keywords |= {"algorithm": "auto", "plugins": plugins}
        optimizer = ef.Optimizer(variables, **keywords)
        optimizer.ask(0)  # what it is told from here on takes no asked solution's place
        return optimizer
