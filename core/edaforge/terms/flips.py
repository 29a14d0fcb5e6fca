"""Kernels that search a landscape by changing one variable at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edaforge.support.compiling import kernel
from edaforge.terms.landscape import Landscape, Sums, Walker

# Nothing here allocates, so the many arrays of a landscape need no reference counts.
_entry = kernel(_nrt=False)


def _step(function: Callable[..., Any]) -> Any:
    return kernel(function, _nrt=False, cache=False, no_cpython_wrapper=True)


def _inner_step(function: Callable[..., Any]) -> Any:
    return kernel(function, _nrt=False, cache=False, no_cpython_wrapper=True, forceinline=True)


_ONE = np.uint64(1)
# Knuth's 64-bit linear congruential generator. Only its high bits are used.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
# Quantiles of -log u: a rise d is accepted at temperature T if d < T (-log u).
_QUANTILE_BITS = 11
_EXPONENTIAL = -np.log((np.arange(2**_QUANTILE_BITS) + 0.5) / 2**_QUANTILE_BITS)
# Rounding could otherwise keep a descent going round a plateau.
_MOST_DESCENT_SWEEPS = 10_000


@_inner_step
def _update_tables(land: Landscape, walker: Walker, variable: Any, change: int) -> None:
    tables = land.tables
    for position in range(tables.starts[variable], tables.starts[variable + _ONE]):
        slot = tables.slots[position]
        term = tables.terms[slot]
        entry, shift = walker.entries[term], change * tables.strides[slot]
        walker.entries[term] = entry + shift
        for other_slot in range(tables.scope_offsets[term], tables.scope_offsets[term + _ONE]):
            if other_slot == slot:
                continue
            other, stride = tables.variables[other_slot], tables.strides[other_slot]
            before = entry - np.int64(walker.x[other]) * stride
            for choice in range(land.first_choice[other], land.first_choice[other + _ONE]):
                rise = tables.costs[np.uint64(before + shift)] - tables.costs[np.uint64(before)]
                walker.choice_costs[choice] += rise
                before += stride


@_inner_step
def _update_clauses(land: Landscape, walker: Walker, choice: Any, taken: bool) -> None:
    """Another variable's choice costs a clause exactly when no third literal holds."""
    clauses = land.clauses
    for position in range(clauses.starts[choice], clauses.starts[choice + _ONE]):
        clause = clauses.of_choice[position]
        holding, holder = np.int64(walker.holding[clause]), walker.holder[clause]
        walker.holding[clause] = holding - 1 if taken else holding + 1
        walker.holder[clause] = holder ^ choice
        others_holding = holding - 1 if taken else holding
        cost = clauses.costs[clause] if taken else -clauses.costs[clause]
        if others_holding == 1:
            walker.choice_costs[walker.holder[clause] if taken else holder] += cost
        elif others_holding == 0:
            for literal in range(clauses.offsets[clause], clauses.offsets[clause + _ONE]):
                if clauses.choices[literal] != choice:
                    walker.choice_costs[clauses.choices[literal]] += cost


@_inner_step
def _flip(land: Landscape, walker: Walker, variable: Any, state: Any) -> float:
    """Give a variable another state, and return the rise in cost."""
    old, first = walker.x[variable], land.first_choice[variable]
    change = np.int64(state) - np.int64(old)
    walker.x[variable] = state
    couplings = land.couplings
    for edge in range(couplings.starts[variable], couplings.starts[variable + _ONE]):
        walker.choice_costs[couplings.choices[edge]] += change * couplings.weights[edge]
    if len(walker.entries):
        _update_tables(land, walker, variable, change)
    if len(walker.holding):
        _update_clauses(land, walker, first + old, False)
        _update_clauses(land, walker, first + state, True)
    return walker.choice_costs[first + state] - walker.choice_costs[first + old]


@_step
def _assign(
    land: Landscape, walker: Walker, variables: np.ndarray, count: int, row: np.ndarray
) -> float:
    """Give the first `count` of `variables` their states in `row`; return the rise in cost."""
    rise = 0.0
    for position in range(count):
        variable = np.uint64(variables[position])
        if walker.x[variable] != row[variable]:
            rise += _flip(land, walker, variable, np.uint64(row[variable]))
    return rise


@_step
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@_step
def _place(land: Landscape, walker: Walker, row: np.ndarray, queue: np.ndarray) -> float:
    """Put the walker on a row, with no rounding left over from the last; return its cost."""
    _copy(land.origin.x, walker.x)
    _copy(land.origin.choice_costs, walker.choice_costs)
    _copy(land.origin.entries, walker.entries)
    _copy(land.origin.holding, walker.holding)
    _copy(land.origin.holder, walker.holder)
    for variable in range(len(row)):
        queue[variable] = variable
    return land.origin_cost + _assign(land, walker, queue, len(row), row)


@_step
def _descend(land: Landscape, walker: Walker, start: int) -> tuple[float, int]:
    """Give each variable in turn its best state, until none gains. Returns (rise, differences)."""
    size = len(walker.x)
    rise, differences, unchanged = 0.0, 0, 0
    variable = np.uint64(start)
    for _ in range(size * _MOST_DESCENT_SWEEPS):
        first, stop = land.first_choice[variable], land.first_choice[variable + _ONE]
        best = current = first + walker.x[variable]
        least = walker.choice_costs[current] - land.tolerance
        for choice in range(first, stop):
            if walker.choice_costs[choice] < least:
                best, least = choice, walker.choice_costs[choice]
        differences += int(np.int64(stop - first)) - 1
        if best != current:
            rise += _flip(land, walker, variable, best - first)
            unchanged = 0
        unchanged += 1
        if unchanged == size:
            break
        variable = variable + _ONE if variable + _ONE < size else np.uint64(0)
    return rise, differences


@_inner_step
def _other_state(old: Any, count: Any, random: Any) -> Any:
    if count == 2:
        return old ^ _ONE
    fraction = (random >> np.uint64(28)) & np.uint64(2**24 - 1)
    return (old + _ONE + (fraction * (count - _ONE) >> np.uint64(24))) % count


@_inner_step
def _metropolis_sweep(
    land: Landscape, walker: Walker, temperature: float, random: Any
) -> tuple[float, Any]:
    """Offer each variable one other state. Returns the rise, and the generator's state."""
    rise = 0.0
    for variable in range(np.uint64(len(walker.x))):
        random = random * _MULTIPLIER + _INCREMENT
        first, old = land.first_choice[variable], np.uint64(walker.x[variable])
        count = land.first_choice[variable + _ONE] - first
        state = _other_state(old, count, random)
        allowed = temperature * _EXPONENTIAL[random >> np.uint64(64 - _QUANTILE_BITS)]
        difference = walker.choice_costs[first + state] - walker.choice_costs[first + old]
        if difference < allowed and state != old:
            rise += _flip(land, walker, variable, state)
    return rise, random


@_entry
def anneal(
    land: Landscape,
    walker: Walker,
    queue: np.ndarray,
    rows: np.ndarray,
    seeds: np.ndarray,
    temperatures: np.ndarray,
    sweeps: int,
    costs: np.ndarray,
) -> int:
    """Cool each row geometrically between its two temperatures, then descend from its best sweep.

    It changes `rows`, fills `costs`, and returns the number of differences.
    """
    size, differences = rows.shape[1], 0
    for number in range(len(rows)):
        row, random = rows[number], seeds[number]
        cost = least = _place(land, walker, row, queue)
        temperature = temperatures[number, 0]
        cooling = (temperatures[number, 1] / temperature) ** (1.0 / max(sweeps - 1, 1))
        for _ in range(sweeps):
            rise, random = _metropolis_sweep(land, walker, temperature, random)
            cost += rise
            temperature *= cooling
            if cost <= least:
                least = cost
                _copy(walker.x, row)
        cost += _assign(land, walker, queue, size, row)
        rise, looked_at = _descend(land, walker, np.int64(seeds[number] % np.uint64(size)))
        costs[number] = cost + rise
        differences += sweeps * size + looked_at
        _copy(walker.x, row)
    return differences


@_step
def _enqueue(
    variables: np.ndarray, start: Any, stop: Any, waiting: np.ndarray, queue: np.ndarray, count: int
) -> int:
    for position in range(start, stop):
        variable = variables[position]
        if waiting[variable]:
            waiting[variable] = False
            queue[count] = variable
            count += 1
    return count


@_step
def _component(
    land: Landscape, seed: int, waiting: np.ndarray, clause_seen: np.ndarray, queue: np.ndarray
) -> int:
    """Move into `queue` the waiting variables that terms connect to `seed`; return how many."""
    couplings, tables, clauses = land.couplings, land.tables, land.clauses
    waiting[seed], queue[0] = False, seed
    done, count = 0, int(np.int64(1))  # a literal 1 would compile `_enqueue` twice
    while done < count:
        variable = queue[done]
        done += 1
        start, stop = couplings.starts[variable], couplings.starts[variable + _ONE]
        count = _enqueue(couplings.neighbours, start, stop, waiting, queue, count)
        for position in range(tables.starts[variable], tables.starts[variable + _ONE]):
            term = tables.terms[tables.slots[position]]
            start, stop = tables.scope_offsets[term], tables.scope_offsets[term + _ONE]
            count = _enqueue(tables.variables, start, stop, waiting, queue, count)
        first, last = land.first_choice[variable], land.first_choice[variable + _ONE]
        for position in range(clauses.starts[first], clauses.starts[last]):
            clause = clauses.of_choice[position]
            if not clause_seen[clause]:
                clause_seen[clause] = True
                start, stop = clauses.offsets[clause], clauses.offsets[clause + _ONE]
                count = _enqueue(clauses.variables, start, stop, waiting, queue, count)
    return count


@_entry
def recombine(
    land: Landscape,
    walker: Walker,
    queue: np.ndarray,
    waiting: np.ndarray,
    clause_seen: np.ndarray,
    rows: np.ndarray,
    mates: np.ndarray,
    costs: np.ndarray,
) -> int:
    """For each of a row's mates, take over every connected difference that lowers the cost.

    It changes `rows`, fills `costs`, and returns the number of differences.
    """
    size, differences = rows.shape[1], 0
    for number in range(len(rows)):
        row = rows[number]
        cost = _place(land, walker, row, queue)
        for turn in range(mates.shape[1]):
            mate = mates[number, turn]
            for variable in range(size):
                waiting[variable] = row[variable] != mate[variable]
            for clause in range(len(clause_seen)):
                clause_seen[clause] = False
            for variable in range(size):
                if waiting[variable]:
                    count = _component(land, variable, waiting, clause_seen, queue)
                    rise = _assign(land, walker, queue, count, mate)
                    if rise >= -land.tolerance:
                        rise += _assign(land, walker, queue, count, row)
                    cost += rise
                    differences += count
            _copy(walker.x, row)
        costs[number] = cost
    return differences


@_inner_step
def _add_weights(sums: Sums, choice: Any, sign: float) -> float:
    """Add or remove a choice's weights. Returns the rise of the augmented Lagrangian's penalty."""
    rise = 0.0
    for entry in range(sums.starts[choice], sums.starts[choice + _ONE]):
        limit = sums.limits[entry]
        before, price = sums.loads[limit], sums.prices[limit]
        sums.loads[limit] = after = before + sign * sums.weights[entry]
        stiffness, least = sums.stiffness[0], sums.least_prices[limit]
        old, new = max(price + stiffness * before, least), max(price + stiffness * after, least)
        rise += (new - old) * (new + old) / (2 * stiffness)
    return rise


@_inner_step
def _is_within(sums: Sums) -> bool:
    for limit in range(len(sums.loads)):
        load, tolerance = sums.loads[limit], sums.tolerances[limit]
        if load > tolerance or (sums.least_prices[limit] < 0 and load < -tolerance):
            return False
    return True


@_entry
def anneal_within(
    land: Landscape,
    walker: Walker,
    queue: np.ndarray,
    sums: Sums,
    row: np.ndarray,
    random: Any,
    schedule: np.ndarray,
) -> bool:
    """One sweep for each temperature and stiffness of `schedule`, under prices that follow loads.

    `row` becomes the best row met that is within the limits. Returns whether there was one.
    """
    cost, least = _place(land, walker, row, queue), np.inf
    for sweep in range(len(schedule)):
        temperature, sums.stiffness[0] = schedule[sweep, 0], schedule[sweep, 1]
        for _ in range(len(row)):
            random = random * _MULTIPLIER + _INCREMENT
            variable = (random >> np.uint64(32)) * np.uint64(len(row)) >> np.uint64(32)
            random = random * _MULTIPLIER + _INCREMENT
            first, old = land.first_choice[variable], np.uint64(walker.x[variable])
            count = land.first_choice[variable + _ONE] - first
            state = _other_state(old, count, random)
            rise = walker.choice_costs[first + state] - walker.choice_costs[first + old]
            rise += _add_weights(sums, first + old, -1.0) + _add_weights(sums, first + state, 1.0)
            allowed = temperature * _EXPONENTIAL[random >> np.uint64(64 - _QUANTILE_BITS)]
            if rise >= allowed or state == old:
                _add_weights(sums, first + state, -1.0)
                _add_weights(sums, first + old, 1.0)
                continue
            cost += _flip(land, walker, variable, state)
            if cost < least and _is_within(sums):
                least = cost
                _copy(walker.x, row)
        for limit in range(len(sums.loads)):
            price = sums.prices[limit] + schedule[sweep, 2] * sums.loads[limit]
            sums.prices[limit] = max(price, sums.least_prices[limit])
    return least < np.inf
