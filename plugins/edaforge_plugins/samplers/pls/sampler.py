"""Probabilistic logic sampling."""

from collections.abc import Callable
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.samplers.pls.bit_kernels import PLANES, WORDS, draw_bits, unpack_bits
from edaforge_plugins.samplers.pls.kernels import STRIP, Tables, draw_rows, fill_thresholds
from edaforge_plugins.samplers.pls.mixture import draw_mixture

#: With tables of more entries than this on average, bits are drawn faster row by row.
_MAX_SLICED_TABLE = 512


class Pls(ef.Sampler):
    """Draws each variable given its parents, which are drawn before it."""

    domains = ("discrete", "real", "mixed")
    models = (
        *("bayesian-network", "gaussian-network", "mixed-network"),
        *("decision-tree-network", "gaussian-mixture"),
    )

    def draw(
        self, model: Any, count: int, rng: np.random.Generator, context: ef.Context
    ) -> np.ndarray:
        if model.family == "gaussian-network":
            from edaforge_plugins.samplers.pls.gaussian import draw_gaussian

            return draw_gaussian(model, count, rng, context)
        if model.family == "decision-tree-network":
            from edaforge_plugins.samplers.pls.trees import draw_from_trees

            return draw_from_trees(model, count, rng, context.backend)
        if model.family == "gaussian-mixture":
            return draw_mixture(model, count, rng)
        if model.family == "mixed-network":
            return model.draw(count, rng)
        return draw_discrete(model, count, rng, context.backend)


def draw_discrete(
    model: ef.BayesianNetwork, count: int, rng: np.random.Generator, backend: ef.Backend
) -> np.ndarray:
    """`count` rows in the space's storage type. Each depends only on the seed and its number."""
    space = model.space
    if count == 0:
        return np.empty((0, space.n), space.dtype)
    tables = Tables(space.states, model.table_offsets, np.empty_like(model.probabilities, np.int64))
    fill_thresholds(model.probabilities, tables)
    seed = rng.integers(2**64, dtype=np.uint64)
    sliced = space.is_binary and len(tables.thresholds) <= _MAX_SLICED_TABLE * space.n
    rows = np.empty((count, space.n), space.dtype)
    # Workers that share our memory fill their own rows. Others send them, as bits if they can.
    common = model.dag, tables, seed, rows if backend.shares_memory else rows[:0]
    store: Callable[..., None]
    if sliced:
        task, store, unit = _draw_bits, _store_bits, 64 * WORDS
        seconds = count * (space.n * 2e-10 + len(tables.thresholds) * 1e-11)
    else:
        task, store, unit = _draw_states, np.copyto, 1
        seconds = count * space.n * 2.5e-9
    parts = ef.even_slices(-(-count // unit), backend.parts_for(seconds))
    cuts = [slice(part.start * unit, min(part.stop * unit, count)) for part in parts]
    for cut, sent in zip(cuts, backend.map(task, common, cuts, seconds=seconds), strict=True):
        if sent is not None:
            store(rows[cut], sent)
    return rows


def _draw_states(common: tuple, cut: slice) -> np.ndarray | None:
    dag, tables, seed, target = common
    count, n = cut.stop - cut.start, len(dag.order)
    rows = target[cut] if len(target) else np.empty((count, n), target.dtype)
    strip = np.empty((n, min(STRIP, count)), rows.dtype)
    draw_rows(dag, tables, seed, cut.start, strip, np.empty((3, strip.shape[1]), np.int64), rows)
    return None if len(target) else rows


def _draw_bits(common: tuple, cut: slice) -> np.ndarray | None:
    dag, tables, seed, target = common
    strips = range(cut.start // (64 * WORDS), -(-cut.stop // (64 * WORDS)))
    bits = np.empty((len(strips), len(dag.order), WORDS), np.uint64)
    masks = np.empty((np.diff(tables.offsets).max() // 2, WORDS), np.uint64)
    planes = np.empty((PLANES + 1, WORDS), np.uint64)
    draw_bits(dag, tables, seed, strips.start, masks, planes, bits)
    if not len(target):
        return bits
    _store_bits(target[cut], bits)
    return None


def _store_bits(rows: np.ndarray, bits: np.ndarray) -> None:
    n = rows.shape[1]
    unpack_bits(bits, np.empty(n, np.uint64), np.empty(n, np.uint8), rows)
