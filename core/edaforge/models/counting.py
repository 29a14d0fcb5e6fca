"""Contingency tables of discrete data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edaforge.data.packed_rows import PackedRows, Rows
from edaforge.models.arrays import offsets_of
from edaforge.models.counting_kernels import StateBits, count_families, pack_rows
from edaforge.parallel.backend import Backend, even_slices
from edaforge.spaces.base import Categorical
from edaforge.support.options import option

#: Beyond this mean number of states, a bit for each state costs more than counting row by row.
MAX_PACKED_STATES = 32


@dataclass(frozen=True)
class SmoothingOptions:
    """A base for the `Options` of a learner that turns counts into probabilities."""

    smoothing: float = option(
        0.1,
        "Added to each count; at 0, a state that is lost never returns.",
        minimum=0,
        maximum=1e9,
    )


def pack_states(
    data: Rows, space: Categorical, backend: Backend, most: int = MAX_PACKED_STATES
) -> StateBits | None:
    """A bit string over the rows for each state of each variable, if the states are few."""
    if space.is_binary:
        return binary_states(PackedRows.of(data).columns(), len(data))
    first = offsets_of(space.states)
    if first[-1] > most * space.n:
        return None
    data = np.asarray(data)
    seconds = data.size * 4e-10
    cuts = even_slices(-(-len(data) // 64), backend.parts_for_data(seconds, data.nbytes))
    blocks = [data[64 * cut.start : 64 * cut.stop] for cut in cuts]
    parts = backend.map(_pack, first, blocks, seconds=seconds)
    return StateBits(joined(parts, axis=1), first)


def binary_states(ones: np.ndarray, rows: int) -> StateBits:
    """As `pack_states`, from each variable's string for the state 1."""
    bits = ones.repeat(2, axis=0)
    np.invert(ones, out=bits[::2])
    if rows % 64:
        bits[::2, -1] &= np.uint64((1 << rows % 64) - 1)
    return StateBits(bits, np.arange(0, len(bits) + 1, 2))


def _pack(first: np.ndarray, rows: np.ndarray) -> np.ndarray:
    bits = np.empty((first[-1], -(-len(rows) // 64)), np.uint64)
    pack_rows(rows, first, np.empty(len(bits), np.uint64), bits)
    return bits


def by_column(data: np.ndarray) -> np.ndarray:
    """One variable a row, for tables so large that counting row by row is faster than on bits."""
    return np.ascontiguousarray(data.T, np.uint16)


def x_log_x(values: np.ndarray) -> np.ndarray:
    """x log x, which is 0 at 0."""
    return values * np.log(np.where(values > 0, values, 1))


def joined(parts: Sequence[np.ndarray], axis: int = 0) -> np.ndarray:
    """The blocks' results end to end, with no copy of a single one."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def contingency_table(data: np.ndarray, states: np.ndarray, family: Sequence[int]) -> np.ndarray:
    """How many rows have each joint state of `family`, with an axis for each of its variables."""
    cells = np.zeros(len(data), np.int64)
    shape = states[list(family)]
    for variable, size in zip(family, shape, strict=True):
        cells *= size
        cells += data[:, variable]
    return np.bincount(cells, minlength=shape.prod()).reshape(shape)


def family_counts(
    data: Rows,
    space: Categorical,
    layout: tuple[np.ndarray, np.ndarray, np.ndarray],
    backend: Backend,
    columns: StateBits | None = None,
) -> np.ndarray:
    """The flat tables of many families, given (family offsets, families, table offsets)."""
    columns = columns or pack_states(data, space, backend)
    seconds = len(data) * len(layout[1]) * 3e-9
    if columns is not None:
        on_bits = float(layout[2][-1]) * (columns.bits.shape[1] * 5e-10 + 3e-8)
        # Bits skip the empty cells, so they are given up only where they are clearly slower.
        columns, seconds = (columns, on_bits) if on_bits < 2 * seconds + 0.01 else (None, seconds)
    common: tuple
    if columns is None:
        rows = np.asarray(data)
        task, common, size = _count_rows, (rows, space.states, layout), rows.nbytes
    else:
        task, common, size = _count_bits, (columns, layout), columns.bits.nbytes
    cuts = even_slices(len(layout[0]) - 1, backend.parts_for_data(seconds, size))
    return joined(backend.map(task, common, cuts, seconds=seconds))


def _count_rows(common: tuple, cut: slice) -> np.ndarray:
    data, states, (offsets, families, _) = common
    members = (families[offsets[i] : offsets[i + 1]] for i in range(cut.start, cut.stop))
    return np.concatenate([contingency_table(data, states, own) for own in members], axis=None)


def _count_bits(common: tuple, cut: slice) -> np.ndarray:
    columns, (offsets, families, table_offsets) = common
    ends = slice(cut.start, cut.stop + 1)
    largest = np.diff(offsets[ends]).max()
    masks = np.full((largest + 1, columns.bits.shape[1]), ~np.uint64(0))
    counts = np.zeros(table_offsets[cut.stop] - table_offsets[cut.start], np.int64)
    states = np.empty(largest, np.int64)
    count_families(columns, offsets[ends], families, table_offsets[ends], states, masks, counts)
    return counts
