"""What a run gives back."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edaforge.data.evaluations import Evaluations
from edaforge.data.front_table import Front
from edaforge.data.fronts import compromise_position
from edaforge.data.graphs import Graphs
from edaforge.data.history import History
from edaforge.data.objectives import Objectives
from edaforge.data.population import Population
from edaforge.models.base import Model
from edaforge.spaces.encoding import Encoding
from edaforge.spaces.variables import plain
from edaforge.support.errors import InputError


class Solution(NamedTuple):
    """One solution with its value, or with its value for each objective."""

    x: Any
    fun: Any


@dataclass(frozen=True, eq=False)
class Result:
    """The best solution so far, and how the run went.

    With several objectives the best is a front: `x` has its solutions, and `fun` a row for each.
    """

    #: The best solution evaluated, feasible ones first; None before the first evaluation.
    x: Any
    #: What the objective returned for `x`. For a noisy objective, the mean of repeats.
    fun: Any
    #: Calls of the objective.
    nfev: int
    #: Generations after the initial population.
    nit: int
    #: The run has ended with a feasible solution, which reaches the target if there is one.
    success: bool
    message: str
    feasible: bool
    #: The summed distance of `x` from satisfying the constraints.
    violation: float
    #: A word or, for several objectives, a list.
    direction: Any
    seed: int
    #: The loop's wall time.
    seconds: float
    #: The algorithm, or None for the plain loop round a named learner or sampler.
    algorithm: str | None
    #: The kind, name and options of each plugin that ran.
    plugins: list[dict[str, Any]] = field(repr=False)
    #: Fitness differences that local search computed from the problem's terms; not in `nfev`.
    differences: int = field(repr=False)
    #: The time that each worker spent on shared-out work.
    busy_seconds: list[float] = field(repr=False)
    history: History = field(repr=False)
    #: The model that was learned last.
    model: Model | None = field(repr=False)
    #: The table of all that was evaluated.
    evaluations: Evaluations = field(default=None, repr=False)  # type: ignore[assignment]
    #: What the run had to tell its user, such as how many rows a warm start left out.
    remarks: list[str] = field(default_factory=list, repr=False)
    #: For several objectives, the front as a table.
    front: Front | None = field(default=None, repr=False)
    #: The values up to which the history measures the front's hypervolume.
    reference: np.ndarray | None = field(default=None, repr=False)
    #: With `keep_graphs`, the graph of each generation's model.
    graphs: Graphs | None = field(default=None, repr=False)
    #: For each constraint at `x`, its `name`, its `value`, whether it is `met`, and if `binding`.
    constraints: list[dict[str, Any]] = field(default_factory=list, repr=False)
    #: Where a report draws the items that `x` visits, if the problem has a map.
    coordinates: np.ndarray | None = field(default=None, repr=False)

    def compromise(self, weights: ArrayLike | None = None) -> Solution:
        """The solution on the front whose worst loss is least.

        A loss is the distance from the front's best value in one objective, as a share of the
        front's range there. `weights` multiply the losses: the larger, the more one matters.
        """
        if self.x is None:
            raise InputError("There is no solution to choose yet.")
        objectives = Objectives.of(self.direction)
        factors = np.ones(len(objectives)) if weights is None else _weights(weights, objectives)
        if len(objectives) == 1:
            return Solution(self.x, self.fun)
        position = compromise_position(objectives.sign * self.fun, factors)
        return Solution(self.x[position], self.fun[position])

    def headline(self) -> str:
        """A few words on how good the result is."""
        if isinstance(self.direction, str):
            return f"best {self.fun:.10g}"
        last = self.history[-1] if len(self.history) else {"front": 0, "hypervolume": 0.0}
        return f"front of {last['front']:,}, hypervolume {last['hypervolume']:.10g}"

    def to_dict(self) -> dict[str, Any]:
        """All but the tables and the model, as strict JSON data: a non-finite number is None."""
        left_out = {"history", "model", "graphs", "evaluations", "front", "coordinates"}
        left_out |= {"reference"} if isinstance(self.direction, str) else set()
        names = [item.name for item in fields(self) if item.name not in left_out]
        return finite_json({name: plain(getattr(self, name)) for name in names})


class RunningResult(Result):
    """A result whose front is worked out only if it is read."""

    x = property(lambda self: self.front.x, lambda self, unused: None)
    fun = property(lambda self: self.front.values, lambda self, unused: None)


def solution_fields(
    best: Population | None, encoding: Encoding, objectives: Objectives, is_deferred: bool = False
) -> dict[str, Any]:
    """The fields of a result that describe its best. A `RunningResult` defers `x` and `fun`."""
    violation = math.inf if best is None else float(best.violation[0])
    x, fun = None, None if is_deferred else objectives.values(best)
    if best is not None and not is_deferred:
        x = encoding.decode(best.x)[0] if len(objectives) == 1 else encoding.decode(best.x)
    return {"x": x, "fun": fun, "violation": violation, "feasible": not violation}


def _weights(given: ArrayLike, objectives: Objectives) -> np.ndarray:
    try:
        weights = np.array(given, float, ndmin=1)
    except (TypeError, ValueError):
        weights = np.empty(0)
    are_fit = weights.shape == (len(objectives),) and np.all((weights >= 0) & (weights < np.inf))
    if not are_fit or not weights.any():
        raise InputError(
            f"Expected {len(objectives)} weights of 0 or more, and not all 0, not {given!r:.80}."
        )
    return weights


def finite_json(data: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(data, dict):
        return {key: finite_json(value) for key, value in data.items()}
    if isinstance(data, list):
        return [finite_json(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
