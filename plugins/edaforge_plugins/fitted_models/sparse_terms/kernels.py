"""Kernels on columns of signs, packed 64 rows to a word. A set bit stands for -1."""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, kernel, popcount

# How a variable stands to another in the graph found so far.
LINKED, NEAR, FAR, BLIND, SAME = 0, 1, 2, 3, 4
#: A candidate's class is `order * DISTANCES + distance`. BLIND is for those with no known subset.
DISTANCES = 4


class Stems(NamedTuple):
    """Terms that are each to be multiplied by every contrast from number `first` on."""

    terms: np.ndarray
    first: np.ndarray
    least_distance: np.ndarray


@kernel(_nrt=False, unroll=False)
def pack(signs: np.ndarray, order: np.ndarray, per_word: int, words: np.ndarray) -> None:
    """Fill `words[word, contrast]`, which is zero, from the rows in this order."""
    for position in range(len(order)):
        target, source = words[position // per_word], signs[order[position]]
        shift = np.uint64(position % per_word)
        for contrast in range(len(source)):
            target[contrast] |= np.uint64(source[contrast]) << shift


@kernel(_nrt=False, unroll=False)
def multiply(contrasts: np.ndarray, terms: np.ndarray, columns: np.ndarray) -> None:
    """Fill `columns`, which is zero, with the product of each term's contrasts."""
    for term in range(len(terms)):
        target = columns[term]
        for contrast in terms[term]:
            if contrast >= 0:
                source = contrasts[contrast]
                for word in range(len(target)):
                    target[word] ^= source[word]


@inline
def _signed(value: float, word: np.uint64, bit: int) -> float:
    return -value if (word >> np.uint64(bit)) & np.uint64(1) else value


@kernel(_nrt=False)
def combine(columns: np.ndarray, weights: np.ndarray, total: np.ndarray) -> None:
    """Add the weighted columns to `total`."""
    for term in range(len(columns)):
        weight = weights[term]
        for word in range(columns.shape[1]):
            signs = columns[term, word]
            for bit in range(64):
                total[64 * word + bit] += _signed(weight, signs, bit)


@kernel(_nrt=False)
def correlate(columns: np.ndarray, values: np.ndarray, lanes: np.ndarray, out: np.ndarray) -> None:
    """The dot product of each column with `values`. `lanes` is 64 zeros."""
    for term in range(len(columns)):
        for word in range(columns.shape[1]):
            signs = columns[term, word]
            for bit in range(64):
                lanes[bit] += _signed(values[64 * word + bit], signs, bit)
        total = 0.0
        for bit in range(64):
            total += lanes[bit]
            lanes[bit] = 0.0
        out[term] = total


@kernel(_nrt=False, unroll=False)
def mark_distances(pairs: np.ndarray, links: np.ndarray, distances: np.ndarray) -> None:
    """Lower `distances`, which is FAR, to NEAR wherever two variables have a common neighbour.

    `links` is NEAR for each of the linked `pairs`, and FAR elsewhere.
    """
    for pair in range(len(pairs)):
        target, source = distances[pairs[pair, 0]], links[pairs[pair, 1]]
        for variable in range(len(target)):
            target[variable] = min(target[variable], source[variable])


@inline
def _add_negatives(signs: np.uint64, level: int, contrasts: np.ndarray, sums: np.ndarray) -> None:
    # Factors that are known to fit 32 bits get a faster vector multiplication.
    narrow = np.int64(np.int32(level))
    for contrast in range(len(sums)):
        sums[contrast] += narrow * np.int64(np.int32(popcount(signs ^ contrasts[contrast])))


@inline
def _raise_to(distances: np.ndarray, others: np.ndarray) -> None:
    for contrast in range(len(distances)):
        distances[contrast] = max(distances[contrast], others[contrast])


@kernel(_nrt=False, unroll=False)
def scan(
    stems: Stems,
    words: np.ndarray,
    levels: np.ndarray,
    total: int,
    distances: np.ndarray,
    bars: np.ndarray,
    counts: np.ndarray,
    hits: np.ndarray,
    all_sums: np.ndarray,
    all_distances: np.ndarray,
) -> int:
    """Correlate every candidate with a residual that is `levels[word]` on all rows of a word.

    Count the candidates of each class. For those that reach their class's bar, write the stem, the
    contrast, the class and the size of the correlation to `hits`, and return how many they are.
    The last two arrays are room for a number for each contrast.
    """
    found = 0
    for stem in range(len(stems.terms)):
        first, members = stems.first[stem], stems.terms[stem]
        sums, distance = all_sums[first:], all_distances[first:]
        least = stems.least_distance[stem]
        for contrast in range(len(sums)):
            sums[contrast], distance[contrast] = 0, least
        while len(members) and members[0] < 0:
            members = members[1:]
        for member in members:
            _raise_to(distance, distances[member][first:])
        for word in range(len(words)):
            signs = np.uint64(0)
            for member in members:
                signs ^= words[word, member]
            _add_negatives(signs, levels[word], words[word][first:], sums)
        lowest = (len(members) + 1) * DISTANCES
        for kind in range(DISTANCES):
            count = 0
            for contrast in range(len(sums)):
                count += distance[contrast] == kind
            counts[lowest + kind] += count
        for contrast in range(len(sums)):
            strength, group = abs(total - 2 * sums[contrast]), lowest + distance[contrast]
            if distance[contrast] != SAME and strength >= bars[group] and found < len(hits):
                hits[found, 0], hits[found, 1] = stem, first + contrast
                hits[found, 2], hits[found, 3] = group, strength
                found += 1
    return found


@inline
def _differences(rows: np.ndarray, row: int, others: np.ndarray, other: int) -> int:
    count = 0
    for word in range(rows.shape[2]):
        differing = np.uint64(0)
        for digit in range(len(rows)):
            differing |= rows[digit, row, word] ^ others[digit, other, word]
        count += popcount(differing)
    return count


@kernel(vectorise=False, _nrt=False)
def keep_apart(
    rows: np.ndarray, recent: np.ndarray, kept: int, least: int, keep: np.ndarray
) -> None:
    """Mark the rows that differ in `least` places from all of `recent`, and add them to it.

    Both are bit planes. `recent` is a ring, to which `kept` rows have been written so far.
    """
    twin, ring = 0, recent.shape[1]
    for row in range(len(keep)):
        filled, keep[row] = min(kept, ring), True
        for _ in range(filled):  # a row's twin is most often that of the row before, or the next
            if _differences(rows, row, recent, twin) < least:
                keep[row] = False
                break
            twin = twin + 1 if twin + 1 < filled else 0
        if keep[row]:
            twin = kept % ring
            for digit in range(len(rows)):
                for word in range(rows.shape[2]):
                    recent[digit, twin, word] = rows[digit, row, word]
            kept += 1
