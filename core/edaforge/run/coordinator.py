"""Between the search and the evaluations: repair, look-ups, repeats, the best and the history."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from edaforge.data.blocks import taken
from edaforge.data.feasibility import Feasibility
from edaforge.data.history import History, PhaseClock
from edaforge.data.journal import Journal
from edaforge.data.measurements import Measurements
from edaforge.data.objectives import Objectives
from edaforge.data.packed_rows import Rows, call_packed
from edaforge.data.population import Population
from edaforge.plugin.base import State
from edaforge.run.batch import Batch
from edaforge.run.composition import Composition
from edaforge.run.constraints import Constraints
from edaforge.run.fitting import checked_or_packed
from edaforge.run.front_race import FrontRace
from edaforge.run.incumbent import incumbent_for
from edaforge.run.keeping import Keeper, NoFeasibleRow
from edaforge.run.novelty import look_up
from edaforge.run.open_rows import OpenRows
from edaforge.run.outcomes import Scoring, outcomes_of
from edaforge.run.race import Race
from edaforge.run.records import generation_record, with_last_figures
from edaforge.run.repairing import repaired_rows
from edaforge.run.warm_start import SOURCE as WARM_SOURCE
from edaforge.run.warm_start import WarmStart
from edaforge.spaces.encoding import Encoding
from edaforge.steps.context import Context
from edaforge.steps.search import Outcomes, as_proposal
from edaforge.support.blas import single_threaded_blas
from edaforge.support.errors import PluginError
from edaforge.support.hashing import count_distinct

_STORED_CONTEXT = ("generation", "nfev", "improved_at", "differences", "x0", "best")
#: A search starts from at least this many of the best earlier evaluations.
_FEWEST_GUIDES = 100


class Coordinator:
    """`open` makes a batch from the search's next proposal, and `close` tells the search of it."""

    def __init__(
        self,
        parts: Composition,
        context: Context,
        encoding: Encoding,
        constraints: Constraints,
        objectives: Objectives,
        equality_tolerance: float | None,
    ) -> None:
        self.context = context
        self.history = History()
        #: The batches that are open, oldest first, and the id of the next row to evaluate.
        self.batches: list[Batch] = []
        self.next_id = 0
        self.objectives, self.incumbent = objectives, incumbent_for(context, objectives)
        #: No solution is left to evaluate or, under a repair, none could be found.
        self.exhausted = False
        #: Rows that are being evaluated outside this run.
        self.elsewhere: np.ndarray | None = None
        self._parts = parts
        self._search, self._repair = parts.search, parts.one("repair")
        self._encoding = encoding
        kept = constraints.kept()
        self._keeper = Keeper(kept, encoding, equality_tolerance) if kept else None
        self._moves_rows = bool(self._repair or self._keeper)
        self.feasibility = Feasibility(
            context.journal, context.space, context.linear, equality_tolerance, self._moves_rows
        )
        self._unique = parts.recipe.unique and not context.noisy
        self._solutions = encoding.cardinality if self._unique else math.inf
        self._nothing = Population.empty(context.space, len(objectives))
        self.scored = Scoring(objectives, self.feasibility, context.journal, self._nothing)
        self.open_rows = OpenRows(self.batches, self.scored)
        if not parts.reads_journal:
            context.journal.keep_fewer_rows()
        #: Evaluations that no search proposed, and that none has been shown.
        self._unasked: Population | None = None
        #: Earlier rows, until the first batch has evaluated the best of them again.
        self.warm_start: WarmStart | None = None
        #: Earlier rows that the search has yet to be shown. None of them can be the result.
        self._guides: Population | None = None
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
        if self._keeper and self.context.best is None:
            return self._keeper.failure()
        is_proven = self._encoding.is_finite and not self._moves_rows
        return "Evaluated every solution." if is_proven else "Found no new solution."

    def open(self, count: int, remaining: float) -> Batch | None:
        """A batch of about `count` rows, given the evaluations that no open batch has claimed.

        None if there is nothing to evaluate, at least until an open batch has been closed.
        """
        try:
            return self._open(count, remaining)
        except NoFeasibleRow:
            self.exhausted = True
            return None

    def _open(self, count: int, remaining: float) -> Batch | None:
        context, race = self.context, self.incumbent.race
        if self.exhausted or self.status.finished:
            return None
        context.marked, context.notes, context.phases = {}, {}, PhaseClock()
        searchable = remaining - race.reserve(context.max_evaluations) if race else remaining
        repair = self._repaired if self._moves_rows else None
        if race and searchable <= 0:
            if self.batches:
                return None
            batch = self._batch_of(self._nothing.x, "repeat")
            self._add_repeats(batch, race, int(min(remaining, 2 * len(race))))
        else:
            batch, favourites = self._proposed_batch(count)
            if race is not None:
                reserved = race.reserve(context.max_evaluations)
                batch.cut(int(min(len(batch.x), max(remaining - reserved, 1))))
                share = min(race.share(len(batch.x)), max(remaining - len(batch.x), 0))
                if favourites is not None and isinstance(race, Race):
                    race.shortlist(favourites)
                else:
                    self._add_repeats(batch, race, int(share))
            elif self._unique and not look_up(
                batch, self._pending_keys(), context, repair, self._solutions
            ):
                self.exhausted = True
                return None
        batch.waiting = np.arange(len(batch.fresh))
        self.batches.append(batch)
        self.next_id = batch.end_id
        return batch

    def _proposed_batch(self, count: int) -> tuple[Batch, Population | None]:
        """With the evaluations that the search holds best, if it names any."""
        context = self.context
        if self.warm_start is not None and context.x0 is not None and not self.batches:
            batch = self._batch_of(self._repaired(context.x0), "x0")
            warm = len(self.warm_start.best_positions(context.max_evaluations))
            batch.sources[:warm] = context.journal.source_code(WARM_SOURCE)
            batch.starts, batch.is_generation = len(batch.x), False
            return batch, None
        starts = context.x0 if not context.nfev and not self.batches else None
        self._note_pending()
        with single_threaded_blas():
            proposal = as_proposal(call_packed(self._search.ask, count, context), self._search)
        self._refresh_status()
        rows = checked_or_packed(proposal.rows, self._search, context.space)
        if self._unique or self._moves_rows or context.noisy:
            rows = np.asarray(rows)
        if not len(rows) and starts is None and not self._unique:
            raise PluginError(f"Expected at least one row from search '{proposal.source}'.")
        if self._parts.recipe.onto_linear and context.linear is not None:
            rows = context.linear.mended(np.asarray(rows), context.rng)
        context.phases.end("sample")
        batch = self._batch_of(
            self._repaired(rows if starts is None else np.vstack((starts, rows))), proposal.source
        )
        context.phases.end("improve")
        batch.starts, batch.proposed, batch.asked = len(batch.x) - len(rows), len(rows), len(rows)
        batch.memo, batch.is_generation = proposal.memo, proposal.is_generation
        if batch.starts:
            batch.sources[: batch.starts] = context.journal.source_code("x0")
        if (numbers := proposal.favourites) is None:
            return batch, None
        journal = context.journal
        return batch, Population(
            journal.rows(numbers), journal.cost[numbers], journal.violation[numbers]
        )

    def _batch_of(self, rows: Rows, source: str) -> Batch:
        context = self.context
        sources = np.full(len(rows), context.journal.source_code(source), np.uint16)
        batch = Batch(rows, sources, np.arange(len(rows)), self.next_id)
        batch.notes, batch.marked, batch.phases = context.notes, context.marked, context.phases
        return batch

    def _note_pending(self) -> None:
        context = self.context
        if self.batches or len(context.pending) or self.elsewhere is not None:
            rows = [batch.x[batch.fresh] for batch in self.batches]
            rows += [] if self.elsewhere is None else [self.elsewhere]
            context.pending = np.concatenate((context.pending[:0], *rows))

    def _pending_keys(self) -> list[np.ndarray]:
        keys = [batch.keys[batch.fresh] for batch in self.batches if batch.keys is not None]
        elsewhere = self.elsewhere
        return keys if elsewhere is None else [*keys, self.context.journal.keys_of(elsewhere)]

    def _repaired(self, rows: np.ndarray) -> np.ndarray:
        if self._repair is not None:
            rows = repaired_rows(self._repair, rows, self._encoding, self.context)
        return self._keeper.feasible(rows, self.context) if self._keeper else rows

    def _add_repeats(self, batch: Batch, race: Race | FrontRace, count: int) -> None:
        if rows := race.repeats(count):
            batch.extend(np.array(rows), self.context.journal.source_code("repeat"))
            batch.repeats = len(rows)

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
        self._unasked = self._unasked.join(evaluated) if self._unasked else evaluated
        if self.incumbent.race is None:  # a race takes them with the next batch
            self.incumbent.take_in(evaluated)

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
        outcomes = outcomes_of(batch, evaluated, positions, journal, told_unasked)
        self._unasked = outcomes.unasked
        self._note_marked(batch, outcomes.evaluated)
        if (race := self.incumbent.race) is None:
            self.incumbent.take_in(evaluated)
        else:
            is_repeat = positions >= len(batch.x) - batch.repeats
            race.record(evaluated.take(is_repeat))
            new = evaluated.take(~is_repeat)
            self.incumbent.take_in(new.join(told_unasked) if told_unasked else new)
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

    def take_over(self, journal: Journal, history: History, reference: np.ndarray | None) -> None:
        """Go on from what another search has done, before this one has begun.

        The context has that run's count and best already.
        """
        context = self.context
        context.journal.set_state(journal.get_state())
        self.history, context.generation = history, len(history)
        self.next_id = int(journal.columns().get("id", np.empty(0)).max(initial=-1)) + 1
        self._guides = journal.best(self._guide_count())
        self.incumbent.take_over(reference)
        self._refresh_status()

    def _enter(self, batch: Batch) -> tuple[Population, np.ndarray]:
        """Add a batch's evaluations to the journal. Returns them, and their positions."""
        places, measured = batch.told()
        evaluated, positions = self.scored(batch.rows(places), measured), batch.fresh[places]
        keys = None if batch.keys is None else batch.keys[positions]
        ids, sources = batch.first_id + places, batch.sources[positions]
        self.context.journal.add(evaluated, measured, ids=ids, sources=sources, keys=keys)
        return evaluated, positions

    def _note_marked(self, batch: Batch, proposed: Population) -> None:
        for name, row in batch.marked.items():
            if row < batch.proposed:
                batch.notes |= self.incumbent.notes_on(name, proposed.take(np.array([row])))

    def nfev(self) -> int:
        """The evaluations so far, those of the open batches included."""
        nfev = self.context.nfev
        for batch in self.batches:
            nfev += len(batch.fresh) - len(batch.waiting)
        return nfev

    def best_so_far(self) -> Population | None:
        """The best solution or the front, counting the open batches."""
        unasked = self._unasked or self._nothing
        return self.incumbent.with_open_rows((unasked, self.open_rows.evaluated()))

    def history_so_far(self, best: Population | None, seconds: float) -> History:
        """The history up to `best`, with a last row for what no generation has taken in."""
        history, nfev = self.history.snapshot(), self.nfev()
        if nfev > (history[-1]["nfev"] if len(history) else 0):
            oldest = self.batches[0] if self.batches else None
            if oldest is not None:
                oldest.phases.end("evaluate")
            history.append(self._record(best, self.open_rows.evaluated(), nfev, seconds, oldest))
        elif self.incumbent.waiting:
            history = with_last_figures(history, self.incumbent.figures_of(best))
        return history

    def _record(
        self,
        best: Population | None,
        described: Population,
        nfev: int,
        seconds: float,
        batch: Batch | None,
    ) -> dict[str, float]:
        generation, figures = self.context.generation, self.incumbent.figures(best, described)
        return generation_record(generation, nfev, seconds, figures, described, self.status, batch)

    def get_state(self) -> State:
        context = self.context
        return {
            "context": {name: getattr(context, name) for name in _STORED_CONTEXT},
            "rng": context.rng,
            "journal": context.journal.snapshot(),
            **self.incumbent.get_state(),
            "batches": self.batches,
            "next_id": self.next_id,
            "unasked": self._unasked,
            "warm_start": self.warm_start,
            "guides": self._guides,
            "failures": self.open_rows.noted_failures,
            "history": self.history.snapshot(),
            "plugins": {key: part.get_state() for key, part in self._parts.by_key().items()},
            "exhausted": self.exhausted,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        context = self.context
        vars(context).update(state["context"])
        context.rng = state["rng"]  # a plugin may remember this very generator
        context.journal.set_state(state["journal"].get_state())
        self.incumbent.set_state(state)
        self.batches[:], self.next_id = state["batches"], state["next_id"]
        for batch in self.batches:
            batch.phases.start()
        self.history = state["history"]
        if self.incumbent.waiting:  # a stored result has taken them in
            figures = self.incumbent.figures_of(context.best)
            self.history = with_last_figures(self.history, figures)
        self.warm_start, self._guides = state["warm_start"], state["guides"]
        self.open_rows.noted_failures = state.get("failures", {})
        for key, part in self._parts.by_key().items():
            if stored := state["plugins"].get(key):
                part.set_state(stored)
        self._unasked, self.exhausted = state["unasked"], state["exhausted"]
        self._refresh_status()
