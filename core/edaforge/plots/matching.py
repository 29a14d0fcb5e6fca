"""How a learned graph agrees with the true one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from edaforge.models.base import Model


@dataclass(frozen=True, eq=False)
class GraphMatch:
    """Pairs of variables, whatever their direction, in arrays of shape (pairs, 2)."""

    #: Learned and true.
    found: np.ndarray
    #: Learned, but not true.
    extra: np.ndarray
    #: True, but not learned.
    missed: np.ndarray

    @property
    def precision(self) -> float:
        """The share of the learned edges that are true; NaN if there are none."""
        return len(self.found) / (len(self.found) + len(self.extra) or math.nan)

    @property
    def recall(self) -> float:
        """The share of the true edges that were learned; NaN if there are none."""
        return len(self.found) / (len(self.found) + len(self.missed) or math.nan)


def match_graph(model: Model, interactions: ArrayLike) -> GraphMatch:
    """The model's edges against the pairs that really interact, as `Problem.interactions` gives."""
    n = model.space.n
    learned, true = pair_codes(model.edges(), n), pair_codes(interactions, n)
    is_true = np.isin(learned, true, assume_unique=True)
    missed = np.setdiff1d(true, learned, assume_unique=True)
    parts = learned[is_true], learned[~is_true], missed
    return GraphMatch(*(np.column_stack(np.divmod(codes, n)) for codes in parts))


def pair_codes(pairs: ArrayLike, n: int) -> np.ndarray:
    """`low * n + high` for each distinct pair of different variables, in order."""
    ends = np.asarray(pairs, np.int64)
    if ends.size and (ends.shape[1:] != (2,) or ends.min() < 0 or ends.max() >= n):
        raise InputError(f"Expected pairs of variables from 0 to {n - 1}, in shape (pairs, 2).")
    first, second = ends.reshape(-1, 2).T
    codes = np.sort((np.minimum(first, second) * n + np.maximum(first, second))[first != second])
    return codes[np.diff(codes, prepend=-1) > 0]
