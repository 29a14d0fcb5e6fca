"""Ancestral sampling of a binary network, with 64 rows in each machine word.

A row's bit is 1 if its random number is at least its threshold. All the rows of a strip are
compared together, one binary digit at a time from the top. The few that are still level after
PLANES digits are settled one by one, so the probabilities keep their full precision.
"""

import numpy as np

from edaforge.compiled import inline, kernel, trailing_zeros
from edaforge.models.dag import Dag
from edaforge_plugins.samplers.pls.kernels import PRECISION, Tables, random_number, random_word

#: The words of one strip of rows.
WORDS = 32
PLANES = 9
_LOW_DIGITS = PRECISION - PLANES
_ALL = np.uint64(2**64 - 1)


@kernel(_nrt=False)
def draw_bits(
    dag: Dag,
    tables: Tables,
    seed: np.uint64,
    first_strip: int,
    masks: np.ndarray,
    planes: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Fill `bits[strip, variable, word]`, for the strips from `first_strip` on."""
    for strip in range(len(bits)):
        for child in dag.order:
            parents = dag.parents[dag.offsets[child] : dag.offsets[child + 1]]
            thresholds = tables.thresholds[tables.offsets[child] :]
            split_by_parents(bits[strip], parents, masks)
            spread_digits(thresholds, masks[: 1 << len(parents)], planes)
            # Each strip of each variable has its own stretch of the random stream.
            position = (child << 40) + (first_strip + strip) * 128 * WORDS
            drawn, level = bits[strip, child], planes[PLANES]
            compare_digits(planes, seed, position + 64 * WORDS, drawn, level)
            for word in range(WORDS):
                rows = level[word]
                while rows:
                    bit = np.uint64(trailing_zeros(rows))
                    threshold = thresholds[2 * parent_state(bits[strip], parents, word, bit)]
                    rest = threshold - (top_digits(threshold) << _LOW_DIGITS)
                    number = random_number(seed, position + 64 * word + np.int64(bit)) >> PLANES
                    drawn[word] |= np.uint64(number >= rest) << bit
                    rows &= rows - np.uint64(1)


@inline
def top_digits(threshold: int) -> int:
    return min(threshold >> _LOW_DIGITS, (1 << PLANES) - 1)


@inline
def parent_state(bits: np.ndarray, parents: np.ndarray, word: int, bit: np.uint64) -> int:
    state = 0
    for parent in parents:
        state = 2 * state + (bits[parent, word] >> bit & np.uint64(1) != 0)
    return state


@inline
def split_by_parents(bits: np.ndarray, parents: np.ndarray, masks: np.ndarray) -> None:
    """Make `masks[j]` the rows whose parents are in joint state j."""
    for word in range(masks.shape[1]):
        masks[0, word] = _ALL
    for place in range(len(parents)):
        ones = bits[parents[len(parents) - 1 - place]]
        for state in range(1 << place):
            without, within = masks[state], masks[state + (1 << place)]
            for word in range(len(ones)):
                within[word] = without[word] & ones[word]
                without[word] ^= within[word]


@inline
def spread_digits(thresholds: np.ndarray, masks: np.ndarray, planes: np.ndarray) -> None:
    """Make `planes[d]` the rows whose threshold has its top digit number d set."""
    for plane in range(PLANES):
        for word in range(planes.shape[1]):
            planes[plane, word] = 0
    for state in range(len(masks)):
        digits = top_digits(thresholds[2 * state])
        for plane in range(PLANES):
            is_set = np.uint64(-(digits >> (PLANES - 1 - plane) & 1))
            for word in range(planes.shape[1]):
                planes[plane, word] |= masks[state, word] & is_set


@inline
def compare_digits(
    planes: np.ndarray, seed: np.uint64, position: int, above: np.ndarray, level: np.ndarray
) -> None:
    """Find the rows whose random digits are above their threshold's, and those that are level."""
    for word in range(len(above)):
        higher, equal = np.uint64(0), _ALL
        for plane in range(PLANES):
            digits = random_word(seed, position + plane * WORDS + word)
            higher |= equal & digits & ~planes[plane, word]
            equal &= ~(digits ^ planes[plane, word])
        above[word], level[word] = higher, equal
