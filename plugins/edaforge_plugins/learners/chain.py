"""The learner `chain`."""

import numpy as np

import edaforge as ef
from edaforge.models.dependence.forests import forest
from edaforge.models.dependence.summaries import summarise


class Chain(ef.Learner):
    """MIMIC's greedy chain: next comes the variable of least entropy given the last one.

    It starts from the least entropy, and among equals from the least information in common with
    the others, as the end of a true chain has. (De Bonet, Isbell and Viola, "MIMIC: Finding Optima
    by Estimating Probability Densities".)
    """

    def fit(self, data: np.ndarray, space: ef.Space, context: ef.Context) -> ef.Model:
        summary = summarise(data, space, context.backend)
        information = summary.information(context.backend)
        dag = forest(_chain(information, summary.entropies()), information)
        return summary.network(data, space, dag, context.backend)


def _chain(information: np.ndarray, entropies: np.ndarray) -> np.ndarray:
    parents = np.arange(len(entropies))
    last = np.lexsort((information.sum(axis=1), entropies))[0]
    for _ in range(len(parents) - 1):
        entropies[last] = np.inf
        following = (entropies - information[last]).argmin()
        parents[following], last = last, following
    return parents
