"""What a run sends, and how long it holds memory."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import edaforge as ef
from edaforge.run.calls import RowBlock


@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (400, 101)])
def test_bits_travel_packed_and_arrive_whole(shape):
    rows = np.random.default_rng(0).integers(2, size=shape, dtype=np.uint8)
    block = RowBlock(rows, 5, True, 1.5, 2.5, False, are_bits=True)
    sent = pickle.dumps(block)
    arrived = pickle.loads(sent)
    assert len(sent) < 8 * len(rows) * -(-shape[1] // 64) + 400
    assert arrived.rows.dtype == rows.dtype
    assert np.array_equal(arrived.rows, rows)
    assert arrived[1:] == block[1:]


def test_a_finished_run_frees_its_journal_without_the_garbage_collector():
    journals = []

    class Watching(ef.plugin("truncation").__class__):
        def select(self, population, context):
            journals.append(weakref.ref(context.journal))
            return super().select(population, context)

    def run():
        settings = {"algorithm": "umda", "population": 10, "generations": 2}
        ef.maximize(np.sum, ef.Binary(8), plugins=[Watching()], **settings)

    run()  # A traceback that the compiler leaves would hold the first run's frames.
    gc.disable()
    try:
        run()
        assert journals[-1]() is None
    finally:
        gc.enable()
