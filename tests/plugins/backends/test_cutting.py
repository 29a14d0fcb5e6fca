"""Into how many parts work is cut."""

import math

import pytest

import edaforge as ef
from edaforge_plugins.backends.mpi import ranks_for


@pytest.mark.parametrize("seconds", [1e-6, 3e-4, 4e-3, 0.016, 10.0])
def test_no_other_number_of_ranks_ends_sooner(seconds):
    best = min(range(1, 65), key=lambda ranks: seconds / ranks + 4e-5 * ranks)
    assert ranks_for(seconds, 1e-4, 64) == best


def test_every_rank_takes_part_without_a_grain_or_an_estimate():
    assert ranks_for(0.0, 0.0, 5) == ranks_for(math.inf, 1e-4, 5) == 5


@pytest.mark.parametrize(("shares_memory", "parts"), [(True, 4), (False, 1)])
def test_work_stays_local_if_its_data_takes_longer_to_send(shares_memory, parts):
    class Four(ef.Backend):
        def parts_for(self, seconds):
            return 4 if seconds > 1e-3 else 1

    backend = Four()
    backend.shares_memory = shares_memory
    assert backend.parts_for_data(2e-3, 10**8) == parts
    assert backend.parts_for_data(2e-3, 100) == 4
