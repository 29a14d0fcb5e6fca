"""Terms that cost something at one assignment only, and so need no table."""

from typing import NamedTuple, Self

import numpy as np

from edaforge.models.arrays import offsets_of
from edaforge.models.factor_graph import scope_fault
from edaforge.spaces.base import Categorical, numeric_array
from edaforge.support.errors import InputError


class Clauses(NamedTuple):
    """Clause c is broken, and costs `costs[c]`, when all of its variables take its states.

    Those are `variables[offsets[c]:offsets[c + 1]]` and the same slice of `states`.
    So "x3 or not x5" has the variables 3 and 5, with the states 0 and 1.
    """

    offsets: np.ndarray
    variables: np.ndarray
    states: np.ndarray
    costs: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, wanted: np.ndarray) -> Self:
        """The clauses that a mask selects."""
        literals = np.repeat(wanted, self.lengths)
        offsets = offsets_of(self.lengths[wanted])
        return type(self)(
            offsets, self.variables[literals], self.states[literals], self.costs[wanted]
        )


def checked_clauses(clauses: Clauses, space: Categorical) -> Clauses:
    """A copy with the types that kernels read, or an error."""
    *indexes, costs = (numeric_array(column, "clauses") for column in clauses)
    if costs.ndim != 1 or any(c.ndim != 1 or (c.size and c.dtype.kind == "f") for c in indexes):
        raise InputError("Clauses need flat arrays, with integer offsets, variables and states.")
    offsets, variables, states = (column.astype(np.int64) for column in indexes)
    lengths = np.diff(offsets)
    if len(lengths) != len(costs) or offsets[:1].tolist() != [0] or (lengths < 0).any():
        raise InputError("The offsets of clauses must rise from 0, and be one more than the costs.")
    if not offsets[-1] == len(variables) == len(states):
        raise InputError("The last offset of clauses must be the number of variables and states.")
    if fault := scope_fault(space.n, lengths, variables):
        raise InputError(fault[1].replace("Factor", "Clause"))
    if ((states < 0) | (states >= space.states[variables])).any():
        raise InputError("A clause names a state that its variable does not have.")
    return Clauses(offsets, variables, states, costs.astype(np.float64))
