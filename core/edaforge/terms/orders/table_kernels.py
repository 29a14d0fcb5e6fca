"""Sums over the adjacent pairs, ordered pairs and places of orders. An empty table is left out.

`links` has a row for each item, and one more if the tour goes through a depot. `leads[a, b]` is the
cost of a before b, less that of b before a.
"""

import numpy as np

from edaforge.terms.orders.kernel_parts import entry, helper

_ANY_ORDER_OF_SUMS = {"reassoc", "nsz"}


@helper(fastmath=_ANY_ORDER_OF_SUMS)
def total(
    order: np.ndarray, links: np.ndarray, leads: np.ndarray, places: np.ndarray, where: np.ndarray
) -> float:
    """`where` is room for each item's place."""
    n, cost = len(order), 0.0
    if len(links):
        before = n if len(links) > n else order[n - 1]
        for item in order:
            cost, before = cost + links[before, item], item
        cost += links[before, n] if len(links) > n else 0.0
    for place in range(len(places)):
        cost += places[order[place], place]
    for place in range(len(leads)):
        where[order[place]] = place
    for item in range(len(leads)):
        row, own = leads[item], where[item]
        for other in range(item):
            cost += row[other] * (own < where[other])
    return cost


@entry
def totals(
    rows: np.ndarray,
    links: np.ndarray,
    leads: np.ndarray,
    places: np.ndarray,
    where: np.ndarray,
    costs: np.ndarray,
) -> None:
    for index in range(len(rows)):
        costs[index] = total(rows[index], links, leads, places, where)


@entry
def tally(
    rows: np.ndarray,
    links: np.ndarray,
    leads: np.ndarray,
    places: np.ndarray,
    where: np.ndarray,
    weights: np.ndarray,
) -> None:
    """The transpose of `totals`: add each row's weight to every entry that it would read."""
    n = rows.shape[1]
    for index in range(len(rows)):
        order, weight = rows[index], weights[index]
        if len(links):
            before = n if len(links) > n else order[n - 1]
            for item in order:
                links[before, item] += weight
                before = item
            if len(links) > n:
                links[before, n] += weight
        for place in range(len(places)):
            places[order[place], place] += weight
        for place in range(len(leads)):
            where[order[place]] = place
        for item in range(len(leads)):
            row, own = leads[item], where[item]
            for other in range(item):
                row[other] += weight * (own < where[other])
