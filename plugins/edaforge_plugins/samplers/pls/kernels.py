"""Compiled ancestral sampling of a discrete network, a variable at a time over a strip of rows."""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, kernel
from edaforge.models.dag import Dag

#: Rows that are drawn together. Their states stay in the processor's cache.
STRIP = 192
#: Random numbers and thresholds are whole numbers of this many bits.
PRECISION = 53


class Tables(NamedTuple):
    """A row takes the first state whose threshold is above its random number."""

    states: np.ndarray
    offsets: np.ndarray
    thresholds: np.ndarray


@kernel(_nrt=False, vectorise=False)
def fill_thresholds(probabilities: np.ndarray, tables: Tables) -> None:
    """Cumulative sums, scaled so that a state of probability zero can never be drawn."""
    for variable in range(len(tables.states)):
        states = tables.states[variable]
        for start in range(tables.offsets[variable], tables.offsets[variable + 1], states):
            total = running = 0.0
            for entry in range(start, start + states):
                total += probabilities[entry]
            for entry in range(start, start + states):
                running += probabilities[entry]
                tables.thresholds[entry] = running / total * 2.0**PRECISION


@inline
def random_word(seed: np.uint64, position: int) -> np.uint64:
    """Output `position` of SplitMix64, which needs no earlier one: rows can be drawn anywhere."""
    mixed = seed + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inline
def random_number(seed: np.uint64, position: int) -> np.int64:
    return np.int64(random_word(seed, position) >> np.uint64(64 - PRECISION))


@kernel(_nrt=False)
def draw_rows(
    dag: Dag,
    tables: Tables,
    seed: np.uint64,
    first_row: int,
    strip: np.ndarray,
    scratch: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `rows`, which are those from `first_row` on of the sample that `seed` stands for."""
    count, n = rows.shape
    numbers, cells, states = scratch[0], scratch[1], scratch[2]
    for start in range(0, count, len(cells)):
        for child in dag.order:
            for row in range(len(cells)):
                numbers[row] = random_number(seed, (child << 40) + first_row + start + row)
                cells[row], states[row] = tables.offsets[child], 0
            stride = tables.states[child]
            for arc in range(dag.offsets[child + 1] - 1, dag.offsets[child] - 1, -1):
                parent = dag.parents[arc]
                for row in range(len(cells)):
                    cells[row] += stride * strip[parent, row]
                stride *= tables.states[parent]
            # Bisection, for all the rows in step.
            left = tables.states[child]
            while left > 1:
                half = left >> 1
                for row in range(len(cells)):
                    threshold = tables.thresholds[np.uint64(cells[row] + states[row] + half - 1)]
                    states[row] += half if threshold <= numbers[row] else 0
                left -= half
            for row in range(len(cells)):
                strip[child, row] = states[row]
        for row in range(min(len(cells), count - start)):
            for variable in range(n):
                rows[np.uint64(start + row), variable] = strip[variable, row]
