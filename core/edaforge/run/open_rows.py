"""What is known of the open batches before the journal has them."""

import numpy as np

from edaforge.data.blocks import Block, block_of, joined, population_in, size_of, taken
from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.data.population import Population
from edaforge.run.batch import Batch, sources_of
from edaforge.run.outcomes import Scoring


class OpenRows:
    """A view of the coordinator's list of batches, with the calls that failed on their rows."""

    def __init__(self, batches: list[Batch], scored: Scoring) -> None:
        self._batches, self._scored = batches, scored
        #: As they were noted. `failures` leaves out those that have been overtaken.
        self.noted_failures: Block = {}

    def sources_of(self, ids: np.ndarray) -> np.ndarray:
        """The code of each open row's source. Any thread may ask."""
        return sources_of(list(self._batches), ids)

    def evaluated(self) -> Population:
        """The rows that have their outcomes."""
        unreleased = self.unreleased()
        return population_in(unreleased) if unreleased else self._scored.nothing

    def unreleased(self, *, with_failures: bool = False) -> Block:
        """The evaluations of the open batches, which the journal does not have yet."""
        blocks = []
        for batch in self._batches:
            places, measured = batch.told()
            if len(places):
                block = block_of(self._scored(batch.rows(places), measured), measured)
                sources = batch.sources[batch.fresh[places]]
                blocks.append(block | {"id": batch.first_id + places, "source": sources})
        if not with_failures or not size_of(failures := self.failures()):
            return joined(blocks)
        block = joined([*blocks, failures])
        return taken(block, block["id"].argsort())

    def note_failures(self, ids: np.ndarray, rows: Rows, measured: Measurements) -> None:
        """Calls that have stopped the run. The result shows them, but their rows still wait."""
        block = block_of(self._scored(rows, measured), measured)
        block |= {"id": ids, "source": self.sources_of(ids)}
        self.noted_failures = joined([self.failures(), block])

    def failures(self, *, forget: bool = False) -> Block:
        """Those of them whose rows have had no outcome since."""
        failures = self.noted_failures
        if failures:
            waiting = [batch.first_id + batch.waiting for batch in self._batches]
            failures = taken(failures, np.isin(failures["id"], np.concatenate([[], *waiting])))
        self.noted_failures = failures if size_of(failures) and not forget else {}
        return failures
