import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import edaforge as ef


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([1, 2, 3, 65, 66, 300]), min_size=1, max_size=5), st.integers(0, 999)
)
def test_its_laps_reach_every_neighbour_from_any_move_on(states, first):
    space, rng = ef.Categorical(states), np.random.default_rng(first)
    sweep, row = ef.Sweep(space, rng), space.sample(1, rng)
    numbers = first + np.arange(sweep.laps * len(sweep))
    moved = space.shifted(row.repeat(len(numbers), axis=0), *sweep.moves(numbers))
    assert set(map(bytes, moved)) == set(map(bytes, space.neighbours(row[0])))
    assert len(sweep) == ef.Sweep.length(space)
