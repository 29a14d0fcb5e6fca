"""One tabu walk, which sees only values."""

import numpy as np

import edaforge as ef

_MOST_LAPS = 16  # without a gain, that make a local optimum
_MERGE_CREDIT = 3

Score = tuple[float, float]  # a cost and a violation


def score_of(rows: ef.Population, row: int = 0) -> Score:
    return float(rows.cost[row]), float(rows.violation[row])


def beats(score: Score, rival: Score | None) -> bool:
    return rival is None or bool(ef.is_better(*score, *rival))


@ef.storable
class Walker:
    """Proposes its row and some neighbours, and moves on when it is given their values.

    All gains of a batch are taken together, for as long as that proves better than taking the
    best. After a sweep with no gain it takes the least loss, and the variables that changed last
    stay fixed for up to `tenure` steps.
    """

    def __init__(self, start: np.ndarray, sweep: ef.Sweep, tenure: float) -> None:
        self._x, self._start = start.copy(), start.copy()
        self._sweep, self._tenure = sweep, tenure
        #: The number of the next move, and the moves that were passed since the last gain.
        self._cursor = self._passed = 0
        #: The variable that each pending neighbour changes.
        self._changed = np.empty(0, np.int64)
        #: Steps count from the first local optimum, before which nothing is tabu.
        self.steps = 0
        self._free_at = np.zeros(len(start), np.int64)
        #: The best that it has seen, and the step at which it did.
        self.record: Score | None = None
        self.record_step = 0
        #: The least harmful neighbour of this sweep: its score, variable and state.
        self._escape: tuple[Score, int, int] | None = None
        #: After several gains were taken at once: the row that had only the best of them.
        self._fallback: tuple[Score, np.ndarray] | None = None
        self._merge_credit = _MERGE_CREDIT

    def _moves_left(self) -> int:
        return min(self._sweep.laps, _MOST_LAPS) * len(self._sweep) - self._passed

    def propose(self, count: int, space: ef.Categorical) -> np.ndarray:
        """Its row, followed by the results of up to `count` moves that are allowed."""
        ahead = min(2 * count, len(self._sweep), self._moves_left())
        if (rest_of_first := len(self._sweep) - self._cursor) > 0:
            ahead = min(ahead, rest_of_first)
        elif rest_of_first == 0 and self._fallback is not None:
            ahead = 0  # the first sweep's gains together are the optimum of a linear function
        variables, shifts = self._sweep.moves(np.arange(self._cursor, self._cursor + ahead))
        allowed = (self._free_at[variables] <= self.steps).nonzero()[0]
        passed = int(allowed[count]) if len(allowed) > count else ahead
        self._cursor, self._passed = self._cursor + passed, self._passed + passed
        self._changed, shifts = variables[allowed[:count]], shifts[allowed[:count]]
        if not space.is_binary:
            shifts = self._from_here(shifts, space.states[self._changed])
        rows = self._x[None].repeat(len(shifts), axis=0)
        return np.concatenate((self._x[None], space.shifted(rows, self._changed, shifts)))

    def _from_here(self, shifts: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Shifts count from the start, so that a sweep tries no state twice as the row moves."""
        back = self._start[self._changed].astype(np.int64) - self._x[self._changed]
        return np.where((back + shifts) % states, back + shifts, back)

    def advance(self, batch: ef.Population, rng: np.random.Generator) -> None:
        """Move on, given what `propose` gave, with its values."""
        order, here = batch.order(), score_of(batch)
        gains, top = int(order.argmin()), score_of(batch, order[0])
        if beats(top, self.record):
            self.record, self.record_step = top, self.steps
        if self._has_fallen_back(here, top):
            return
        if gains:
            self._take_gains(batch.x, order[:gains], top, rng)
            return
        ties = np.count_nonzero((batch.cost == here[0]) & (batch.violation == here[1]))
        if ties < len(order):
            least_loss = score_of(batch, order[ties])
            if beats(least_loss, self._escape and self._escape[0]):
                self._escape = least_loss, *self._move_to(batch.x, order[ties])
        if self._moves_left() <= 0:
            self.steps += 1
            if self._escape is not None:
                self._step(*self._escape[1:], rng)
            self._begin_sweep()
        elif ties > 1:
            self._step(*self._move_to(batch.x, int(order[rng.integers(1, ties)])), rng)

    def _move_to(self, rows: np.ndarray, neighbour: int) -> tuple[int, int]:
        variable = int(self._changed[neighbour - 1])
        return variable, int(rows[neighbour, variable])

    def _has_fallen_back(self, here: Score, top: Score) -> bool:
        if self._fallback is None:
            return False
        (score, row), self._fallback = self._fallback, None
        change = 1 if beats(here, score) else -1
        self._merge_credit = min(self._merge_credit + change, _MERGE_CREDIT)
        if not beats(score, top):
            return False
        self._x = row
        self._begin_sweep()
        return True

    def _take_gains(
        self, rows: np.ndarray, gains: np.ndarray, top: Score, rng: np.random.Generator
    ) -> None:
        self._x = rows[gains[0]].copy()  # all of it: a repair may have changed other variables
        self._step(*self._move_to(rows, gains[0]), rng)
        self._begin_sweep()
        if len(gains) == 1 or self.steps or self._merge_credit <= 0:
            return
        variables, firsts = np.unique(self._changed[gains - 1], return_index=True)
        if len(variables) > 1:
            self._fallback = top, self._x.copy()
            self._x[variables] = rows[gains[firsts], variables]

    def _step(self, variable: int, state: int, rng: np.random.Generator) -> None:
        self._x[variable] = state
        if self.steps:
            self.steps += 1
            self._free_at[variable] = self.steps + 2 + int(rng.random() * (2 + self._tenure))

    def _begin_sweep(self) -> None:
        self._passed, self._escape = 0, None
