"""Makes new rows from a parent and its region: the members nearest to it on the front."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.linkage_mixing.search import mixed

#: From parents, and the member whose region each belongs to, to children.
Move = Callable[[np.ndarray, np.ndarray], np.ndarray]

_REGION = 8
_COARSE, _FINE = (0.02, 0.6), (1e-4, 0.02)


def breeder_for(members: np.ndarray, places: np.ndarray, context: ef.Context) -> "Breeder":
    """The one that suits the space. `places` are the members' costs, in like units."""
    kinds = {"discrete": CategoryBreeder, "real": NumberBreeder, "mixed": NumberBreeder}
    return kinds.get(context.space.domain, Breeder)(members, places, context)


class Breeder:
    """On any space: steps to random neighbours and, in a product of spaces, a part from a mate."""

    def __init__(self, members: np.ndarray, places: np.ndarray, context: ef.Context) -> None:
        self.members, self._context = members, context
        self._space, self._rng = context.space, context.rng
        squares = np.square(places).sum(axis=1)
        distances = squares[:, None] + squares - 2 * places @ places.T
        np.fill_diagonal(distances, np.inf)
        size = max(min(_REGION, len(members) - 1), 1)
        #: For each member, the nearest others, nearest first.
        self._regions = distances.argsort(axis=1, kind="stable")[:, :size]

    @property
    def moves(self) -> Sequence[Move]:
        """The ways in which it makes a child."""
        has_parts = isinstance(self._space, ef.Product)
        return [self._step, self._steps, *([self._take_part] if has_parts else [])]

    def children(self, parents: np.ndarray, homes: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """A child of each parent, by the move of that number."""
        rows = np.empty_like(parents)
        for number, move in enumerate(self.moves):
            if len(own := np.flatnonzero(moves == number)):
                rows[own] = move(parents[own], homes[own])
        return rows

    def region_of(self, member: int) -> np.ndarray:
        """The member, and then the others of its region."""
        return np.append(member, self._regions[member])

    def _mates(self, homes: np.ndarray, nearest: int = _REGION) -> np.ndarray:
        """A random member of each region."""
        size = min(self._regions.shape[1], nearest)
        return self._regions[homes, self._rng.integers(size, size=len(homes))]

    def _step(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        return self._space.random_neighbours(parents, self._rng)

    def _steps(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        rows = self._step(self._step(parents, homes), homes)
        further = self._rng.random(len(rows)) < 0.3
        if further.any():
            rows[further] = self._step(rows[further], homes)
        return rows

    def _take_part(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        assert isinstance(self._space, ef.Product)
        widths = [part.n for part in self._space.parts]
        chosen = self._rng.integers(len(widths), size=(len(parents), 1))
        is_taken = np.repeat(np.arange(len(widths)), widths) == chosen
        return np.where(is_taken, self.members[self._mates(homes)], parents)

    def _copy_some(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        """From a few to half of the variables, from a near member or from any."""
        rng, (count, n) = self._rng, parents.shape
        anyone = rng.integers(len(self.members), size=count)
        donors = np.where(rng.random(count) < 0.5, self._mates(homes), anyone)
        rates = 0.5 * min(3 / n, 1) ** rng.random((count, 1))
        return np.where(rng.random((count, n), np.float32) < rates, self.members[donors], parents)


class CategoryBreeder(Breeder):
    """On bits and categories: also single variables, and linked groups, from other members."""

    #: True where two variables share a term of a fitted model, if there is one.
    links: np.ndarray | None = None

    @property
    def moves(self) -> Sequence[Move]:
        return [self._step, self._steps, self._copy_some, self._copy_linked]

    def _copy_linked(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        assert isinstance(self._space, ef.Categorical)
        if self.links is None:
            without_best = dataclasses.replace(self._context, best=None)
            return mixed(parents, self.members, self._space, without_best)
        donors = self.members[self._rng.integers(len(self.members), size=len(parents))]
        seeds = (self._rng.random(parents.shape, np.float32) * (donors != parents)).argmax(axis=1)
        return np.where(self.links[seeds], donors, parents)


class NumberBreeder(Breeder):
    """On reals and mixed spaces: also draws from Gaussians that are fitted to the region."""

    def __init__(self, members: np.ndarray, places: np.ndarray, context: ef.Context) -> None:
        super().__init__(members, places, context)
        self._mixed = ef.Mixed.of(context.space)
        self._widths = self._mixed.high - self._mixed.low

    @property
    def moves(self) -> Sequence[Move]:
        return [
            self._coarse_step,
            self._fine_step,
            self._copy_some,
            self._along_line,
            self._correlated,
            self._independent,
            self._jitter,
        ]

    def _log_uniform(self, ends: tuple[float, float], count: int) -> np.ndarray:
        return ends[0] * (ends[1] / ends[0]) ** self._rng.random((count, 1))

    def _settled(self, numbers: np.ndarray, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        """Rows of the space. A category is the parent's, and now and then a mate's."""
        space = self._mixed
        if len(columns := space.categorical):
            is_kept = self._rng.random((len(parents), len(columns))) < 0.8
            mates = self.members[self._mates(homes)]
            numbers[:, columns] = np.where(is_kept, parents[:, columns], mates[:, columns])
        return numbers.clip(space.low, space.high)

    def _coarse_step(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        return self._move_one(parents, _COARSE)

    def _fine_step(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        return self._move_one(parents, _FINE)

    def _move_one(self, parents: np.ndarray, sizes: tuple[float, float]) -> np.ndarray:
        """A rounded number moves by at least one, and a category takes any other state."""
        space, rng, count = self._mixed, self._rng, len(parents)
        keys = rng.random(parents.shape, np.float32) * (space.active(parents) & (self._widths > 0))
        at = np.arange(count), (columns := keys.argmax(axis=1))
        steps = self._log_uniform(sizes, count)[:, 0] * self._widths[columns]
        if space.rounded.any():
            steps = np.maximum(steps, space.cell_widths(parents)[at])
        moved = parents[at] + steps * rng.choice((-1, 1), count)
        states = np.maximum(space.states[columns], 2)
        other = (parents[at] + rng.integers(1, states)) % states
        rows = parents.copy()
        rows[at] = np.where(space.states[columns] > 0, other, moved)
        return rows.clip(space.low, space.high)

    def _along_line(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        """Towards a mate, which fills a gap, or away from it, which extends an end."""
        shares = self._rng.uniform(-0.6, 1, (len(parents), 1))
        mates = self.members[self._mates(homes, 4)]
        return self._settled(parents + shares * (mates - parents), parents, homes)

    def _correlated(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        """A step with the region's covariance, as a random sum of its members' offsets."""
        region = self.members[self._regions[homes]]
        weights = self._rng.standard_normal(region.shape[:2])
        weights -= weights.mean(axis=1, keepdims=True)
        weights *= self._log_uniform((0.2, 1.5), len(parents)) / np.sqrt(region.shape[1])
        return self._settled(parents + np.einsum("ij,ijk->ik", weights, region), parents, homes)

    def _independent(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        """From somewhere between the parent and the region's mean, with each variable's spread."""
        rng, region = self._rng, self.members[self._regions[homes]]
        means = region.mean(axis=1)
        spreads = np.abs(region - means[:, None]).mean(axis=1)
        steps = spreads * self._log_uniform((0.1, 1.2), len(parents))
        centres = parents + rng.random((len(parents), 1)) * (means - parents)
        return self._settled(centres + steps * rng.standard_normal(parents.shape), parents, homes)

    def _jitter(self, parents: np.ndarray, homes: np.ndarray) -> np.ndarray:
        """A step in any direction, so that a region which has gone flat can still leave."""
        sizes = self._log_uniform((1e-3, 0.3), len(parents)) / np.sqrt(parents.shape[1])
        steps = sizes * self._widths * self._rng.standard_normal(parents.shape)
        return self._settled(parents + steps, parents, homes)
