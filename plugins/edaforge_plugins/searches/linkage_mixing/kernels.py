"""Copies a group of correlated variables from a donor."""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, kernel, popcount

MOST_COPIED = 64


class Scratch(NamedTuple):
    """For each variable on which a row and its donor differ, in no particular order."""

    variables: np.ndarray
    #: The members that have the donor's state, as bits, how many they are, and one over the
    #: standard deviation of that.
    holders: np.ndarray
    counts: np.ndarray
    scales: np.ndarray
    #: The sum of its correlations with the variables that have been copied.
    ties: np.ndarray


@inline
def _list_differences(
    row: np.ndarray, donor: np.ndarray, planes: np.ndarray, size: int, scratch: Scratch
) -> int:
    found = 0
    for variable in range(len(row)):
        if row[variable] == donor[variable]:
            continue
        count = 0
        for word in range(planes.shape[2]):
            holders = ~np.uint64(0) >> np.uint64(max(64 * word + 64 - size, 0))
            for digit in range(len(planes)):
                ones = planes[digit, variable, word]
                holders &= ones if (donor[variable] >> digit) & 1 else ~ones
            scratch.holders[found, word] = holders
            count += popcount(holders)
        scratch.variables[found], scratch.counts[found], scratch.ties[found] = variable, count, 0.0
        scratch.scales[found] = 1 / np.sqrt(max(count * (size - count), 1))
        found += 1
    return found


@inline
def _closest_after(copied: int, found: int, size: int, scratch: Scratch) -> int:
    """Add the correlations with the variable just copied, and find the one that is most tied."""
    holders, counts, scales, ties = scratch.holders, scratch.counts, scratch.scales, scratch.ties
    ties[copied], closest = -np.inf, copied
    for other in range(found):
        both = 0
        for word in range(holders.shape[1]):
            both += popcount(holders[copied, word] & holders[other, word])
        covariance = size * both - counts[copied] * counts[other]
        ties[other] += covariance * scales[copied] * scales[other]
        if ties[other] > ties[closest]:
            closest = other
    return closest


@kernel(vectorise=False, _nrt=False)
def mix(
    rows: np.ndarray,
    donors: np.ndarray,
    planes: np.ndarray,
    size: int,
    seeds: np.ndarray,
    thresholds: np.ndarray,
    scratch: Scratch,
) -> None:
    """Copy a linked group into each row. Its seed, from 0 to 1, picks the first variable.

    `planes[digit, variable]` holds that binary digit of the states of `size` members.
    """
    for index in range(len(rows)):
        row, donor = rows[index], donors[index]
        found = _list_differences(row, donor, planes, size, scratch)
        chosen = int(seeds[index] * found)
        for copied in range(1, min(found, MOST_COPIED) + 1):
            variable = scratch.variables[chosen]
            row[variable] = donor[variable]
            chosen = _closest_after(chosen, found, size, scratch)
            if scratch.ties[chosen] < thresholds[index] * copied:
                break
