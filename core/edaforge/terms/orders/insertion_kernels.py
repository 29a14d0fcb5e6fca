"""Iterated greedy search, for costs that can price an item in every place at once.

After Ruiz and Stützle, "A simple and effective iterated greedy algorithm for the permutation
flowshop scheduling problem". A makespan is priced from heads and tails, as by Taillard.
"""

from typing import NamedTuple

import numpy as np

from edaforge.terms.orders.kernel_parts import copy, entry, helper, tolerated, uniform
from edaforge.terms.orders.table_kernels import total


class Pricing(NamedTuple):
    """A flow shop's `times`, by job and machine, or else the tables of `table_kernels`."""

    times: np.ndarray
    links: np.ndarray
    leads: np.ndarray
    places: np.ndarray
    #: Gains below this are rounding errors.
    tolerance: float
    #: Room for each place's price, each item's place, and the heads and tails of a schedule.
    prices: np.ndarray
    where: np.ndarray
    heads: np.ndarray
    tails: np.ndarray


@helper
def _fill_heads(times: np.ndarray, order: np.ndarray, count: int, heads: np.ndarray) -> float:
    """`heads[k]` is when each machine has done the first k jobs. Returns the last of them."""
    done = 0.0
    for place in range(count):
        done = 0.0
        for machine in range(times.shape[1]):
            done = max(done, heads[place, machine]) + times[order[place], machine]
            heads[place + 1, machine] = done
    return done


@entry(vectorise=False)
def makespans(rows: np.ndarray, times: np.ndarray, heads: np.ndarray, costs: np.ndarray) -> None:
    for index in range(len(rows)):
        costs[index] = _fill_heads(times, rows[index], rows.shape[1], heads)


@helper
def _price_in_shop(pricing: Pricing, order: np.ndarray, count: int, job: int) -> None:
    """`tails[k]` is how long the last k jobs take from their start on each machine."""
    times, heads, tails = pricing.times, pricing.heads, pricing.tails
    _fill_heads(times, order, count, heads)
    for later in range(count):
        left = 0.0
        for machine in range(times.shape[1] - 1, -1, -1):
            left = max(left, tails[later, machine]) + times[order[count - 1 - later], machine]
            tails[later + 1, machine] = left
    for place in range(count + 1):
        done = span = 0.0
        for machine in range(times.shape[1]):
            done = max(done, heads[place, machine]) + times[job, machine]
            span = max(span, done + tails[count - place, machine])
        pricing.prices[place] = span


@helper
def _price_in_tables(pricing: Pricing, order: np.ndarray, count: int, item: int) -> None:
    """The prices are right up to a constant."""
    links, leads, places, n = pricing.links, pricing.leads, pricing.places, len(order)
    passed = 0.0
    for place in range(count + 1):
        price = passed + (places[item, place] if len(places) else 0.0)
        if len(links):
            before = order[place - 1] if place else n if len(links) > n else order[count - 1]
            after = order[place] if place < count else n if len(links) > n else order[0]
            price += links[before, item] + links[item, after] - links[before, after]
        pricing.prices[place] = price
        if place < count and len(leads):
            passed -= leads[item, order[place]]
        if place < count and len(places):
            passed += places[order[place], place] - places[order[place], place + 1]


@helper
def _take_out(order: np.ndarray, count: int, place: int) -> None:
    """Move an item to the end of the first `count`."""
    item = order[place]
    for later in range(place + 1, count):
        order[later - 1] = order[later]
    order[count - 1] = item


@helper
def _put_back(pricing: Pricing, order: np.ndarray, count: int, state: np.ndarray) -> float:
    """Insert the item that follows the first `count` where it costs least; return that price."""
    item, prices = order[count], pricing.prices
    if len(pricing.times):
        _price_in_shop(pricing, order, count, item)
    else:
        _price_in_tables(pricing, order, count, item)
    chosen, ties = 0, 1
    for place in range(1, count + 1):
        if prices[place] <= prices[chosen]:
            ties = ties + 1 if prices[place] == prices[chosen] else 1
            chosen = place if uniform(state) * ties < 1 else chosen
    for place in range(count, chosen, -1):
        order[place] = order[place - 1]
    order[chosen] = item
    return prices[chosen]


@helper
def _cost(pricing: Pricing, order: np.ndarray) -> float:
    if len(pricing.times):
        return _fill_heads(pricing.times, order, len(order), pricing.heads)
    return total(order, pricing.links, pricing.leads, pricing.places, pricing.where)


@entry(vectorise=False)
def search(
    pricing: Pricing,
    order: np.ndarray,
    kept: np.ndarray,
    best: np.ndarray,
    insertions: int,
    most_removed: int,
    temperature: float,
    state: np.ndarray,
) -> None:
    """Descend, take a few items out, put them back, and so on. `kept` is the result."""
    n, item = len(order), int(uniform(state) * len(order))
    kept_cost = best_cost = _cost(pricing, order)
    while insertions > 0:
        idle = 0
        while idle < n and insertions > 0:
            item, place, insertions = (item + 1) % n, 0, insertions - 1
            while order[place] != item:
                place += 1
            _take_out(order, n, place)
            price = _put_back(pricing, order, n - 1, state)
            idle = 0 if price < pricing.prices[place] - pricing.tolerance else idle + 1
        cost = _cost(pricing, order)
        if cost < best_cost:
            best_cost = cost
            copy(order, best)
        if cost <= kept_cost + tolerated(temperature, state):
            kept_cost = cost
            copy(order, kept)
        copy(kept, order)
        removed = min(2 + int(uniform(state) * (most_removed - 1)), n - 1)
        for count in range(n, n - removed, -1):
            _take_out(order, count, int(uniform(state) * count))
        for count in range(n - removed, n):
            _put_back(pricing, order, count, state)
        insertions -= removed
