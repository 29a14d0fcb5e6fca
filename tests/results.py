"""Results with any history and graph, made without running anything."""

import dataclasses

import numpy as np

import edaforge as ef
from edaforge.data.history import PHASES


class Graph(ef.Model):
    family = "graph"

    def __init__(self, n, pairs):
        self.space = ef.Binary(n)
        self.pairs = np.array(pairs, np.int64).reshape(-1, 2)

    def edges(self):
        return self.pairs

    def log_probability(self, xs):
        raise NotImplementedError


def made_up(best, columns=None, **fields):
    """A result whose best value in each generation is `best`."""
    best = np.asarray(best, float)
    steps, ones = np.arange(len(best)), np.ones(len(best))
    table = {"generation": steps, "nfev": 10 * (steps + 1), "best": best, "mean": best}
    table |= {"variance": np.abs(best), "distinct": ones, "population": ones, "restarts": 0 * ones}
    table |= {"violation": 0 * ones, "seconds": 0.01 * (steps + 1)}
    table |= {f"{phase}_seconds": 0.001 * ones for phase in PHASES} | (columns or {})
    history = ef.History(list(table), np.column_stack(list(table.values())).astype(float))
    unstarted = ef.Optimizer(ef.Binary(2), algorithm="umda", rng=1).result
    ending = {"x": np.array([0, 1]), "fun": best[-1], "feasible": True, "violation": 0.0}
    counts = {"nfev": 10 * len(best), "nit": len(best) - 1, "history": history}
    return dataclasses.replace(unstarted, **ending | counts | fields)
