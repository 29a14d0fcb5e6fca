import numpy as np

import edaforge as ef

_SECONDS_PER_BYTE = 1.5e-10


class Elitist(ef.Replacement):
    """Merge parents and offspring and keep the best, best first.

    A parent wins a tie. That keeps the population varied for longer: on spin glasses, it ends a
    run short of the optimum less than half as often as the opposite rule.
    """

    domains = None
    several_objectives = True

    def replace(
        self, parents: ef.Population, offspring: ef.Population, context: ef.Context
    ) -> ef.Population:
        cost = np.concatenate((parents.cost, offspring.cost))
        violation = np.concatenate((parents.violation, offspring.violation))
        survivors = ef.rank_order(cost, violation)[: context.population_size]
        rows: np.ndarray | ef.PackedRows
        if isinstance(new := offspring.rows, ef.PackedRows):
            old = ef.PackedRows.of(parents.rows)
            rows = ef.PackedRows(_gathered(old.words, new.words, survivors, context.backend), new.n)
        else:
            rows = _gathered(parents.x, new, survivors, context.backend)
        return ef.Population.of(rows, cost[survivors], violation[survivors])


def _gathered(
    first: np.ndarray, second: np.ndarray, rows: np.ndarray, backend: ef.Backend
) -> np.ndarray:
    seconds = len(rows) * first[:1].nbytes * _SECONDS_PER_BYTE
    if not backend.shares_memory or (parts := backend.parts_for(seconds)) == 1:
        return ef.gather_rows(first, second, rows)
    gathered = np.empty((len(rows), first.shape[1]), first.dtype)
    blocks = [(rows[cut], gathered[cut]) for cut in ef.even_slices(len(rows), parts)]
    backend.map(_gather, (first, second), blocks, seconds=seconds)
    return gathered


def _gather(sources: tuple[np.ndarray, np.ndarray], block: tuple[np.ndarray, np.ndarray]) -> None:
    ef.gather_rows(*sources, *block)
