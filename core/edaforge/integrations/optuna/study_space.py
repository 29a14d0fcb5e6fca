"""The space of a study, which Optuna never states: it is inferred from the trials."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from optuna.trial import FrozenTrial, TrialState

import edaforge as ef
from edaforge.integrations.optuna.parameters import Parameter

#: By name, the level of each parameter that a trial has.
Levels = dict[str, Any]
#: By name, the levels that each parent must have.
When = dict[str, list[int]]

#: A parameter with more levels than this is not taken to decide which others apply.
_MOST_LEVELS_OF_PARENT = 256
#: A range moves if it changes this often from one trial to the next. Otherwise it was edited.
_FEWEST_CHANGES, _CHANGES_PER_TRIAL = 2, 0.2


@dataclass(frozen=True)
class StudySpace:
    """The simplest conditional space that agrees with the trials."""

    #: Parents come before the parameters that they decide.
    parameters: dict[str, Parameter]
    conditions: dict[str, When]
    #: The parameters that some complete trial lacks, though its conditions hold.
    erratic: frozenset[str]
    constraints: tuple[str, ...]
    #: The parameters that are not the sampler's to choose.
    fixed: frozenset[str]

    @classmethod
    def of(cls, trials: Sequence[FrozenTrial], fixed: frozenset[str] = frozenset()) -> Self:
        parameters = _parameters(trials, fixed)
        known = [(trial, _levels(parameters, trial)) for trial in trials]
        every = [levels for _, levels in known if levels is not None]
        # A trial that has not completed may not have got to a parameter, so its lack says nothing.
        whole = [levels for trial, levels in known if levels is not None and _is_complete(trial)]
        conditions, erratic = {}, set()
        for index, name in enumerate(parameters):
            earlier = dict(itertools.islice(parameters.items(), index))
            having = [levels for levels in every if name in levels]
            lacking = [levels for levels in whole if name not in levels]
            conditions[name], is_explained = _condition(earlier, having, lacking)
            if not is_explained:
                erratic.add(name)
        names = {name for trial in trials if _is_complete(trial) for name in _constraints(trial)}
        return cls(parameters, conditions, frozenset(erratic), tuple(sorted(names)), fixed)

    def variables(self) -> dict[str, Any]:
        """The dict space."""
        return {
            self.key(name): parameter.variable(
                {self.key(parent): at for parent, at in self.conditions[name].items()} or None
            )
            for name, parameter in self.parameters.items()
        }

    @staticmethod
    def key(name: str) -> str:
        """A parameter's name in the dict space, which must not be empty."""
        return f"'{name}'"

    def agrees_with(self, trial: FrozenTrial) -> bool:
        """Whether inferring again, with this trial, could be spared."""
        for name, kind in trial.distributions.items():
            if (parameter := self.parameters.get(name)) is None:
                if name not in self.fixed and not kind.single():
                    return False
            elif not parameter.has_moving_range and parameter.distribution != kind:
                return False
        if (levels := _levels(self.parameters, trial)) is None:
            return True
        applying = self._filled(levels).keys()
        if not _is_complete(trial):
            return levels.keys() <= applying
        is_known = set(_constraints(trial)) <= set(self.constraints)
        return is_known and applying - self.erratic <= levels.keys() <= applying

    def solution(self, trial: FrozenTrial) -> dict[str, Any] | None:
        """A trial as a solution; None if it has no parameter yet, or one that is out of range."""
        levels = _levels(self.parameters, trial)
        return {self.key(name): at for name, at in self._filled(levels).items()} if levels else None

    def _filled(self, levels: Levels) -> Levels:
        filled: Levels = {}
        for name, parameter in self.parameters.items():
            if _holds(self.conditions[name], filled):
                filled[name] = levels.get(name, parameter.middle)
        return filled

    def value(self, solution: Mapping[str, Any], name: str, distribution: Any) -> tuple[Any, ...]:
        """A solution's value for a parameter that a trial asks for: a tuple of one, or of none."""
        parameter = self.parameters.get(name)
        if parameter is None or self.key(name) not in solution:
            return ()
        if not parameter.has_moving_range and parameter.distribution != distribution:
            return ()
        return (parameter.value(solution[self.key(name)], distribution),)

    def follows(self, trial: FrozenTrial, solution: Mapping[str, Any]) -> bool:
        """Whether the trial took this solution's values, as far as it asked for any."""
        return all(
            self.value(solution, name, kind) == (trial.params[name],)
            for name, kind in trial.distributions.items()
            if name in self.parameters
        )

    def outcome(self, trial: FrozenTrial) -> ef.Outcome:
        """Optuna takes a constraint that a trial has not set for met."""
        constraints = _constraints(trial)
        value = trial.values if _is_complete(trial) and trial.values is not None else math.nan
        return ef.Outcome(value, [constraints.get(name, 0.0) for name in self.constraints])


def _is_complete(trial: FrozenTrial) -> bool:
    return trial.state == TrialState.COMPLETE


def _constraints(trial: FrozenTrial) -> dict[str, float]:
    return getattr(trial, "constraints", {})  # earlier releases of Optuna have none


def _parameters(trials: Sequence[FrozenTrial], fixed: Collection[str]) -> dict[str, Parameter]:
    """Those that can vary, the most often used first."""
    used = defaultdict(list)
    for trial in trials:
        for name, kind in trial.distributions.items():
            used[name].append(kind)
    parameters = {}
    for name in sorted(used, key=lambda name: -len(used[name])):
        kinds = used[name]
        changes = sum(before != after for before, after in itertools.pairwise(kinds))
        is_moving = changes >= max(_FEWEST_CHANGES, _CHANGES_PER_TRIAL * len(kinds))
        parameter = Parameter(kinds[-1])
        if is_moving and parameter.is_ordered:
            parameter = Parameter(kinds[0], has_moving_range=True)
        if name not in fixed and (parameter.has_moving_range or not kinds[-1].single()):
            parameters[name] = parameter
    return parameters


def _levels(parameters: Mapping[str, Parameter], trial: FrozenTrial) -> Levels | None:
    levels = {
        name: parameters[name].level(trial.params[name], kind)
        for name, kind in trial.distributions.items()
        if name in parameters
    }
    return None if None in levels.values() else levels


def _holds(when: When, levels: Levels) -> bool:
    return all(levels.get(parent) in wanted for parent, wanted in when.items())


def _condition(
    earlier: Mapping[str, Parameter], having: list[Levels], lacking: list[Levels]
) -> tuple[When, bool]:
    """Conditions that all of `having` meet, and whether they leave out all of `lacking`.

    Each next one is that which leaves out the most. Of equals, a choice goes before a number.
    """
    if not having or not lacking:
        return {}, not lacking
    candidates: When = {}
    for name, parent in sorted(earlier.items(), key=lambda item: item[1].is_ordered):
        seen = {levels.get(name, -1) for levels in having}
        if parent.count <= _MOST_LEVELS_OF_PARENT and -1 not in seen:
            others = {levels[name] for levels in lacking if name in levels}
            candidates[name] = _stretch(parent, seen, others) if parent.is_ordered else sorted(seen)

    def left_by(name: str) -> list[Levels]:
        return [levels for levels in lacking if levels.get(name) in candidates[name]]

    when = {}
    while lacking and candidates:
        best = min(candidates, key=lambda name: len(left_by(name)))
        if len(left := left_by(best)) == len(lacking):
            break
        when[best], lacking = candidates.pop(best), left
    return when, not lacking


def _stretch(parent: Parameter, seen: set[int], others: set[int]) -> list[int]:
    """The levels round `seen`, up to the nearest of `others` on either side."""
    first = max((level + 1 for level in others if level < min(seen)), default=0)
    stop = min((level for level in others if level > max(seen)), default=int(parent.count))
    return [level for level in range(first, stop) if level in seen or level not in others]
