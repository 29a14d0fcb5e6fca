"""The compiled part of `BayesianNetwork.log_probability`."""

import numpy as np

from edaforge.models.dag import Dag
from edaforge.support.compiling import kernel


@kernel
def add_log_probabilities(
    dag: Dag,
    states: np.ndarray,
    table_offsets: np.ndarray,
    logs: np.ndarray,
    rows: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add to `totals` the entry of each table of `logs` that each row selects."""
    for row in range(len(rows)):
        for child in range(len(states)):
            cell = 0
            for arc in range(dag.offsets[child], dag.offsets[child + 1]):
                parent = dag.parents[arc]
                cell = cell * states[parent] + rows[row, parent]
            totals[row] += logs[table_offsets[child] + cell * states[child] + rows[row, child]]
