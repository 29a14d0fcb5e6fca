"""Observed states of a factor graph's variables."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from edaforge.models.factor_graph import FactorGraph
    from edaforge.models.wiring import Flags


def allowed_states(graph: FactorGraph, evidence: Mapping[int, int] | None) -> Flags:
    """A flag for each state of each variable: whether the evidence permits it."""
    starts = graph.wiring.state_offsets
    allowed = np.ones(starts[-1], np.bool_)
    if evidence is not None and not isinstance(evidence, Mapping):
        raise InputError("Evidence must be a mapping from variable to state, such as {3: 1}.")
    for variable, state in (evidence or {}).items():
        fault = evidence_fault(graph, variable, state)
        if fault:
            raise InputError(fault)
        own = allowed[starts[int(variable)] : starts[int(variable) + 1]]
        own[:] = False
        own[int(state)] = True
    return allowed


def evidence_fault(graph: FactorGraph, variable: int, state: int) -> str | None:
    """What is wrong with one observation, if anything."""
    if not isinstance(variable, Integral) or not 0 <= variable < graph.n_variables:
        return f"The evidence names variable {variable!r}, outside 0 to {graph.n_variables - 1}."
    last = graph.cardinalities[int(variable)] - 1
    if not isinstance(state, Integral | np.bool_) or not 0 <= state <= last:
        return f"The evidence gives variable {variable} the state {state!r}, outside 0 to {last}."
    return None
