"""Evaluations as named columns of one length: how the journal and its files pass them round."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from edaforge.data.columns import Column
from edaforge.data.measurements import BLANKS, Measurements
from edaforge.data.population import Population

#: The rows `x`, if they are known, and any of the columns of `BLOCK_BLANKS`.
Block = dict[str, np.ndarray]
#: `violation` is the whole sum here. That of `Measurements` is `given_violation`.
BLOCK_BLANKS = BLANKS | {"cost": np.inf, "given_violation": 0.0, "id": -1, "source": 0}


def block_of(evaluated: Population, measured: Measurements) -> Block:
    """The rows with all that is known of them."""
    return columns_of(evaluated, measured) | {"x": evaluated.x}


def columns_of(evaluated: Population, measured: Measurements) -> Block:
    """As `block_of`, without the rows."""
    block = measured.columns()
    if "violation" in block:
        block["given_violation"] = block["violation"]
    block.update(cost=evaluated.cost, violation=evaluated.violation)
    return block


def population_in(block: Block) -> Population:
    """The rows with their costs."""
    return Population(block["x"], block["cost"], block["violation"])


def measurements_in(block: Block) -> Measurements:
    """What the calls gave."""
    columns = {field.name: block.get(field.name) for field in dataclasses.fields(Measurements)}
    return Measurements(**columns | {"violation": block.get("given_violation")})  # type: ignore[arg-type]


def size_of(block: Block) -> int:
    """The number of evaluations. A block without columns has none."""
    return len(block.get("cost", ()))


def taken(block: Block, where: np.ndarray | slice) -> Block:
    """Some of the evaluations: by their positions, a mask or a slice."""
    return {name: column[where] for name, column in block.items()}


def joined(blocks: Sequence[Block]) -> Block:
    """One after another. A block that lacks a column, or some of its width, gets blanks."""
    total, start = sum(map(size_of, blocks)), 0
    columns: dict[str, Column] = {}
    for block in blocks:
        for name, entries in block.items():
            if name not in columns:
                columns[name] = Column(entries[:0], BLOCK_BLANKS.get(name, 0), total)
            columns[name].write(start, entries)
        start += size_of(block)
    return {name: column.array(total) for name, column in columns.items()}
