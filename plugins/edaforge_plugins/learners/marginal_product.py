"""The learner `marginal-product`."""

import itertools
import math

import numpy as np

import edaforge as ef
from edaforge.models.counting import SmoothingOptions
from edaforge.models.dag import Dag, check_pairs_fit
from edaforge.models.dependence.summaries import DiscreteSummary


class MarginalProduct(ef.Learner):
    """Independent groups of variables, each with its full joint distribution.

    From single variables, it merges the two groups that most shorten the description
    log(N + 1) sum_g (q_g - 1) + N sum_g H_g of N rows, where group g has q_g joint states and the
    entropy H_g. The model is a network in which each group has every arc. From Harik, "Linkage
    Learning via Probabilistic Modeling in the ECGA".
    """

    domains = ("discrete",)
    Options = SmoothingOptions

    def fit(self, data: np.ndarray, space: ef.Categorical, context: ef.Context) -> ef.Model:
        check_pairs_fit(space.n)
        summary = DiscreteSummary(data, space, context.backend)
        groups = _groups(summary, context)
        arcs = [arc for group in groups for arc in itertools.combinations(sorted(group), 2)]
        dag = Dag.from_edges(space.n, arcs)
        return summary.network(data, space, dag, context.backend, self.options.smoothing)


def _groups(summary: DiscreteSummary, context: ef.Context) -> list[list[int]]:
    """A merged group keeps the number of one of its parts, and goes last in `summary`."""
    rows, everyone = summary.rows, np.arange(summary.n)
    sizes = summary.states.astype(float)

    def gains_of(information: np.ndarray, own: np.ndarray, others: np.ndarray) -> np.ndarray:
        gains = rows * information - math.log(rows + 1) * (own - 1) * (others - 1)
        return gains * ((own * others <= summary.largest) & (own > 1) & (others > 1))

    gains = gains_of(summary.information(context.backend), sizes[:, None], sizes)
    partners = gains.argmax(axis=1)
    groups = {variable: [variable] for variable in range(summary.n)}
    while not context.out_of_time():
        kept = int(gains[everyone, partners].argmax())
        gone = int(partners[kept])
        if gains[kept, gone] <= 0:
            break
        numbers = list(groups)
        summary = summary.merged(numbers.index(kept), numbers.index(gone))
        members = groups.pop(kept) + groups.pop(gone)
        others, groups[kept] = np.array(list(groups), np.int64), members
        sizes[kept] *= sizes[gone]
        gains[gone] = gains[:, gone] = 0
        fresh = gains_of(summary.information_with_last(), sizes[kept], sizes[others])
        gains[kept, others] = gains[others, kept] = fresh
        # Other rows may now miss a better pair with `kept`, but its own row has that pair.
        stale = np.flatnonzero((partners == kept) | (partners == gone))
        partners[stale] = gains[stale].argmax(axis=1)
    return list(groups.values())
