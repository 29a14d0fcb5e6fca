"""The distribution that the searches on reals sample from, and show in a result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

import edaforge as ef
from edaforge_plugins.searches.box import Box
from edaforge_plugins.searches.gaussian.choices import draw_states
from edaforge_plugins.searches.gaussian.shape import Block, Shape

#: Adaptation is noisy, and leaves partial correlations of about half of this where there are none.
WEAKEST_ARC = 0.3
#: In standard deviations. Longer steps are cut to this, so that their powers stay finite.
LONGEST_STEP = 1e50


@dataclass(eq=False)
class GroupedGaussian(ef.Model):
    """A Gaussian network whose arcs lie within groups of variables, folded into the bounds.

    A sample's numbers are `box.fold(centre + scale * shape.colour(z))` for standard normal z.
    Its choices are independent of those, and of each other.
    """

    family = "grouped-gaussian"

    box: Box
    centre: np.ndarray
    scale: np.ndarray
    shape: Shape
    #: A row for each choice, with the chance of each of its states. None without choices.
    chances: np.ndarray | None = None
    #: The pairs of variables that interact, where a model of the cost has shown them.
    interactions: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.space = self.box.space

    @property
    def likeliest_row(self) -> np.ndarray:
        """The row at the centre, with each choice's likeliest state."""
        row = self.box.fold(self.centre[None])[0].copy()
        if self.chances is not None:
            row[self.box.choices] = self.chances.argmax(axis=1)
        return row

    @property
    def mean(self) -> Any:
        """The solution at the centre, with each choice's likeliest value."""
        row = self.likeliest_row
        return self.encoding.decode(row[None])[0] if self.encoding else row

    def rows_at(self, steps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows that standard normal `steps` lead to, with choices drawn for them."""
        points = self.shape.colour(steps)
        points *= self.scale
        points += self.centre
        rows = self.box.fold(points)
        if self.chances is not None:
            rows[:, self.box.choices] = draw_states(self.chances, len(rows), rng)
        return rows

    def steps_to(self, rows: np.ndarray) -> np.ndarray:
        """Steps that lead to `rows`."""
        return self.shape.whiten((self.box.unfold(rows, self.centre) - self.centre) / self.scale)

    def log_probability(self, xs: ArrayLike) -> np.ndarray:
        """The log density before folding, which is the rows' own away from the bounds.

        A variable that does not apply counts as if it stood at the centre, with a density of 1.
        """
        rows = self.space.check(np.atleast_2d(xs))
        applies, box = self.space.active(rows), self.box
        steps = self.steps_to(np.where(applies, rows, self.likeliest_row))
        volume = applies[:, box.free] @ np.log(math.sqrt(2 * math.pi) * self.scale)
        density = -0.5 * np.square(steps).sum(axis=1) - volume - self.shape.log_determinant()
        if self.chances is not None:
            states = rows[:, box.choices].astype(np.int64)
            chances = self.chances[np.arange(len(box.choices)), states]
            density += (np.log(chances) * applies[:, box.choices]).sum(axis=1)
        return density[0] if np.ndim(xs) == 1 else density

    def edges(self) -> np.ndarray:
        """An arc, from the lower number, between variables that depend on each other directly."""
        if self.interactions is not None:
            return self.box.free[self.interactions]
        strong = np.abs(self.shape.partial_correlations()) >= WEAKEST_ARC
        return self.box.free[self.shape.pairs[strong]]

    def groups(self) -> list[list[Any]]:
        """The sets of two or more variables whose correlations are learned together."""
        blocks, names = self.shape.blocks, self.names or range(self.space.n)
        groups = sorted(
            group for block in blocks for group in self.box.free[block.members].tolist()
        )
        return [[names[column] for column in group] for group in groups]

    def get_state(self) -> dict[str, Any]:
        """Plain arrays, so that a stored model outlasts the classes behind it."""
        blocks = [[block.members, block.root, block.inverse] for block in self.shape.blocks]
        shape = {"labels": self.shape.labels, "blocks": blocks, "spread": self.shape.spread}
        names = ("centre", "scale", "chances", "interactions")
        return {name: getattr(self, name) for name in names} | {"shape": shape}

    @classmethod
    def from_state(cls, space: Any, state: Mapping[str, Any]) -> Self:
        stored = state["shape"]
        blocks = [Block(*block) for block in stored["blocks"]]
        shape = Shape(stored["labels"], blocks, stored["spread"])
        optional = state.get("chances"), state["interactions"]
        return cls(Box(space), state["centre"], state["scale"], shape, *optional)

    def __repr__(self) -> str:
        return f"GroupedGaussian({self.space.n} variables, {len(self.edges())} arcs)"
