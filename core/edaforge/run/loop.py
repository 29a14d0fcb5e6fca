"""The one loop: plan, select, learn, sample, improve, repair, evaluate, replace."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from edaforge.data.history import PHASES, History
from edaforge.data.journal import Archive
from edaforge.data.population import Population, better_of
from edaforge.models.base import Model
from edaforge.plugin.base import Plugin, State
from edaforge.run.batch import Batch
from edaforge.run.composition import Composition
from edaforge.run.novelty import unseen_rows
from edaforge.run.race import Race
from edaforge.spaces.encoding import Encoding
from edaforge.steps.context import Context
from edaforge.steps.interfaces import Plan
from edaforge.support.blas import single_threaded_blas
from edaforge.support.errors import InputError, PluginError
from edaforge.support.hashing import count_distinct

_STORED_CONTEXT = (
    *("generation", "restarts", "population_size", "nfev", "improved_at", "differences", "x0"),
    *("population", "selected", "offspring", "best", "model", "marked", "notes", "turn"),
)


class Loop:
    """`open` makes a generation's batch, and `close` takes it in once it has its values."""

    def __init__(
        self, parts: Composition, context: Context, encoding: Encoding, sign: float
    ) -> None:
        self.context = context
        self.history = History()
        self.batch: Batch | None = None
        self.race = Race() if context.noisy else None
        #: No solution is left to evaluate or, under a repair, none could be found.
        self.exhausted = False
        self._plugins = parts.plugins
        self._step: dict[str, Any] = {part.kind: part for part in parts.plugins}
        self._encoding = encoding
        self._sign = sign
        self._unique = parts.recipe.unique and encoding.is_finite and not context.noisy
        countable = self._unique and context.space.domain == "discrete"
        self._solutions = _count_solutions(context.space) if countable else math.inf
        if self._unique or any(part.needs_archive for part in parts.plugins):
            context.archive = Archive(context.space, encoding.canonical if self._unique else None)
        self._offspring_count = context.population_size
        self._phase_seconds = dict.fromkeys(PHASES, 0.0)
        self._phase_start = time.perf_counter()

    def open(self, remaining: float) -> Batch | None:
        """The batch under way, or else a new one; None if nothing is left to evaluate."""
        if self.batch is None and not self.exhausted:
            self.context.marked, self.context.notes = {}, {}
            self._phase_seconds = dict.fromkeys(PHASES, 0.0)
            self._phase_start = time.perf_counter()
            race = self.race
            self.batch = self._new_batch() if race is None else self._with_repeats(race, remaining)
            self.exhausted = self.batch is None
        return self.batch

    def _new_batch(self) -> Batch | None:
        known = self.context.archive if self._unique else None
        batch = Batch.of(self._propose(), known)
        if known is None or len(batch.waiting):
            return batch
        # A generation that costs nothing could repeat for ever, so it gets one new solution.
        unseen = unseen_rows(
            known, self.context, self._repaired if "repair" in self._step else None
        )
        return Batch.of(np.vstack((batch.x, unseen)), known) if len(unseen) else None

    def _with_repeats(self, race: Race, remaining: float) -> Batch:
        searchable = remaining - race.reserve(self.context.max_evaluations)
        if searchable <= 0 and len(race):
            rows = Population.empty(self.context.space).x
            repeats = int(min(remaining, 2 * len(race)))
        else:
            rows = self._propose()
            rows = rows[: int(min(len(rows), max(searchable, 1)))]
            repeats = int(min(race.share(len(rows)), max(remaining - len(rows), 0)))
        batch = Batch.of(np.vstack((rows, *race.repeats(repeats))))
        batch.repeats = [len(rows), len(batch.x)]
        return batch

    def _propose(self) -> np.ndarray:
        context = self.context
        starts = context.x0 if context.generation == 0 else None
        with single_threaded_blas():
            rows = self._initial_rows(starts) if context.selected is None else self._bred_rows()
            self._end_phase("sample")
            if (search := self._step.get("local-search")) and len(rows):
                rows = self._checked(search.improve(rows, context), search)
        rows = self._repaired(rows if starts is None else np.vstack((starts, rows)))
        self._end_phase("improve")
        return rows

    def _initial_rows(self, starts: np.ndarray | None) -> np.ndarray:
        context, initialiser = self.context, self._step["initialiser"]
        count = context.population_size - (0 if starts is None else len(starts))
        if count <= 0:
            return Population.empty(context.space).x
        return self._checked(initialiser.initialise(count, context), initialiser)

    def _bred_rows(self) -> np.ndarray:
        context, learner, sampler = self.context, self._step["learner"], self._step["sampler"]
        assert context.selected is not None
        model = learner.fit(context.selected.x, context.space, context)
        if not isinstance(model, Model):
            raise PluginError(f"Learner '{learner.name}' returned {model!r}, not a Model.")
        context.model = model
        self._end_phase("learn")
        rows = sampler.draw(model, self._offspring_count, context.rng, context)
        return self._checked(rows, sampler)

    def _repaired(self, rows: np.ndarray) -> np.ndarray:
        repair, encoding = self._step.get("repair"), self._encoding
        if repair is None:
            return rows
        what = f"the solutions from repair '{repair.name}'"
        repaired = encoding.encode(repair.repair(encoding.decode(rows), self.context), what)
        if len(repaired) != len(rows):
            raise PluginError(f"Expected {len(rows)} of {what}, not {len(repaired)}.")
        # Untouched rows stay as they were sampled, which a model may rely on.
        untouched = (repaired == encoding.canonical(rows)).all(axis=1, keepdims=True)
        return np.where(untouched, rows, repaired)

    def _checked(self, rows: Any, source: Plugin) -> np.ndarray:
        what = f"the rows from {source.kind} '{source.name}'"
        try:
            checked = self.context.space.check(rows, what)
        except InputError as error:
            raise PluginError(str(error)) from None
        if not len(checked) and not self._unique:
            raise PluginError(f"Expected at least one of {what}.")
        return checked

    def close(self, seconds: float) -> None:
        """Replace, plan the next generation, select its parents and write the history."""
        context, batch = self.context, self.batch
        assert batch is not None
        self._end_phase("evaluate")
        evaluated, offspring = batch.evaluated(), batch.offspring()
        self._note_marked(offspring)
        self._update_best(batch, evaluated, offspring)
        self.batch = None
        if context.archive is not None:
            context.archive.add(evaluated)
            self.exhausted = len(context.archive) >= self._solutions and self._all_seen()
        with single_threaded_blas():
            described = self._advance(offspring) if len(offspring) else evaluated
        self.history.append(self._record(context.best, described, seconds))
        context.generation += 1

    def _all_seen(self) -> bool:
        """Users may tell one solution twice, so the count of evaluations is no proof."""
        archive = self.context.archive
        return archive is not None and count_distinct(archive.x) >= self._solutions

    def _note_marked(self, offspring: Population) -> None:
        context = self.context
        for name, row in context.marked.items():
            if row < len(offspring):
                marked = offspring.take(np.array([row]))
                improved = better_of(context.best, marked) is not context.best
                context.notes |= {name: self.value(marked), f"{name}_improved": improved}

    def _update_best(self, batch: Batch, evaluated: Population, offspring: Population) -> None:
        context, previous = self.context, self.context.best
        if self.race is None:
            context.best = better_of(previous, evaluated)
            improved = context.best is not previous
        else:
            self.race.record(evaluated.take(slice(*batch.repeats)))
            self.race.nominate(offspring)
            context.best = leader = self.race.leader()
            improved = previous is None or (leader.x != previous.x).any()
        if improved:
            context.improved_at = context.nfev

    def _advance(self, offspring: Population) -> Population:
        """Returns the selected rows or, before a fresh start, the abandoned population."""
        context = self.context
        context.offspring = offspring
        parents = context.population or Population.empty(context.space)
        population = self._step["replacement"].replace(parents, offspring, context)
        context.population = self._nonempty(population, "replacement")
        self._end_phase("replace")
        restart, size = self._step.get("restart"), context.population_size
        plan = restart.plan(population, context) if restart else Plan(population, size, size - 1)
        context.population, context.population_size = plan.parents, plan.size
        self._offspring_count = plan.offspring
        if plan.parents is None:
            context.restarts += 1
            context.selected = None
            return population
        selected = self._nonempty(
            self._step["selection"].select(plan.parents, context), "selection"
        )
        failed = np.isinf(selected.violation)
        context.selected = selected.take(~failed) if failed.any() and not failed.all() else selected
        return context.selected

    def _nonempty(self, population: Any, kind: str) -> Population:
        if not isinstance(population, Population) or not len(population):
            raise PluginError(f"The {kind} '{self._step[kind].name}' returned no Population.")
        return population

    def so_far(self, seconds: float) -> tuple[Population | None, History]:
        """The best solution and the history, counting a generation that is partly evaluated."""
        best, history = self.context.best, self.history.snapshot()
        if self.batch is not None and len(evaluated := self.batch.evaluated()):
            if self.race is None or best is None:
                best = better_of(best, evaluated)
            history.append(self._record(best, evaluated, seconds, unfinished="evaluate"))
        return best, history

    def value(self, solution: Population | None) -> float:
        """A population of one, in the user's own sign."""
        if solution is None or math.isinf(solution.violation[0]):
            return math.nan
        return self._sign * float(solution.cost[0])

    def _record(
        self, best: Population | None, rows: Population, seconds: float, unfinished: str = "select"
    ) -> dict[str, float]:
        context = self.context
        mean, variance = _moments(rows.cost)
        record = {
            "generation": context.generation,
            "nfev": context.nfev,
            "best": self.value(best),
            "violation": math.inf if best is None else best.violation[0],
            "mean": self._sign * mean,
            "variance": variance,
            "distinct": count_distinct(rows.x),
            "population": context.population_size,
            "restarts": context.restarts,
            "seconds": seconds,
        }
        self._end_phase(unfinished)
        phases = {f"{phase}_seconds": spent for phase, spent in self._phase_seconds.items()}
        return record | phases | context.notes

    def _end_phase(self, phase: str) -> None:
        now = time.perf_counter()
        self._phase_seconds[phase] += now - self._phase_start
        self._phase_start = now

    def get_state(self) -> State:
        context = self.context
        return {
            "context": {name: getattr(context, name) for name in _STORED_CONTEXT},
            "rng": context.rng.bit_generator.state,
            "archive": None if context.archive is None else context.archive.get_state(),
            "race": None if self.race is None else self.race.get_state(),
            "batch": self.batch and dict(vars(self.batch)),
            "history": {"columns": self.history.columns, "table": self.history.table},
            "plugins": {_state_key(part): part.get_state() for part in self._plugins},
            "offspring_count": self._offspring_count,
            "phase_seconds": self._phase_seconds,
            "exhausted": self.exhausted,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        context = self.context
        vars(context).update(state["context"])
        context.rng.bit_generator.state = state["rng"]
        for name, keeper in (("archive", context.archive), ("race", self.race)):
            if keeper is not None and state[name] is not None:
                keeper.set_state(state[name])
        self.batch = state["batch"] and Batch(**state["batch"])
        self.history = History(**state["history"])
        for part in self._plugins:
            if stored := state["plugins"].get(_state_key(part)):
                part.set_state(stored)
        self._offspring_count = state["offspring_count"]
        self._phase_seconds = state["phase_seconds"]
        self.exhausted = state["exhausted"]


def _state_key(part: Plugin) -> str:
    return f"{part.kind} {part.name}"


def _count_solutions(space: Any) -> float:
    return math.prod(space.states.tolist()) if np.log2(space.states).sum() < 60 else math.inf


def _moments(cost: np.ndarray) -> tuple[float, float]:
    """The mean and variance of the finite costs."""
    finite = cost[np.isfinite(cost)]
    if not len(finite):
        return math.nan, math.nan
    with np.errstate(over="ignore", invalid="ignore"):
        mean = finite.sum() / len(finite)
        return float(mean), float(np.square(finite - mean).sum() / len(finite))
