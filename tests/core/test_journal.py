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
    monkeypatch.setattr("edaforge.data.columns._SEGMENT_BYTES", 80)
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


@given(states=st.sampled_from([1, 2, 3, 4, 9, 16, 17, 300]), n=st.integers(1, 20))
def test_packed_rows_come_back_whenever_they_are_read(states, n):
    space = ef.Categorical(states, size=n)
    rows, journal = space.sample(30, np.random.default_rng(n)), ef.Journal(space)
    journal.add(evaluated(rows[:10]))
    early = journal.snapshot()
    assert np.array_equal(journal.rows(np.array([7, 2])), rows[[7, 2]])
    assert np.array_equal(journal.x, rows[:10])
    journal.add(evaluated(rows[10:20]))
    early.add(evaluated(rows[20:]))
    assert np.array_equal(journal.x, rows[:20]) and np.array_equal(early.x[10:], rows[20:])


def test_a_snapshot_keeps_its_rows_while_the_journal_reuses_memory(monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_ROW_BYTES", 40 * 16)
    monkeypatch.setattr("edaforge.data.columns._SEGMENT_BYTES", 5 * 16)
    rows, journal = np.arange(1400.0).reshape(-1, 2), ef.Journal(ef.Real(0, 2000, size=2))
    snapshots = []
    for start in range(0, len(rows), 7):
        journal.add(evaluated(rows[start : start + 7], start))
        snapshots += [journal.snapshot()] if start % 210 == 70 else []
    for kept in (*snapshots, journal):
        assert np.array_equal(kept.rows(kept.kept_numbers()), rows[kept.kept_numbers()])
