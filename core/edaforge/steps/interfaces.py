"""One small abstract class for each step of the EDA loop, and for what surrounds it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.data.population import Population
from edaforge.models.base import Model
from edaforge.plugin.base import Plugin
from edaforge.plugin.registry import registry
from edaforge.spaces.datasets import encoded_data
from edaforge.spaces.space import Space
from edaforge.steps.context import Context
from edaforge.support.errors import InputError, PluginError
from edaforge.support.failures import call_within

if TYPE_CHECKING:
    from edaforge.steps.result import Result
    from edaforge.terms import Terms

Direction = Literal["minimize", "maximize"]
#: One for all objectives, or one for each.
Directions = Direction | Sequence[Direction]


class Problem(Plugin):
    """An objective with its space. A subclass sets `space`, usually in `__init__`."""

    kind = "problem"
    several_objectives: ClassVar[bool | None] = True
    #: A space, or anything else that `minimize` takes as one.
    space: Any
    direction: Directions = "minimize"
    #: How many values a solution has, unless a list of directions says so.
    objectives: int | None = None
    #: The best possible value, if known. It may stop a run; no search sees it.
    optimum: float | None = None
    #: Constraints in SciPy's forms, beside any that the caller gives.
    constraints: Any = ()
    #: A promise that `evaluate` takes rows in the space's storage type and leaves them unchanged,
    #: releases the interpreter lock, and gives a row the same value whatever rows come with it.
    compiled: ClassVar[bool] = False
    #: Whether `evaluate` is slow enough to be given one row at a time.
    row_by_row: bool = False
    #: What a run uses where it is given no `timeout` or `failure` of its own.
    timeout: float | None = None
    failure: Literal["stop", "worst"] = "stop"

    @abstractmethod
    def evaluate(self, xs: Any) -> ArrayLike:
        """A value, or a row of several, for each row of `xs`, an int64 or float64 array."""

    def evaluate_one(self, x: Any) -> Any:
        """The value of one solution. A run calls this instead when `row_by_row` is set."""
        return np.asarray(self.evaluate([x] if isinstance(x, dict) else np.asarray(x)[None]))[0]

    def evaluate_within(self, x: Any, seconds: float) -> Any:
        """As `evaluate_one`, or `CallTimedOut`. Override it if the work can be stopped better."""
        return call_within(seconds, self.evaluate_one, x)

    def violation(self, xs: Any) -> ArrayLike | None:
        """How far each row is from feasible (0 if it is), or None if there are no constraints."""
        return None

    def terms(self) -> Terms | None:
        """The cost to minimise as a sum of small terms, with infeasibility as a penalty."""
        return None

    def front(self) -> np.ndarray | None:
        """Rows of values spread over the best possible front, if known. No search sees them."""
        return None

    def interactions(self) -> np.ndarray | None:
        """The pairs of variables that really interact, shape (pairs, 2). Only reports use it."""
        return None

    def coordinates(self) -> np.ndarray | None:
        """A point on a map for each item that a solution visits, shape (n, 2), for reports."""
        return None


class Learner(Plugin):
    """Fits a model to the selected rows. A subclass implements `fit`."""

    kind = "learner"
    several_objectives: ClassVar[bool | None] = None
    #: Whether it searches with `context.score`, when the user names a score plugin.
    takes_score: ClassVar[bool] = False

    def learn(self, data: Any, space: Any = None, context: Context | None = None) -> Model:
        """A model of `data`: solutions of `space`, or a table whose columns are matched by name.

        A DataFrame needs no space.
        """
        encoding, rows = encoded_data(data, space, self.works_on)
        space = encoding.space
        if rows is None:
            learners = registry().classes("learner")
            fitting = [name for name, each in learners if space.domain in (each.domains or ())]
            raise PluginError(
                f"Learner '{self.name}' does not work on {space.domain} variables, only on "
                f"{' or '.join(self.domains or ())} ones. These do: {', '.join(fitting) or 'none'}."
            )
        self.check_space(space)
        if not len(rows):
            raise InputError("Cannot learn from data with no rows.")
        return self.fit(rows, space, context or Context(space)).with_encoding(encoding)

    @abstractmethod
    def fit(self, data: np.ndarray, space: Any, context: Context) -> Model:
        """As `learn`, given at least one valid row in the space's storage type."""

    def check_space(self, space: Any) -> None:
        """Before any evaluation: raise an `InputError` if its options do not suit this space."""

    def model_family(self, space: Space) -> str:
        """The `Model.family` of what it learns on `space`."""
        families = {"discrete": "bayesian-network", "mixed": "mixed-network"}
        return families.get(space.domain, "gaussian-network")


class Sampler(Plugin):
    """Draws new rows from a model. A subclass implements `draw`."""

    kind = "sampler"
    several_objectives: ClassVar[bool | None] = None
    #: The `Model.family` values that it accepts.
    models: ClassVar[tuple[str, ...]] = ("bayesian-network", "gaussian-network")
    #: False if by design its rows do not have the model's frequencies, as when it searches it.
    follows_model: ClassVar[bool] = True

    def sample(
        self, model: Model, count: int, rng: Any = None, context: Context | None = None
    ) -> Any:
        """`count` solutions, or a DataFrame of them for a model that was learned from one.

        `rng` is a generator or a seed.
        """
        if model.family not in self.models:
            raise PluginError(f"Sampler '{self.name}' cannot sample a {model.family}.")
        if not isinstance(count, int | np.integer) or count < 0:
            raise InputError(f"The number of samples must be 0 or more, not {count!r}.")
        generator = np.random.default_rng(rng)
        context = context or Context(model.space, generator)
        rows = self.draw(model.without_encoding(), int(count), generator, context)
        if model.encoding is not None:
            return model.encoding.as_samples(rows)
        return rows.astype(model.space.objective_dtype, copy=False)

    @abstractmethod
    def draw(
        self, model: Any, count: int, rng: np.random.Generator, context: Context
    ) -> np.ndarray:
        """Rows inside the space, best in its storage type. A run accepts more or fewer rows."""


class Initialiser(Plugin):
    """Makes a fresh population."""

    kind = "initialiser"
    several_objectives: ClassVar[bool | None] = None

    @abstractmethod
    def initialise(self, count: int, context: Context) -> np.ndarray:
        """`count` rows. At the start of a run, the user's `x0` rows go before them."""


class Selection(Plugin):
    """Chooses the rows to learn from."""

    kind = "selection"
    domains: ClassVar[tuple[str, ...] | None] = None

    @abstractmethod
    def select(self, population: Population, context: Context) -> Population:
        """At least one row. The loop then drops those whose value was NaN, unless all were."""


class Replacement(Plugin):
    """Makes the next population."""

    kind = "replacement"
    domains: ClassVar[tuple[str, ...] | None] = None

    @abstractmethod
    def replace(self, parents: Population, offspring: Population, context: Context) -> Population:
        """About `context.population_size` survivors. After a fresh start there are no parents."""

    def offspring_count(self, size: int) -> int:
        """How many rows to breed for a population of `size`, unless a restart plugin decides."""
        return size - 1


class LocalSearch(Plugin):
    """Improves sampled rows before they are evaluated."""

    kind = "local-search"
    several_objectives: ClassVar[bool | None] = None

    @abstractmethod
    def improve(self, xs: np.ndarray, context: Context) -> np.ndarray:
        """The rows to evaluate in place of `xs`. Further rows may follow them."""


class Repair(Plugin):
    """Makes rows acceptable to the objective. It is the last step before evaluation."""

    kind = "repair"
    several_objectives: ClassVar[bool | None] = True
    domains: ClassVar[tuple[str, ...] | None] = None

    @abstractmethod
    def repair(self, xs: Any, context: Context) -> Any:
        """One solution for each of `xs`, both in the form that the objective gets."""


@dataclass(frozen=True)
class Plan:
    """The next generation: `offspring` rows bred from `parents`, of which `size` survive.

    With `parents=None`, the initialiser makes `size` fresh rows instead.
    """

    parents: Population | None
    size: int
    offspring: int


class Restart(Plugin):
    """Decides, after each generation, which population goes on and at what size."""

    kind = "restart"
    domains: ClassVar[tuple[str, ...] | None] = None

    @abstractmethod
    def plan(self, population: Population, context: Context) -> Plan:
        """Without such a plugin, the size stays, and the replacement says how many to breed."""


class Stopping(Plugin):
    """A further reason to end a run."""

    kind = "stopping"
    domains: ClassVar[tuple[str, ...] | None] = None

    @abstractmethod
    def check(self, context: Context) -> str | None:
        """After each generation: the reason to stop now, or None."""


class Observer(Plugin):
    """Watches a run."""

    kind = "observer"
    several_objectives: ClassVar[bool | None] = True
    domains: ClassVar[tuple[str, ...] | None] = None

    def for_one_run(self) -> Self:
        return self  # the user may want to read what it saw

    @abstractmethod
    def observe(self, result: Result) -> None:
        """After each generation, with the result so far."""
