"""Whatever a user optimises, as a `Problem`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edaforge.data.objectives import Objectives
from edaforge.plugin.registry import plugin, registry
from edaforge.spaces.base import Binary, Real
from edaforge.steps.interfaces import Direction, Directions, Problem
from edaforge.support.errors import InputError


class FunctionProblem(Problem):
    """A Python function, which is seen only through its values."""

    name = "objective"

    def __init__(
        self,
        function: Callable[[Any], Any],
        space: Any,
        direction: Directions,
        vectorized: bool,
        objectives: int | None = None,
    ) -> None:
        self.function = function
        self.space = space
        self.direction, self.objectives = direction, objectives
        self.row_by_row = not vectorized

    def evaluate(self, xs: Any) -> Any:
        return [self.function(x) for x in xs] if self.row_by_row else self.function(xs)

    def evaluate_one(self, x: Any) -> Any:
        return self.function(x) if self.row_by_row else super().evaluate_one(x)


def stops_itself(problem: Problem) -> bool:
    """Whether it has its own way to end a call at the timeout, as a program has."""
    return type(problem).evaluate_within is not Problem.evaluate_within


def as_problem(
    objective: Any, space: Any, direction: Any, vectorized: bool | None, objectives: Any = None
) -> Problem:
    """A problem from a plugin, its name, an ioh problem, or a function with its space."""
    if isinstance(objective, str):
        objective = plugin(objective)
    if isinstance(objective, Problem):
        if space is not None:
            raise InputError(f"Problem '{objective.name}' has its own space. Give no other.")
        return _declared_as(objective, direction, objectives)
    if not callable(objective):
        raise InputError(f"The objective must be a function or a problem, not {objective!r}.")
    if knows_its_space(objective):
        own_space, own_direction = _ioh_setting(objective)
        space, direction = own_space if space is None else space, direction or own_direction
    if space is None:
        raise InputError("A function needs a space, such as Binary(100) or [(-5, 5)] * 20.")
    stated: Any = Objectives.of(direction, objectives).direction
    return FunctionProblem(objective, space, stated, bool(vectorized))


def _declared_as(problem: Problem, direction: Any, objectives: Any) -> Problem:
    """The two keywords fill in a problem's options of the same names, if it was given none."""
    keywords = {"direction": direction, "objectives": objectives}
    stated = {
        name: value
        for name, value in keywords.items()
        if name in vars(problem.options).keys() - problem.given_options.keys()
        and np.array_equal(getattr(problem.options, name), getattr(problem, name))
        and value is not None
        and not np.array_equal(value, getattr(problem.options, name))
    }
    if not stated or registry().entry_of(problem) is None:
        return problem
    return plugin(problem.name, **problem.given_options, **stated)


def knows_its_space(objective: Any) -> bool:
    """Whether it is a problem, the name of one, or an ioh problem."""
    is_ioh = hasattr(objective, "meta_data") and hasattr(objective, "bounds")
    return is_ioh or isinstance(objective, str | Problem)


def _ioh_setting(problem: Any) -> tuple[Any, Direction]:
    from edaforge.spaces.variables import Integer

    low, high = np.asarray(problem.bounds.lb), np.asarray(problem.bounds.ub)
    space: Any = Real(low, high) if low.dtype.kind == "f" else Integer(low, high)
    if low.dtype.kind != "f" and np.all(low == 0) and np.all(high == 1):
        space = Binary(len(low))
    maximized = problem.meta_data.optimization_type.name == "MAX"
    return space, "maximize" if maximized else "minimize"
