"""Models and evidence in the format of the UAI inference competitions.

A model is a stream of tokens: MARKOV or BAYES, the number of variables, their numbers of states,
the number of factors, each scope with its length, and each table with its length.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from edaforge.inference.tokens import Tokens
from edaforge.models.arrays import offsets_of
from edaforge.models.evidence import evidence_fault
from edaforge.models.factor_graph import (
    MAX_ENTRIES,
    FactorGraph,
    as_factor_graph,
    scope_fault,
    table_sizes,
)
from edaforge.models.wiring import Ints, runs
from edaforge.support.errors import InputError

FilePath = str | os.PathLike[str]

MAX_STATES = 2**26
"""The most states in a file."""
MAX_IDLE_STATES = 2**20
"""The most states of a file's variables that are in no table, and so cost the file nothing."""


def read_uai(path: FilePath) -> FactorGraph:
    """The graph in a UAI file. Tables are taken as they are, even under BAYES."""
    tokens = Tokens(path, ("MARKOV", "BAYES"))
    size = tokens.count(0, "the number of variables", 1, MAX_STATES)
    factors = tokens.count(
        size + 1, f"the number of factors, after {size:,} numbers of states", 0, MAX_ENTRIES
    )
    cardinalities = tokens.integers(np.arange(1, size + 1), "a number of states", 1, MAX_STATES)
    if cardinalities.sum() > MAX_STATES:
        raise tokens.error(1, f"The variables have more than {MAX_STATES:,} states in all.")

    heads = [size + 2]
    for factor in range(factors):
        heads.append(
            heads[-1] + 1 + tokens.count(heads[-1], f"the length of scope {factor}", 0, size)
        )
    if heads[-1] > len(tokens.values):
        raise tokens.error(heads[-1], f"The file ends inside scope {factors - 1}.")
    arities = np.diff(heads) - 1
    scopes = tokens.integers(
        runs(np.array(heads)[:-1] + 1, arities), "a variable of a scope", 0, size - 1
    )
    fault = scope_fault(size, arities, scopes)
    if fault:
        raise tokens.error(heads[fault[0]], fault[1])
    if np.delete(cardinalities, scopes).sum() > MAX_IDLE_STATES:
        message = f"The variables that are in no table have more than {MAX_IDLE_STATES:,} states."
        raise tokens.error(1, message)

    scope_offsets = offsets_of(arities)
    sizes = table_sizes(cardinalities, scope_offsets, scopes)
    if sizes.sum() > MAX_ENTRIES:
        raise tokens.error(
            heads[sizes.argmax()], f"The tables need more than {MAX_ENTRIES:,} entries in all."
        )
    lengths = sizes.astype(np.int64)
    entries = _table_tokens(tokens, heads[-1], lengths)
    return FactorGraph.unchecked(
        cardinalities, scope_offsets, scopes, offsets_of(lengths), tokens.logs(entries)
    )


def _table_tokens(tokens: Tokens, start: int, lengths: Ints) -> Ints:
    heads, total = start + offsets_of(lengths + 1), len(tokens.values)
    stated = tokens.values[heads[:-1][heads[:-1] < total]]
    wrong = stated != lengths[: len(stated)]
    if wrong.any():
        factor = wrong.argmax()
        raise tokens.error(
            heads[factor],
            f"Table {factor} should start with its length, {lengths[factor]}, "
            f"not {stated[factor]:.15g}.",
        )
    if heads[-1] > total:
        raise tokens.error(
            total, f"The file ends before the end of table {(heads[1:] > total).argmax()}."
        )
    if heads[-1] < total:
        raise tokens.error(heads[-1], "There are more numbers after the last table.")
    return runs(heads[:-1] + 1, lengths)


def read_evidence(path: FilePath, graph: FactorGraph | None = None) -> dict[int, int]:
    """The observed state of each variable in an evidence file, checked against `graph` if given.

    The file has a count and that many pairs. The older form, with a 1 before them, reads the same.
    """
    tokens = Tokens(path)
    total = len(tokens.values)
    first = int(total % 2 == 0 and total > 0 and tokens.values[0] == 1)
    count = tokens.count(first, "the number of observations", 0, MAX_STATES)
    if total != first + 1 + 2 * count:
        raise tokens.error(
            first,
            f"Expected one set of evidence, with {count} pairs of variable and state, "
            f"but {total - first - 1} numbers follow.",
        )
    numbers = tokens.integers(np.arange(first + 1, total), "a variable or a state", 0, MAX_STATES)
    evidence: dict[int, int] = {}
    for pair, (variable, state) in enumerate(numbers.reshape(-1, 2).tolist()):
        fault = evidence_fault(graph, variable, state) if graph else None
        if evidence.setdefault(variable, state) != state:
            fault = f"The evidence gives variable {variable} two different states."
        if fault:
            raise tokens.error(first + 1 + 2 * pair, fault)
    return evidence


def write_uai(graph: Any, path: FilePath) -> None:
    """Write a factor graph as MARKOV, or a Bayesian network as BAYES."""
    header = "MARKOV" if isinstance(graph, FactorGraph) else "BAYES"
    _write(path, _model_lines(as_factor_graph(graph), header))


def write_evidence(evidence: Mapping[int, int], path: FilePath) -> None:
    """Write observed states in the form that `read_evidence` takes."""
    pairs = (f"{variable} {state}" for variable, state in evidence.items())
    _write(path, [" ".join([str(len(evidence)), *pairs])])


def _model_lines(graph: FactorGraph, header: str) -> Iterator[str]:
    yield from (header, str(graph.n_variables), _spaced(graph.cardinalities), str(graph.n_factors))
    for start, stop in pairwise(graph.scope_offsets.tolist()):
        yield f"{stop - start} {_spaced(graph.scopes[start:stop])}"
    for start, stop in pairwise(graph.table_offsets.tolist()):
        yield f"\n{stop - start}\n" + " ".join(
            map(_potential, graph.log_tables[start:stop].tolist())
        )


def _spaced(numbers: Ints) -> str:
    return " ".join(map(str, numbers.tolist()))


def _potential(log: float) -> str:
    """15 digits, which undo the rounding of the log. Extreme values get their own exponent."""
    if abs(log) < 700 or log == -math.inf:
        return f"{math.exp(log):.15g}"
    power, fraction = divmod(log / math.log(10), 1)
    return f"{10**fraction:.15g}e{int(power)}"


def _write(path: FilePath, lines: Iterable[str]) -> None:
    try:
        with Path(path).open("w", encoding="ascii") as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
