"""Between the search and the evaluations: repair, look-ups, repeats, the best and the history."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edaforge.data.blocks import Block, block_of, joined, population_in, size_of, taken
from edaforge.data.history import History, PhaseClock
from edaforge.data.journal import Journal
from edaforge.data.measurements import Measurements
from edaforge.data.population import Population, better_of
from edaforge.plugin.base import State
from edaforge.run.batch import Batch
from edaforge.run.composition import Composition
from edaforge.run.constraints import Constraints
from edaforge.run.fitting import checked_rows
from edaforge.run.novelty import unseen_rows
from edaforge.run.race import Race
from edaforge.run.warm_start import SOURCE as WARM_SOURCE
from edaforge.run.warm_start import WarmStart
from edaforge.spaces.encoding import Encoding
from edaforge.steps.context import Context
from edaforge.steps.search import Outcomes, proposal_from
from edaforge.support.blas import single_threaded_blas
from edaforge.support.errors import PluginError
from edaforge.support.hashing import count_distinct, first_occurrences

_STORED_CONTEXT = ("generation", "nfev", "improved_at", "differences", "x0", "best")
#: A search starts from at least this many of the best earlier evaluations.
_FEWEST_GUIDES = 100
_WORST_VIOLATION = np.finfo(np.float64).max


class Coordinator:
    """`open` makes a batch from the search's next proposal, and `close` tells the search of it."""

    def __init__(
        self,
        parts: Composition,
        context: Context,
        encoding: Encoding,
        constraints: Constraints,
        sign: float,
    ) -> None:
        self.context = context
        self.history = History()
        #: The batches that are open, oldest first, and the id of the next row to evaluate.
        self.batches: list[Batch] = []
        self.next_id = 0
        self.race = Race() if context.noisy else None
        #: No solution is left to evaluate or, under a repair, none could be found.
        self.exhausted = False
        self._parts = parts
        self._search, self._repair = parts.search, parts.one("repair")
        self._encoding = encoding
        self._constraints = constraints
        self._sign = sign
        self._unique = parts.recipe.unique and not context.noisy
        self._solutions = encoding.cardinality if self._unique else math.inf
        self._nothing = Population.empty(context.space)
        if not parts.reads_journal:
            context.journal.keep_fewer_rows()
        #: Evaluations that no search proposed, and that none has been shown.
        self._unasked: Population | None = None
        #: Earlier rows, until the first batch has evaluated the best of them again.
        self.warm_start: WarmStart | None = None
        #: Earlier rows that the search has yet to be shown. None of them can be the result.
        self._guides: Population | None = None
        self._failures: Block = {}
        self._refresh_status()

    def _refresh_status(self) -> None:
        context = self.context
        self.status = status = self._search.status(context)
        context.model, context.restarts = status.model, status.restarts
        context.population, context.selected = status.population, status.selected
        context.population_size = status.population_size

    def nothing_left(self) -> str | None:
        """Why no row will be evaluated any more, if that is so."""
        if self.batches or not (self.exhausted or self.status.finished):
            return None
        if not self.exhausted:
            return "The search has finished."
        is_proven = self._encoding.is_finite and not self._repair
        return "Evaluated every solution." if is_proven else "Found no new solution."

    def open(self, count: int, remaining: float) -> Batch | None:
        """A batch of about `count` rows, given the evaluations that no open batch has claimed.

        None if there is nothing to evaluate, at least until an open batch has been closed.
        """
        context, race = self.context, self.race
        if self.exhausted or self.status.finished:
            return None
        context.marked, context.notes, context.phases = {}, {}, PhaseClock()
        searchable = remaining - race.reserve(context.max_evaluations) if race else remaining
        if race and searchable <= 0:
            if self.batches:
                return None
            batch = self._batch_of(self._nothing.x, "repeat")
            self._add_repeats(batch, race, int(min(remaining, 2 * len(race))))
        else:
            batch = self._proposed_batch(count)
            if race is not None:
                reserved = race.reserve(context.max_evaluations)
                self._cut(batch, int(min(len(batch.x), max(remaining - reserved, 1))))
                share = min(race.share(len(batch.x)), max(remaining - len(batch.x), 0))
                self._add_repeats(batch, race, int(share))
            elif self._unique and not self._look_up(batch):
                self.exhausted = True
                return None
        batch.waiting = np.arange(len(batch.fresh))
        self.batches.append(batch)
        self.next_id = batch.end_id
        return batch

    def _proposed_batch(self, count: int) -> Batch:
        context = self.context
        if self.warm_start is not None and context.x0 is not None and not self.batches:
            batch = self._batch_of(self._repaired(context.x0), "x0")
            batch.sources[0] = context.journal.source_code(WARM_SOURCE)
            batch.starts, batch.is_generation = len(batch.x), False
            return batch
        starts = context.x0 if not context.nfev and not self.batches else None
        self._note_pending()
        with single_threaded_blas():
            proposal = proposal_from(self._search, count, context)
        self._refresh_status()
        rows = checked_rows(proposal.rows, self._search, context.space)
        if not len(rows) and starts is None and not self._unique:
            raise PluginError(f"Expected at least one row from search '{proposal.source}'.")
        context.phases.end("sample")
        batch = self._batch_of(
            self._repaired(rows if starts is None else np.vstack((starts, rows))), proposal.source
        )
        context.phases.end("improve")
        batch.starts, batch.proposed, batch.asked = len(batch.x) - len(rows), len(rows), len(rows)
        batch.memo, batch.is_generation = proposal.memo, proposal.is_generation
        if batch.starts:
            batch.sources[: batch.starts] = context.journal.source_code("x0")
        return batch

    def _batch_of(self, rows: np.ndarray, source: str) -> Batch:
        context = self.context
        sources = np.full(len(rows), context.journal.source_code(source), np.uint16)
        batch = Batch(rows, sources, np.arange(len(rows)), self.next_id)
        batch.notes, batch.marked, batch.phases = context.notes, context.marked, context.phases
        return batch

    def _note_pending(self) -> None:
        context = self.context
        if self.batches or len(context.pending):
            rows = [batch.x[batch.fresh] for batch in self.batches]
            context.pending = np.concatenate((context.pending[:0], *rows))

    def _repaired(self, rows: np.ndarray) -> np.ndarray:
        repair, encoding = self._repair, self._encoding
        if repair is None:
            return rows
        what = f"the solutions from repair '{repair.name}'"
        repaired = encoding.encode(repair.repair(encoding.decode(rows), self.context), what)
        if len(repaired) != len(rows):
            raise PluginError(f"Expected {len(rows)} of {what}, not {len(repaired)}.")
        # Untouched rows stay as they were sampled, which a model may rely on.
        untouched = (repaired == encoding.canonical(rows)).all(axis=1, keepdims=True)
        return np.where(untouched, rows, repaired)

    def _cut(self, batch: Batch, count: int) -> None:
        batch.x, batch.sources = batch.x[:count], batch.sources[:count]
        batch.fresh, batch.starts = batch.fresh[:count], min(batch.starts, count)
        batch.proposed = count - batch.starts

    def _extend(self, batch: Batch, rows: np.ndarray, source: str) -> None:
        code = np.full(len(rows), self.context.journal.source_code(source), np.uint16)
        batch.fresh = np.append(batch.fresh, len(batch.x) + np.arange(len(rows)))
        batch.x, batch.sources = np.vstack((batch.x, rows)), np.append(batch.sources, code)

    def _add_repeats(self, batch: Batch, race: Race, count: int) -> None:
        if rows := race.repeats(count):
            self._extend(batch, np.array(rows), "repeat")
            batch.repeats = len(rows)

    def _look_up(self, batch: Batch) -> bool:
        """Spare the rows that are known or pending. Returns False if no solution is left."""
        journal = self.context.journal
        pending = [other.keys[other.fresh] for other in self.batches if other.keys is not None]
        taken = np.concatenate((np.empty(0, np.uint64), *pending))

        def new_among(keys: np.ndarray) -> np.ndarray:
            first = first_occurrences(np.concatenate((taken, keys)))[len(taken) :] - len(taken)
            return np.flatnonzero((first == np.arange(len(keys))) & (journal.find_keys(keys) < 0))

        batch.keys = journal.keys_of(batch.x)
        batch.fresh = new_among(batch.keys)
        if len(batch.fresh):
            return True
        # A generation that costs nothing could repeat for ever, so it gets one new solution.
        unseen = unseen_rows(
            lambda rows: rows[new_among(journal.keys_of(rows))],
            self.context,
            self._repaired if self._repair else None,
            self._solutions,
        )
        self._extend(batch, unseen, "random")
        batch.keys = np.append(batch.keys, journal.keys_of(unseen))
        return len(unseen) > 0

    def scored(self, rows: np.ndarray, measured: Measurements) -> Population:
        """Rows with their costs. A NaN ranks below every number, feasible or not."""
        cost, violation = self._sign * measured.values, self._constraints.violation(measured)
        if np.count_nonzero(np.isfinite(cost)) < len(cost) or np.count_nonzero(violation):
            failed = np.isnan(cost)
            if self._lacks_constraints(measured):
                violation = np.where(np.isinf(cost), np.inf, violation)
            cost = np.where(failed, np.inf, cost)
            violation = np.where(failed, np.inf, np.fmin(violation, _WORST_VIOLATION))
        return Population(rows, cost, violation)

    def _lacks_constraints(self, measured: Measurements) -> bool:
        """As a bare infinity does among `Outcome`s. It is then not known to be feasible."""
        given = (measured.constraints, measured.equalities)
        journal, count = self.context.journal, sum(a.shape[1] for a in given if a is not None)
        return count < journal.constraints.shape[1] + journal.equalities.shape[1]

    def sources_of(self, ids: np.ndarray) -> np.ndarray:
        """The code of each open row's source. Any thread may ask."""
        sources, low, high = np.zeros(len(ids), np.uint16), ids.min(), ids.max()
        for batch in list(self.batches):
            if batch.first_id <= low and high < batch.end_id:
                return batch.sources[batch.fresh[ids - batch.first_id]]
            if batch.first_id <= high and low < batch.end_id:
                inside = (ids >= batch.first_id) & (ids < batch.end_id)
                sources[inside] = batch.sources[batch.fresh[ids[inside] - batch.first_id]]
        return sources

    def are_repeats(self, ids: np.ndarray) -> np.ndarray:
        """Which of these rows only measure the noise of an earlier solution."""
        repeats = [range(batch.end_id - batch.repeats, batch.end_id) for batch in self.batches]
        return np.isin(ids, [number for numbers in repeats for number in numbers])

    def replace(self, ids: np.ndarray, rows: np.ndarray) -> None:
        """Let the caller's own rows take the place of the waiting ones with these ids."""
        for batch in self.batches:
            if (inside := (ids >= batch.first_id) & (ids < batch.end_id)).any():
                keys = self.context.journal.keys_of(rows[inside])
                batch.replace(ids[inside] - batch.first_id, rows[inside], keys)

    def add_unasked(self, rows: np.ndarray, measured: Measurements, source: str) -> None:
        """Take in evaluations that belong to no batch."""
        context, evaluated = self.context, self.scored(rows, measured)
        sources = np.full(len(rows), context.journal.source_code(source), np.uint16)
        ids = self.next_id + np.arange(len(rows))
        context.journal.add(evaluated, measured, ids=ids, sources=sources)
        self.next_id += len(rows)
        context.nfev += len(rows)
        self._keep_unasked(evaluated)
        if self.race is None:  # a race takes them with the next batch
            self._update_best(evaluated)

    def _keep_unasked(self, evaluated: Population) -> None:
        self._unasked = self._unasked.join(evaluated) if self._unasked else evaluated

    def close(self, batch: Batch, seconds: float) -> None:
        """Enter the batch in the journal, tell the search, and write the history.

        Rows that still wait are given up.
        """
        context, journal = self.context, self.context.journal
        context.notes, context.phases = batch.notes, batch.phases
        context.phases.end("evaluate")
        self.batches.remove(batch)
        start = len(journal)
        evaluated, positions = self._enter(batch)
        context.nfev += len(evaluated)
        told_unasked = self._unasked
        outcomes = self._outcomes(batch, evaluated, positions, start)
        self._note_marked(batch, outcomes.evaluated)
        if self.race is None:
            self._update_best(evaluated)
        else:
            is_repeat = positions >= len(batch.x) - batch.repeats
            self.race.record(evaluated.take(is_repeat))
            new = evaluated.take(~is_repeat)
            self._update_best(new.join(told_unasked) if told_unasked else new)
        if self.warm_start is not None and batch.asked is None:
            self._enter_warm_start(self.warm_start, start, positions)
        if len(journal) >= self._solutions and not journal.doubted:
            # Users may tell one solution twice, so the count of evaluations is no proof.
            self.exhausted |= count_distinct(self._encoding.canonical(journal.x)) >= self._solutions
        if batch.asked is not None:
            self._note_pending()
            context.offspring = outcomes.evaluated
            with single_threaded_blas():
                self._search.tell(self._with_guides(outcomes), context)
            self._unasked = None
            self._refresh_status()
        if batch.is_generation:
            described = (batch.asked is not None and self.status.selected) or evaluated
            context.phases.end("select")
            self.history.append(self._record(context.best, described, context.nfev, seconds, batch))
            context.generation += 1

    def _enter_warm_start(self, warm: WarmStart, start: int, positions: np.ndarray) -> None:
        """`start` is the journal's first number of the batch that began with the best row."""
        journal, again = self.context.journal, None
        if len(positions) and positions[0] == 0:
            again = taken(journal.columns(), slice(start, start + 1))
        guides = warm.enter(journal, again, self.context.noisy)
        self.warm_start, self._guides = None, guides.best(self._guide_count())

    def _guide_count(self) -> int:
        return max(self.status.population_size, _FEWEST_GUIDES)

    def _with_guides(self, outcomes: Outcomes) -> Outcomes:
        if not (guides := self._guides):
            return outcomes
        self._guides, unasked = None, outcomes.unasked
        return dataclasses.replace(outcomes, unasked=unasked.join(guides) if unasked else guides)

    def take_over(self, journal: Journal, history: History) -> None:
        """Go on from what another search has done, before this one has begun.

        The context has that run's count and best already.
        """
        context = self.context
        context.journal.set_state(journal.get_state())
        self.history, context.generation = history, len(history)
        self.next_id = int(journal.columns().get("id", np.empty(0)).max(initial=-1)) + 1
        self._guides = journal.best(self._guide_count())
        if self.race is not None and context.best is not None:
            self.race.nominate(context.best)
        self._refresh_status()

    def _enter(self, batch: Batch) -> tuple[Population, np.ndarray]:
        """Add a batch's evaluations to the journal. Returns them, and their positions."""
        places, measured = batch.told()
        evaluated, positions = self.scored(batch.rows(places), measured), batch.fresh[places]
        keys = None if batch.keys is None else batch.keys[positions]
        ids, sources = batch.first_id + places, batch.sources[positions]
        self.context.journal.add(evaluated, measured, ids=ids, sources=sources, keys=keys)
        return evaluated, positions

    def _outcomes(
        self, batch: Batch, evaluated: Population, positions: np.ndarray, start: int
    ) -> Outcomes:
        journal, asked = self.context.journal, batch.asked or 0
        if len(evaluated) == len(batch.x) == batch.proposed == asked:
            return Outcomes(evaluated, start + positions, asked, batch.memo, self._unasked)
        numbers = np.full(len(batch.x), -1) if batch.keys is None else journal.find_keys(batch.keys)
        numbers[positions] = start + np.arange(len(positions))
        stop = batch.starts + batch.proposed
        is_unasked = (positions < batch.starts) | (positions >= stop)
        is_unasked &= positions < len(batch.x) - batch.repeats
        if is_unasked.any():
            self._keep_unasked(evaluated.take(is_unasked))
        rows, numbers = batch.x[batch.starts : stop], numbers[batch.starts : stop]
        if cut := asked - batch.proposed:
            rows = np.vstack((rows, np.repeat(batch.x[:1], cut, axis=0)))
            numbers = np.append(numbers, np.full(cut, -1))
        cost, violation = np.full(asked, np.inf), np.full(asked, np.inf)
        known = numbers >= 0
        cost[known], violation[known] = (
            journal.cost[numbers[known]],
            journal.violation[numbers[known]],
        )
        proposed = Population(rows, cost, violation)
        return Outcomes(proposed, numbers, len(evaluated), batch.memo, self._unasked)

    def _note_marked(self, batch: Batch, proposed: Population) -> None:
        best = self.context.best
        for name, row in batch.marked.items():
            if row < batch.proposed:
                marked = proposed.take(np.array([row]))
                improved = better_of(best, marked) is not best
                batch.notes |= {name: self.value(marked), f"{name}_improved": improved}

    def _update_best(self, new: Population) -> None:
        context, previous = self.context, self.context.best
        if self.race is None:
            context.best = better_of(previous, new)
            improved = context.best is not previous
        else:
            self.race.nominate(new)
            context.best = leader = self.race.leader() if self.race else None
            improved = previous is None or (leader is not None and (leader.x != previous.x).any())
        if improved:
            context.improved_at = context.nfev

    def nfev(self) -> int:
        """The evaluations so far, those of the open batches included."""
        nfev = self.context.nfev
        for batch in self.batches:
            nfev += len(batch.fresh) - len(batch.waiting)
        return nfev

    def _partly_evaluated(self) -> Population:
        unreleased = self.unreleased()
        return population_in(unreleased) if unreleased else self._nothing

    def best_so_far(self) -> Population | None:
        """The best solution, counting the open batches."""
        best = self.context.best
        if self.race and best:
            return best
        return better_of(better_of(best, self._unasked or self._nothing), self._partly_evaluated())

    def history_so_far(self, seconds: float) -> History:
        """The history, with a last row for the evaluations that no generation has taken in."""
        history, nfev = self.history.snapshot(), self.nfev()
        if nfev > (history[-1]["nfev"] if len(history) else 0):
            oldest = self.batches[0] if self.batches else None
            if oldest is not None:
                oldest.phases.end("evaluate")
            evaluated = self._partly_evaluated()
            history.append(self._record(self.best_so_far(), evaluated, nfev, seconds, oldest))
        return history

    def unreleased(self, *, with_failures: bool = False) -> Block:
        """The evaluations of the open batches, which the journal does not have yet."""
        blocks = []
        for batch in self.batches:
            places, measured = batch.told()
            if len(places):
                block = block_of(self.scored(batch.rows(places), measured), measured)
                sources = batch.sources[batch.fresh[places]]
                blocks.append(block | {"id": batch.first_id + places, "source": sources})
        if not with_failures or not size_of(failures := self.failures()):
            return joined(blocks)
        block = joined([*blocks, failures])
        return taken(block, block["id"].argsort())

    def note_failures(self, ids: np.ndarray, rows: np.ndarray, measured: Measurements) -> None:
        """Calls that have stopped the run. The result shows them, but their rows still wait."""
        block = block_of(self.scored(rows, measured), measured)
        block |= {"id": ids, "source": self.sources_of(ids)}
        self._failures = joined([self.failures(), block])

    def failures(self, *, forget: bool = False) -> Block:
        """Those of them whose rows have had no outcome since."""
        failures = self._failures
        if failures:
            waiting = [batch.first_id + batch.waiting for batch in self.batches]
            failures = taken(failures, np.isin(failures["id"], np.concatenate([[], *waiting])))
        self._failures = failures if size_of(failures) and not forget else {}
        return failures

    def value(self, solution: Population | None) -> float:
        """A population of one, in the user's own sign."""
        if solution is None or math.isinf(solution.violation[0]):
            return math.nan
        return self._sign * float(solution.cost[0])

    def _record(
        self,
        best: Population | None,
        described: Population,
        nfev: int,
        seconds: float,
        batch: Batch | None,
    ) -> dict[str, float]:
        status = self.status
        mean, variance = _moments(described.cost)
        record = {
            "generation": self.context.generation,
            "nfev": nfev,
            "best": self.value(best),
            "violation": math.inf if best is None else best.violation[0],
            "mean": self._sign * mean,
            "variance": variance,
            "distinct": count_distinct(described.x),
            "population": status.population_size or len(described),
            "restarts": status.restarts,
            "seconds": seconds,
        }
        phases = (batch.phases if batch else PhaseClock()).seconds
        record |= {f"{phase}_seconds": spent for phase, spent in phases.items()}
        for name, note in batch.notes.items() if batch else ():
            record[f"note_{name}" if name in record else name] = note
        return record

    def get_state(self) -> State:
        context = self.context
        return {
            "context": {name: getattr(context, name) for name in _STORED_CONTEXT},
            "rng": context.rng,
            "journal": context.journal.snapshot(),
            "race": self.race,
            "batches": self.batches,
            "next_id": self.next_id,
            "unasked": self._unasked,
            "warm_start": self.warm_start,
            "guides": self._guides,
            "failures": self._failures,
            "history": self.history.snapshot(),
            "plugins": {key: part.get_state() for key, part in _keyed(self._parts.plugins).items()},
            "exhausted": self.exhausted,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        context = self.context
        vars(context).update(state["context"])
        context.rng = state["rng"]  # a plugin may remember this very generator
        context.journal.set_state(state["journal"].get_state())
        self.race, self.batches, self.next_id = state["race"], state["batches"], state["next_id"]
        for batch in self.batches:
            batch.phases.start()
        self.history = state["history"]
        self.warm_start, self._guides = state["warm_start"], state["guides"]
        self._failures = state.get("failures", {})
        for key, part in _keyed(self._parts.plugins).items():
            if stored := state["plugins"].get(key):
                part.set_state(stored)
        self._unasked, self.exhausted = state["unasked"], state["exhausted"]
        self._refresh_status()


def _keyed(plugins: Sequence[Any]) -> dict[str, Any]:
    """By kind and name, and a count for those that two searches both have."""
    keyed: dict[str, Any] = {}
    for part in plugins:
        key = f"{part.kind} {part.name}"
        count = sum(other == key or other.startswith(f"{key} #") for other in keyed)
        keyed[f"{key} #{count + 1}" if count else key] = part
    return keyed


def _moments(cost: np.ndarray) -> tuple[float, float]:
    """The mean and variance of the finite costs."""
    finite = cost[np.isfinite(cost)]
    if not len(finite):
        return math.nan, math.nan
    with np.errstate(over="ignore", invalid="ignore"):
        mean = finite.sum() / len(finite)
        return float(mean), float(np.square(finite - mean).sum() / len(finite))
