"""The EDA loop: plan, select, learn, sample, improve, replace."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from edaforge.data.packed_rows import call_packed, on_packed_rows
from edaforge.data.population import Population
from edaforge.models.base import Model
from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import instantiate
from edaforge.plugin.registry import plugin
from edaforge.run.fitting import (
    check_accepts,
    check_steps_fit,
    checked_or_packed,
    checked_rows,
    misfit_error,
)
from edaforge.run.trial import misfit_of
from edaforge.steps.context import Context
from edaforge.steps.interfaces import Plan
from edaforge.steps.recipe import Setting
from edaforge.steps.search import Outcomes, Proposal, Search, Status
from edaforge.support.errors import InputError, PluginError
from edaforge.support.options import option
from edaforge.support.storable import storable

MAX_POPULATION_BYTES = 1 << 33
PLAIN_LOOP = {
    "initialiser": "uniform",
    "selection": "truncation",
    "learner": "bic",
    "sampler": "pls",
    "replacement": "elitist",
}
STEP_KINDS = {*PLAIN_LOOP, "score", "local-search", "restart"}

_BREEDING_KINDS = {"initialiser", "learner", "sampler", "local-search"}


@storable
@dataclass
class _Generation:
    """The fields of the context that belong to one loop."""

    population_size: int = 0
    generation: int = 0
    restarts: int = 0
    population: Population | None = None
    selected: Population | None = None
    offspring: Population | None = None
    model: Model | None = None


class Eda(Search):
    """Learns a model of the selected rows, and samples the next generation from it.

    It waits for a whole generation. Rows that must come before then are drawn from the same model,
    and join the next offspring.
    """

    name = "eda"
    domains = None
    several_objectives = True
    remembers = ("_now", "_offspring_count", "_described", "_is_waiting", "_latecomers")

    @dataclass(frozen=True)
    class Options:
        steps: Any = option(None, "Its learner, sampler and so on; the plain loop's fill in.")
        population: int = option(2000, "The first population's size.", minimum=2)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [part.for_one_run() for part in instantiate(self.options.steps)]
        self._now = _Generation()
        self._offspring_count = 0
        #: The selected rows or, before a fresh start, the abandoned population.
        self._described: Population | None = None
        self._is_waiting = False
        self._latecomers: list[Population] = []

    def adopt(self, named: Plugin) -> bool:
        """A step takes the place of the one of its kind."""
        if named.kind not in STEP_KINDS:
            return super().adopt(named)
        self.parts = [named.for_one_run(), *(p for p in self.parts if p.kind != named.kind)]
        return True

    def prepare(self, setting: Setting) -> None:
        parts = list(self.parts)
        for part in parts:  # grows, so that companions bring their own
            add_missing(parts, [each.for_one_run() for each in instantiate(part.companions)])
        kinds = {part.kind for part in parts}
        self.parts = parts + [
            plugin(name) for kind, name in PLAIN_LOOP.items() if kind not in kinds
        ]
        self._step: dict[str, Any] = {part.kind: part for part in self.parts}
        for part in self.parts:
            check_accepts(part, setting)
        check_steps_fit(self._step, setting)
        self._setting = setting
        breeders = (part for part in self.parts if part.kind in _BREEDING_KINDS)
        self._breeds_on_objectives = any(part.several_objectives for part in breeders)
        size, space = setting.population or self.options.population, setting.space
        if size * space.n * space.dtype.itemsize > MAX_POPULATION_BYTES:
            raise InputError(
                f"A population of {size:,} with {space.n:,} variables takes more than the limit "
                f"of {MAX_POPULATION_BYTES >> 30} GiB. Choose a smaller one."
            )
        self._now.population_size = self._offspring_count = size

    def status(self, context: Context) -> Status:
        now = self._now
        return Status(
            waiting=self._is_waiting,
            model=now.model,
            population=now.population,
            selected=self._described,
            population_size=now.population_size,
            restarts=now.restarts,
        )

    @on_packed_rows
    def ask(self, count: int, context: Context) -> Proposal:
        own = self._own_context(context)
        if context.objectives > 1 and not self._breeds_on_objectives:
            own.population, own.selected = map(_with_ranks, (own.population, own.selected))
            own.offspring, own.best = _with_ranks(own.offspring), _leader_of(own)
        if is_generation := not self._is_waiting:
            count = self._offspring_count if own.selected else self._initial_count(context)
        rows = self._bred(count, is_generation, own) if own.selected else self._initial(count, own)
        own.phases.end("sample")
        if (search := self._step.get("local-search")) and len(rows):
            rows = checked_rows(search.improve(np.asarray(rows), own), search, own.space)
            own.phases.end("improve")
        context.differences, self._now.model, self._is_waiting = own.differences, own.model, True
        return Proposal(rows, memo=is_generation, source=self.name, is_generation=is_generation)

    def _own_context(self, context: Context) -> Context:
        own = Context.__new__(Context)
        vars(own).update(vars(context), **vars(self._now), score=self._step.get("score"))
        return own

    def _initial_count(self, context: Context) -> int:
        """Starting points and warm-start rows join a run's first proposal, and count as members."""
        size, x0, is_first = self._now.population_size, context.x0, not len(context.pending)
        if is_first and not context.generation and len(context.journal) > context.nfev:
            return max(size - len(context.journal), 1)
        return size - len(x0) if x0 is not None and is_first and not context.nfev else size

    def _initial(self, count: int, own: Context) -> Any:
        if count <= 0:
            return Population.empty(own.space).x
        initialiser = self._step["initialiser"]
        rows = call_packed(initialiser.initialise, count, own)
        return checked_or_packed(rows, initialiser, own.space)

    def _bred(self, count: int, learns: bool, own: Context) -> Any:
        learner, sampler = self._step["learner"], self._step["sampler"]
        if learns and own.selected is not None:
            model = call_packed(learner.fit, own.selected.rows, own.space, own)
            if family := misfit_of(model, learner, sampler):
                raise misfit_error(family, learner, sampler, self._setting)
            own.model = model
            own.phases.end("learn")
        rows = call_packed(sampler.draw, own.model, count, own.rng, own)
        return checked_or_packed(rows, sampler, own.space)

    def tell(self, outcomes: Outcomes, context: Context) -> None:
        if outcomes.unasked:
            self._latecomers.append(outcomes.unasked)
        offspring = outcomes.evaluated
        if np.count_nonzero(lacks_value := outcomes.numbers < 0):
            offspring = offspring.take(~lacks_value)
        if not outcomes.memo:
            self._latecomers.append(offspring)
            return
        for others in self._latecomers:  # starting points lead the first generation
            offspring = offspring.join(others) if self._now.generation else others.join(offspring)
        self._latecomers, self._is_waiting = [], False
        own = self._own_context(context)
        if len(offspring):
            self._described = self._advance(offspring, own)
        own.generation += 1
        self._now = _Generation(**{name: getattr(own, name) for name in vars(self._now)})
        context.differences = own.differences

    def _advance(self, offspring: Population, own: Context) -> Population:
        """Returns the selected rows or, before a fresh start, the abandoned population."""
        own.offspring = offspring
        parents = own.population or Population.empty(own.space, own.objectives)
        population = self._step["replacement"].replace(parents, offspring, own)
        own.population = self._nonempty(population, "replacement")
        own.phases.end("replace")
        restart, size = self._step.get("restart"), own.population_size
        count = self._step["replacement"].offspring_count(size)
        plan = restart.plan(population, own) if restart else Plan(population, size, count)
        own.population, own.population_size = plan.parents, plan.size
        self._offspring_count = plan.offspring
        if plan.parents is None:
            own.restarts += 1
            own.selected = None
            return population
        selected = self._nonempty(self._step["selection"].select(plan.parents, own), "selection")
        failed = np.isinf(selected.violation)
        has_some = 0 < np.count_nonzero(failed) < len(failed)
        own.selected = selected.take(~failed) if has_some else selected
        return own.selected

    def _nonempty(self, population: Any, kind: str) -> Population:
        if not isinstance(population, Population) or not len(population):
            raise PluginError(f"The {kind} '{self._step[kind].name}' returned no Population.")
        return population


def _with_ranks(population: Population | None) -> Population | None:
    """For steps that know of one cost only."""
    return population and Population(population.x, 1.0 * population.ranks(), population.violation)


def _leader_of(own: Context) -> Population | None:
    population = own.population or _with_ranks(own.best)
    return population and population.best(1)


def add_missing(parts: list[Plugin], offered: Iterable[Plugin]) -> None:
    """Append those of `offered` whose kinds `parts` lacks."""
    kinds = {part.kind for part in parts}
    parts += [part for part in offered if part.kind not in kinds]
