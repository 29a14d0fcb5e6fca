"""Quadratic unconstrained binary optimisation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.qubo_files import read_qubo
from edaforge_plugins.problems.summed import SummedProblem


class Qubo(SummedProblem):
    """A quadratic function of bits, with the value and direction that its file's layout defines."""

    @dataclass(frozen=True)
    class Options:
        file: Path = ef.option(
            help="An edge list of one triangle, or a file of OR-Library, qbsolv or dimod (COO)."
        )
        direction: Literal["minimize", "maximize"] | None = ef.option(
            None, "By default, OR-Library's layout is maximised and the others are minimised."
        )
        instance: int | None = ef.option(
            None, "Which of the problems in an OR-Library file, counted from 1.", minimum=1
        )

    def build(self) -> ef.Terms:
        quadratic = read_qubo(self.options.file, self.options.instance)
        self.direction = self.options.direction or quadratic.direction
        sign = -1 if self.direction == "maximize" else 1
        levels = np.array([-1 if quadratic.on_spins else 0, 1])
        products = quadratic.multiple * np.outer(levels, levels)
        entries = quadratic.entries
        return entries.terms(sign * products, entries.diagonal(), sign * levels)
