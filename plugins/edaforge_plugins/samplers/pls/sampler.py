"""Probabilistic logic sampling."""

from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.samplers.pls.bit_kernels import PLANES, WORDS, draw_bits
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

    @ef.on_packed_rows
    def draw(self, model: Any, count: int, rng: np.random.Generator, context: ef.Context) -> Any:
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
) -> np.ndarray | ef.PackedRows:
    """`count` rows, packed if they are bits. Each depends only on the seed and its number."""
    space = model.space
    if count == 0:
        return np.empty((0, space.n), space.dtype)
    tables = Tables(space.states, model.table_offsets, np.empty_like(model.probabilities, np.int64))
    fill_thresholds(model.probabilities, tables)
    common = model.dag, tables, rng.integers(2**64, dtype=np.uint64)
    seconds = discrete_seconds(model, count)
    if _is_sliced(model):
        cuts = _cuts(count, 64 * WORDS, backend.parts_for(seconds))
        return ef.PackedRows.joined(backend.map(_draw_bits, common, cuts, seconds=seconds))
    rows = np.empty((count, space.n), space.dtype)
    cuts = _cuts(count, 1, backend.parts_for(seconds))
    # Workers that share our memory fill their own rows.
    target = rows if backend.shares_memory else rows[:0]
    sent = backend.map(_draw_states, (*common, target), cuts, seconds=seconds)
    for cut, part in zip(cuts, sent, strict=True):
        if part is not None:
            rows[cut] = part
    return rows


def discrete_seconds(model: ef.BayesianNetwork, count: int) -> float:
    """Roughly how long `draw_discrete` takes on one core."""
    if _is_sliced(model):
        return count * (model.space.n * 1.4e-10 + len(model.probabilities) * 1e-11)
    return count * model.space.n * 2.5e-9


def _is_sliced(model: ef.BayesianNetwork) -> bool:
    return model.space.is_binary and len(model.probabilities) <= _MAX_SLICED_TABLE * model.space.n


def _cuts(count: int, unit: int, parts: int) -> list[slice]:
    in_units = ef.even_slices(-(-count // unit), parts)
    return [slice(part.start * unit, min(part.stop * unit, count)) for part in in_units]


def _draw_states(common: tuple, cut: slice) -> np.ndarray | None:
    dag, tables, seed, target = common
    count, n = cut.stop - cut.start, len(dag.order)
    rows = target[cut] if len(target) else np.empty((count, n), target.dtype)
    strip = np.empty((n, min(STRIP, count)), rows.dtype)
    draw_rows(dag, tables, seed, cut.start, strip, np.empty((3, strip.shape[1]), np.int64), rows)
    return None if len(target) else rows


def _draw_bits(common: tuple, cut: slice) -> ef.PackedRows:
    dag, tables, seed = common
    n, strips = len(dag.order), range(cut.start // (64 * WORDS), -(-cut.stop // (64 * WORDS)))
    bits = np.empty((len(strips), n + -n % 64, WORDS), np.uint64)
    bits[:, n:] = 0
    masks = np.empty((np.diff(tables.offsets).max() // 2, WORDS), np.uint64)
    planes = np.empty((PLANES + 1, WORDS), np.uint64)
    draw_bits(dag, tables, seed, strips.start, masks, planes, bits)
    return ef.PackedRows.from_columns(bits, cut.stop - cut.start, n)
