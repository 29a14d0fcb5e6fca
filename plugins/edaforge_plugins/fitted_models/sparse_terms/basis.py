"""The functions of which a fitness model is a weighted sum.

A *contrast* is a function of one variable whose values are +1 and -1, and a *term* is a product of
contrasts of different variables. On bits the terms are the Walsh functions.
"""

import functools
import itertools
from collections import defaultdict

import numpy as np

import edaforge as ef

MAX_CONTRASTS = 4096
MAX_STATES = 256
#: A term is a row of this many contrast numbers, in rising order after a padding of NONE.
MAX_ORDER = 10
NONE = -1
_MAX_TABLE = 4096  # for a term of three variables or more


@functools.cache
def contrast_matrix(states: int) -> np.ndarray:
    """A row for each state. A column of ones is followed by nearly orthogonal contrasts.

    The start is a corner of Sylvester's Hadamard matrix, which is never singular. Each column in
    turn then takes the signs that make the determinant largest, at random where they tie.
    """
    numbers = np.arange(states)
    matrix = 1.0 - 2 * (np.bitwise_count(numbers[:, None] & numbers) & 1)
    inverse, rng = np.linalg.inv(matrix), np.random.default_rng(0)
    for column in list(range(1, states)) * 4:
        cofactors = inverse[column].copy()
        signs = np.where(np.abs(cofactors) > 1e-9, np.sign(cofactors), rng.choice([-1, 1], states))
        shift = inverse @ (signs - matrix[:, column])
        inverse -= np.outer(shift, cofactors) / (1 + shift[column])
        matrix[:, column] = signs
    return matrix


def no_terms(count: int) -> np.ndarray:
    """`count` copies of the empty term, which is the constant 1."""
    return np.full((count, MAX_ORDER), NONE, np.int64)


def orders(terms: np.ndarray) -> np.ndarray:
    """How many variables each term has."""
    return np.count_nonzero(terms != NONE, axis=1)


class Basis:
    """Numbers the contrasts of a space: k - 1 of them for a variable of k states."""

    def __init__(self, space: ef.Categorical) -> None:
        self.space = space
        self.variable = np.repeat(np.arange(space.n), space.states - 1)
        self.size = len(self.variable)
        self._first = np.cumsum(space.states - 1) - (space.states - 1)
        # The extra last entries are for NONE.
        self._keys = np.append(np.random.default_rng(0).integers(1, 2**63, self.size), 0)
        self._states = np.append(space.states[self.variable], 1.0)

    def signs(self, rows: np.ndarray) -> np.ndarray:
        """For each row and contrast: 1 where the contrast is -1, else 0."""
        if self.space.is_binary:
            return rows
        columns = [
            (contrast_matrix(states)[:, 1:] < 0)[rows[:, variable]]
            for variable, states in enumerate(self.space.states.tolist())
        ]
        return np.ascontiguousarray(np.hstack(columns), np.uint8)

    def keys(self, terms: np.ndarray) -> np.ndarray:
        """A hash of each term that ignores the order of its contrasts."""
        return np.bitwise_xor.reduce(self._keys[terms], axis=1)

    def have_small_tables(self, terms: np.ndarray) -> np.ndarray:
        """Which terms can be written out as a factor."""
        return (self._states[terms].prod(axis=1) <= _MAX_TABLE) | (orders(terms) <= 2)

    def factors(
        self, terms: np.ndarray, weights: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """The weighted sum as tables on its largest scopes, for `FactorGraph.from_blocks`."""
        states = self.space.states.tolist()
        by_shape: dict[tuple[int, ...], dict[tuple[int, ...], np.ndarray]] = defaultdict(dict)
        for scope, coefficients in self._coefficients(terms, weights).items():
            by_shape[tuple(states[variable] for variable in scope)][scope] = coefficients
        blocks = []
        for shape, members in by_shape.items():
            tables = np.array(list(members.values()))
            for length in shape:  # each product moves the first axis of a table to the end
                tables = np.tensordot(tables, contrast_matrix(length), (1, 1))
            blocks.append((np.array(list(members)), tables))
        return blocks

    def _coefficients(
        self, terms: np.ndarray, weights: np.ndarray
    ) -> dict[tuple[int, ...], np.ndarray]:
        """For each largest scope, its terms' weights, by columns of the contrast matrices."""
        lengths, states = orders(terms), self.space.states.tolist()
        variables = self.variable[terms]
        columns = terms - self._first[variables] + 1
        hosts: dict[tuple[int, ...], tuple[int, ...]] = {}
        arrays: dict[tuple[int, ...], np.ndarray] = {}
        for term in np.lexsort((-np.abs(weights), -lengths))[: np.count_nonzero(lengths)].tolist():
            start = MAX_ORDER - lengths[term]
            scope = tuple(variables[term, start:].tolist())
            if scope not in hosts:
                arrays[scope] = np.zeros([states[variable] for variable in scope])
                # A term of one variable stays apart, or it would make a weak factor look strong.
                for size in range(min(2, len(scope)), len(scope) + 1):
                    for part in itertools.combinations(scope, size):
                        hosts.setdefault(part, scope)
            column_of = dict(zip(scope, columns[term, start:].tolist(), strict=True))
            host = hosts[scope]
            arrays[host][tuple(column_of.get(variable, 0) for variable in host)] = weights[term]
        return arrays
