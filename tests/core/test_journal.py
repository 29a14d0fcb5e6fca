import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.data import journal as journal_module
from edaforge.support.hashing import count_distinct


def evaluated(rows, start=0):
    return ef.Population(
        rows, np.arange(start, start + len(rows), dtype=float), np.zeros(len(rows))
    )


@given(n=st.integers(1, 40), count=st.integers(0, 300), seed=st.integers(0, 99))
def test_distinct_rows_against_a_set(n, count, seed):
    rows = (np.random.default_rng(seed).random((count, n)) < 0.05).astype(np.uint8)
    assert count_distinct(rows) == len({row.tobytes() for row in rows})


def test_no_collisions_among_all_strings_of_twenty_spaced_bits():
    rows = np.zeros((1 << 20, 160), np.uint8)
    rows[:, 7::8] = (np.arange(1 << 20)[:, None] >> np.arange(20)) & 1
    assert count_distinct(rows) == 1 << 20


def test_archive_against_a_dict_while_it_drops_old_rows(monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_ROW_BYTES", 1000)
    space, rng = ef.Binary(10), np.random.default_rng(0)
    archive, first_seen, everything = ef.Journal(space), {}, []
    for _ in range(40):
        rows = space.sample(17, rng)
        assert archive.find(rows).tolist() == [first_seen.get(row.tobytes(), -1) for row in rows]
        archive.add(evaluated(rows, len(archive)))
        for row in rows:
            first_seen.setdefault(row.tobytes(), len(everything))
            everything.append(row)
        state, archive = archive.get_state(), ef.Journal(space)
        archive.set_state(state)
    kept = archive.since(0)
    assert len(kept) <= 100 and np.array_equal(kept.x, np.array(everything)[kept.cost.astype(int)])
