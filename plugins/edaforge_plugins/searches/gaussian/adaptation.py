"""A Gaussian, and the memory by which the ranks of its samples move and shape it."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.gaussian import linkage as linking
from edaforge_plugins.searches.gaussian.rates import Ranks, ranks, rate
from edaforge_plugins.searches.gaussian.shape import Shape, cells

MOST_SHRINKAGE = 0.75  # of any variance in one update, which keeps the covariance positive
CHANGE_BETWEEN_UPDATES = 0.05  # correlations are updated once they are due to change this much
#: Late samples ask again for a move that has partly been made. This share of it is taken off.
LAG_DAMPING = 0.22


@ef.storable
@dataclass
class Gaussian:
    """Weighted recombination, cumulative step-size control and active covariance updates.

    Each variable's scale learns quickly, and each group's correlations as fast as its size allows.
    The updates are those of Hansen, "The CMA Evolution Strategy: A Tutorial", in whitened steps.
    """

    centre: np.ndarray
    scale: np.ndarray
    shape: Shape
    #: Three evolution paths: of whitened moves for the step size, then of moves in units of
    #: `scale` for the variances and for the correlations.
    paths: np.ndarray
    #: The step-size path's variance under random selection. It rises from 0 to 1.
    path_variance: float = 0.0
    #: What the correlations have yet to learn from, by generation.
    waiting_steps: list[np.ndarray] = field(default_factory=list)
    waiting_weights: list[np.ndarray] = field(default_factory=list)
    waiting_paths: list[np.ndarray] = field(default_factory=list)
    waiting_total: float = 0.0
    linkage: linking.Linkage = field(default_factory=linking.Linkage)
    jumps: int = 0

    @classmethod
    def start(cls, centre: np.ndarray, scale: np.ndarray, shape: Shape) -> Self:
        return cls(centre, scale, shape, np.zeros((3, len(centre))))

    def update(
        self, steps: np.ndarray, foreign: np.ndarray | None = None, origin: np.ndarray | None = None
    ) -> None:
        """Learn from whitened steps, best first. `foreign` marks those that were not sampled.

        `origin` is the centre that they were drawn round, if it has moved since.
        """
        count, n = steps.shape
        weights = ranks(n, count)
        move = weights.mean_weights @ steps
        if origin is not None:
            way_back = self.shape.whiten(((origin - self.centre) / self.scale)[None])[0]
            move += LAG_DAMPING * way_back / max(1, np.linalg.norm(way_back) / (3 * math.sqrt(n)))
        shift = self.shape.colour(move[None])[0]
        self.centre = self.centre + self.scale * shift
        growth = self._follow_paths(move, shift, weights)

        squares = steps * steps
        lengths = squares.sum(axis=1)
        growth += (
            weights.length_rate * float(weights.mean_weights @ lengths - lengths.sum() / count) / n
        )
        spread = weights.spread_weights
        if foreign is not None:
            spread = np.where(foreign, weights.mean_weights, spread)
        total = float(spread.sum())
        # Steps count by direction alone, so that no long, bad one wipes a variance out.
        spread = spread * (n / (lengths + 1e-300)) if n > 1 else spread
        paths = self.shape.whiten(self.paths[1:])
        own = rate(n, count, 1)
        change = own.from_samples * (spread @ squares - total) + own.from_path * (paths[0] ** 2 - 1)
        # Where correlations are strong, a small change of one scale is a large change of shape.
        change /= 2 * np.maximum(self.shape.spread - 1, 1)
        self.scale = self.scale * np.exp(np.minimum(np.maximum(change, -1), 1) + growth)
        if self.shape.blocks:
            self.waiting_steps.append(steps)
            self.waiting_weights.append(spread)
            self.waiting_paths.append(paths[1])
            self.waiting_total += total
            fastest = rate(n, count, self.shape.blocks[0].members.shape[1]).from_samples
            affordable = n * max(n, 15) / 150  # generations, since an update takes n³ operations
            if len(self.waiting_steps) + 1 > min(affordable, CHANGE_BETWEEN_UPDATES / fastest):
                self._update_correlations()

    def update_where(
        self,
        applies: np.ndarray,
        steps: np.ndarray,
        foreign: np.ndarray | None,
        origin: np.ndarray | None,
    ) -> None:
        """As `update`, but a variable moves and shrinks only by the rows to which it applies."""
        centre, scale, shifts = self.centre, self.scale, self.shape.colour(steps)
        weights = ranks(self.shape.n, len(steps)).mean_weights
        self.update(steps, foreign, origin)
        shares = weights @ applies
        moved = self.centre - scale * (weights @ (shifts * ~applies))
        self.centre = np.where(shares > 0, moved, centre)
        self.scale = scale * (self.scale / scale) ** shares

    def link(self, steps: np.ndarray, sums: np.ndarray) -> None:
        """Learn the groups from mirrored pairs: one step of each, and its two costs added."""
        n = self.shape.n
        if self.shape.largest < n <= linking.MAX_VARIABLES and len(sums) > 1:
            self.linkage.add(steps, sums)
            if self.linkage.is_due(n):
                self.shape = self.linkage.regroup(self.shape)

    def jump(self, centre: np.ndarray) -> None:
        """Go on from a better point that something else has found."""
        self.centre = centre
        self.paths = np.zeros_like(self.paths)
        self.path_variance = 0.0
        self.jumps += 1

    def stretch(self, factors: list[np.ndarray]) -> None:
        """Multiply each block's whitened covariance by its factor."""
        self.shape, deviations = self.shape.stretched(factors)
        self.scale = self.scale * deviations
        self.paths[1:] /= deviations
        self.waiting_steps, self.waiting_weights, self.waiting_paths = [], [], []
        self.waiting_total = 0.0

    def follow_curvature(self, hessian: np.ndarray, share: float, limit: float) -> None:
        """Multiply the whitened covariance by H^−share, keeping its volume.

        Curvatures count by their size, and as no less than the largest over `limit`.
        """
        blocks = self.shape.blocks
        spectra = [np.linalg.eigh(hessian[cells(block.members)]) for block in blocks]
        curvatures = np.abs(hessian.diagonal())
        for block, (values, _) in zip(blocks, spectra, strict=True):
            curvatures[block.members] = np.abs(values)
        logs = np.log(np.maximum(curvatures, curvatures.max() / limit + 1e-300))
        variances = np.exp(share * (logs.mean() - logs))
        factors = []
        for block, (_, axes) in zip(blocks, spectra, strict=True):
            factors.append(axes * variances[block.members][:, None] @ axes.transpose(0, 2, 1))
            variances[block.members] = 1
        self.stretch(factors)
        self.scale = self.scale * np.sqrt(variances)

    def _follow_paths(self, move: np.ndarray, shift: np.ndarray, weights: Ranks) -> float:
        """Extend the paths. Returns the log of the factor by which the step size changes."""
        n, count = len(move), len(weights.mean_weights)
        selected = weights.selected_mirrored
        decay = weights.step_decay
        self.paths[0] = (1 - decay) * self.paths[0] + math.sqrt(
            decay * (2 - decay) * selected
        ) * move
        self.path_variance = (1 - decay) ** 2 * self.path_variance + decay * (2 - decay)
        squared = float(self.paths[0] @ self.paths[0])
        # While the step size is far too small, long paths say nothing about the shape.
        steady = squared < (2 + 4 / (n + 1)) * n * self.path_variance
        for path, group in ((1, 1), (2, self.shape.largest)):
            fade = rate(n, count, group).path_decay
            gain = steady * math.sqrt(fade * (2 - fade) * selected)
            self.paths[path] = (1 - fade) * self.paths[path] + gain * shift
        expected = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
        excess = math.sqrt(squared) / expected - math.sqrt(self.path_variance)
        return min(decay / weights.step_damping * excess, 1.0)

    def _update_correlations(self) -> None:
        steps, weights = np.concatenate(self.waiting_steps), np.concatenate(self.waiting_weights)
        rows = np.concatenate((steps, self.waiting_paths))
        generations, count = len(self.waiting_paths), len(self.waiting_steps[-1])
        factors = []
        for block in self.shape.blocks:
            size = block.members.shape[1]
            from_path, from_samples, _ = rate(self.shape.n, count, size)
            rates = np.concatenate((from_samples * weights, np.full(generations, from_path)))
            columns, identity = block.split(rows), np.eye(size)
            change = (columns.transpose(0, 2, 1) * rates) @ columns
            change -= (from_samples * self.waiting_total + from_path * generations) * identity
            if np.square(change).sum(axis=(1, 2)).max() > MOST_SHRINKAGE**2:
                shrinkage = -np.linalg.eigvalsh(change)[:, :1, None]
                change *= MOST_SHRINKAGE / np.maximum(shrinkage, MOST_SHRINKAGE)
            factors.append(identity + change)
        self.stretch(factors)
