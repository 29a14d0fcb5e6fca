"""Applies a repair, which works on the user's solutions, to rows."""

import numpy as np

from edaforge.spaces.encoding import Encoding
from edaforge.steps.context import Context
from edaforge.steps.interfaces import Repair
from edaforge.support.errors import PluginError


def repaired_rows(
    repair: Repair, rows: np.ndarray, encoding: Encoding, context: Context
) -> np.ndarray:
    """One row for each of `rows`, checked."""
    what = f"the solutions from repair '{repair.name}'"
    repaired = encoding.encode(repair.repair(encoding.decode(rows), context), what)
    if len(repaired) != len(rows):
        raise PluginError(f"Expected {len(rows)} of {what}, not {len(repaired)}.")
    # Untouched rows stay as they were sampled, which a model may rely on.
    untouched = (repaired == encoding.canonical(rows)).all(axis=1, keepdims=True)
    return np.where(untouched, rows, repaired)
