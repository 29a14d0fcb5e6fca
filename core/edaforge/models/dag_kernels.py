"""Compiled graph routines."""

import numpy as np

from edaforge.support.compiling import kernel


@kernel(_nrt=False, vectorise=False)
def order_parents_first(
    offsets: np.ndarray, parents: np.ndarray, order: np.ndarray, scratch: np.ndarray
) -> int:
    """Fill `order` by depth-first search. Returns a variable that is on a cycle, or -1.

    `scratch` holds three rows of zeros.
    """
    path, parents_seen, status = scratch[0], scratch[1], scratch[2]
    unseen, on_path, placed = 0, 1, 2
    count = 0
    for start in range(len(order)):
        depth = 0 if status[start] == unseen else -1
        path[0] = start
        while depth >= 0:
            variable = path[depth]
            status[variable] = on_path
            arc = offsets[variable] + parents_seen[variable]
            if arc == offsets[variable + 1]:
                status[variable] = placed
                order[count] = variable
                count += 1
                depth -= 1
                continue
            parents_seen[variable] += 1
            if status[parents[arc]] == on_path:
                return variable
            if status[parents[arc]] == unseen:
                depth += 1
                path[depth] = parents[arc]
    return -1
