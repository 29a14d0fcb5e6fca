"""What the greedy arc search asks of a score that is bound to one data set."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from edaforge.models.counting import StateBits
    from edaforge.models.covariance import Moments


class Scorer:
    """Scores changes to parent sets. It is sent to each worker once, and is read-only there."""

    #: Roughly how long one row of `gains` takes, for a child with no parents.
    seconds: float = 1e-3
    #: Summaries of the data that were made on the way. The learner fits its parameters from them.
    columns: StateBits | None = None
    moments: Moments | None = None

    def gains(self, children: np.ndarray, parents: np.ndarray, limit: int) -> np.ndarray:
        """At [i, v], what `children[i]` gains if v joins or leaves its parents.

        `parents[i]` is a boolean mask over the variables. Only positive gains matter: any other
        may be given as 0. Additions to a child that has `limit` parents are ignored. A row must
        not depend on the rows that come with it.
        """
        raise NotImplementedError
