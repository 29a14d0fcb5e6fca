"""The search for terms that correlate with what the model leaves unexplained.

With the rows sorted by residual, the 64 rows of a word have nearly the same one. A candidate's
correlation then costs one exclusive-or, one population count and one product for each word.
"""

from typing import NamedTuple

import numpy as np

from edaforge_plugins.fitted_models.sparse_terms import kernels
from edaforge_plugins.fitted_models.sparse_terms.basis import (
    MAX_ORDER,
    NONE,
    Basis,
    no_terms,
    orders,
)
from edaforge_plugins.fitted_models.sparse_terms.columns import packed
from edaforge_plugins.fitted_models.sparse_terms.kernels import (
    BLIND,
    FAR,
    LINKED,
    NEAR,
    SAME,
    Stems,
)
from edaforge_plugins.fitted_models.sparse_terms.link import normal_score
from edaforge_plugins.fitted_models.sparse_terms.prior import BIN_WIDTH, CLASSES

_LEAST_WORDS = 16  # fewer would round the residual too coarsely
_RESOLUTION = 1e5
_EXTENSIONS = 1_500_000  # in one scan, unless the pairs are more


class Candidates(NamedTuple):
    """Distinct terms in order of key, and what the scan saw of each class."""

    terms: np.ndarray
    keys: np.ndarray
    classes: np.ndarray
    z: np.ndarray
    #: For each class: how many products were tried, about how many of them were distinct, and the
    #: lowest bin of z that was reported.
    tried: np.ndarray
    sizes: np.ndarray
    cuts: np.ndarray
    words_read: int


def find_candidates(
    basis: Basis,
    signs: np.ndarray,
    residual: np.ndarray,
    known: np.ndarray,
    tried_before: np.ndarray,
    turn: int,
    triple_words: float,
) -> Candidates:
    """Try every contrast, every pair, each `known` term times one more, and perhaps all triples.

    Triples are tried if that reads fewer than `triple_words`.
    Where the extensions are too many, `turn` says which part of them to try.
    """
    rows = len(residual)
    order, per_word = residual.argsort(kind="stable"), min(64, -(-rows // _LEAST_WORDS))
    starts = np.arange(0, rows, per_word)
    lengths = np.diff(starts, append=rows)
    means = np.add.reduceat(residual[order], starts) / lengths
    levels = np.rint(means * (_RESOLUTION / np.abs(means).max())).astype(np.int64)
    deviation = np.sqrt(lengths @ np.square(levels, dtype=float))
    # Of a large class, report about as many as there are rows.
    tails = np.minimum(rows / (tried_before + 1), 1) / 2
    cuts = np.floor(0.9 - normal_score(tails) / BIN_WIDTH).astype(np.int64)
    stems = _stems(basis, known, turn, basis.size**3 / 6 * len(starts) < triple_words)
    bars = (cuts * BIN_WIDTH * deviation).astype(np.int64)
    tried, hits = np.zeros(CLASSES, np.int64), np.empty((16 * rows + 4096, 4), np.int64)
    found = kernels.scan(
        *(stems, packed(signs, order, per_word), levels, int(lengths @ levels)),
        *(_distances(basis, known), bars, tried, hits),
        *(np.empty(basis.size, np.int64), np.empty(basis.size, np.uint8)),
    )
    stem, contrast, classes, strength = hits[:found].T
    terms = stems.terms[stem]
    terms[:, 0] = contrast
    keys, distinct = np.unique(basis.keys(terms), return_index=True)
    before, after = (np.bincount(c, minlength=CLASSES) for c in (classes, classes[distinct]))
    return Candidates(
        *(terms[distinct], keys, classes[distinct], strength[distinct] / deviation),
        *(tried, tried * (after + 1) / (before + 1), cuts, int(tried.sum()) * (len(starts) + 16)),
    )


def subsets(basis: Basis, known: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The `known` terms of three variables or more, less one contrast, unless the key is taken."""
    term, place = np.nonzero((known != NONE) & (orders(known) > 2)[:, None])
    smaller = known[term]
    smaller[np.arange(len(term)), place] = NONE
    keys, distinct = np.unique(basis.keys(smaller), return_index=True)
    return smaller[distinct[~np.isin(keys, taken)]]


def _stems(basis: Basis, known: np.ndarray, turn: int, triples: bool) -> Stems:
    singles = no_terms(basis.size + 1)
    singles[1:, -1] = np.arange(basis.size)
    lengths = orders(known)
    grown = known[(lengths > 1) & (lengths < MAX_ORDER)]
    parts = len(grown) // max(_EXTENSIONS // basis.size, basis.size // 2) + 1
    grown = grown[turn % parts :: parts]
    pairs = np.transpose(np.triu_indices(basis.size if triples else 0, 1))
    pairs = pairs[basis.variable[pairs[:, 0]] != basis.variable[pairs[:, 1]]]
    blind = no_terms(len(pairs))
    blind[:, -2:] = pairs
    first = np.concatenate((singles[:, -1] + 1, np.zeros(len(grown), np.int64), pairs[:, 1] + 1))
    least = np.repeat(np.array([LINKED, BLIND], np.uint8), [len(singles) + len(grown), len(pairs)])
    return Stems(np.concatenate((singles, grown, blind)), first, least)


def _distances(basis: Basis, known: np.ndarray) -> np.ndarray:
    """For each two contrasts, how their variables stand in the graph of the known terms."""
    n, width = basis.space.n, max(orders(known).max(), 1)
    variables = np.where(known == NONE, NONE, basis.variable[known])[:, -width:]
    left, right = np.broadcast_arrays(variables[:, :, None], variables[:, None, :])
    numbers = np.unique((left * n + right)[(left != right) & (left != NONE) & (right != NONE)])
    pairs = np.column_stack(np.divmod(numbers, n))
    links, distances = np.full((2, n, n), FAR, np.uint8)
    links.flat[numbers] = NEAR
    kernels.mark_distances(pairs, links, distances)
    distances.flat[numbers] = LINKED
    np.fill_diagonal(distances, SAME)
    if basis.space.is_binary:
        return distances
    return distances.take(basis.variable, axis=0).take(basis.variable, axis=1)
