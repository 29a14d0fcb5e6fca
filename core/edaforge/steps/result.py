"""What a run gives back."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from edaforge.data.evaluations import Evaluations
from edaforge.data.history import History
from edaforge.models.base import Model
from edaforge.spaces.variables import plain


@dataclass(frozen=True, eq=False)
class Result:
    """The best solution so far, and how the run went."""

    #: The best solution evaluated, feasible ones first; None before the first evaluation.
    x: Any
    #: What the objective returned for `x`. For a noisy objective, the mean of repeats.
    fun: float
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
    direction: str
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

    def to_dict(self) -> dict[str, Any]:
        """All but the tables and the model, as strict JSON data: a non-finite number is None."""
        large = ("history", "model", "evaluations")
        names = [item.name for item in fields(self) if item.name not in large]
        return finite_json({name: plain(getattr(self, name)) for name in names})


def finite_json(data: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(data, dict):
        return {key: finite_json(value) for key, value in data.items()}
    if isinstance(data, list):
        return [finite_json(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
