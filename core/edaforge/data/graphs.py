"""The graphs of a run's models, by generation."""

import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

MOST_GRAPHS, MOST_EDGES = 1000, 1_000_000


@dataclass(frozen=True, eq=False)
class Graphs:
    """`graphs[g]` is the edges of generation g's model, as `Model.edges` gives them.

    A graph that only repeats the one before, as in a converged run, is kept and counted once. Past
    1,000 graphs or a million edges, every other graph is dropped, and from then on half as many are
    added. A generation whose graph was dropped gives the last kept one before it.
    """

    #: The number of variables.
    n: int
    #: The generations in which the kept graphs appeared. The first generation has no model.
    generations: tuple[int, ...] = ()
    #: The edges of each of them, in an array of shape (edges, 2).
    edges: tuple[np.ndarray, ...] = ()
    #: The least distance between two kept generations.
    stride: int = 1

    def __len__(self) -> int:
        return len(self.generations)

    def __iter__(self) -> Iterator[int]:
        return iter(self.generations)

    def __getitem__(self, generation: int) -> np.ndarray:
        if not (count := bisect.bisect_right(self.generations, generation)):
            raise KeyError(f"No graph is kept for generation {generation}. See `generations`.")
        return self.edges[count - 1]

    def frequencies(self, start: int = 0, stop: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The pairs i < j that any graph joins, the commonest first, and the share that join each.

        Only the graphs that appeared from generation `start` to just before `stop` count.
        """
        chosen = [
            edges
            for generation, edges in zip(self.generations, self.edges, strict=True)
            if start <= generation and (stop is None or generation < stop)
        ]
        codes = [np.unique(np.sort(edges, axis=1) @ np.array([self.n, 1])) for edges in chosen]
        pairs, counts = np.unique(np.concatenate([np.empty(0, int), *codes]), return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return np.column_stack(np.divmod(pairs[order], self.n)), counts[order] / max(len(chosen), 1)

    def is_due(self, generation: int) -> bool:
        """Whether this generation's graph should be added."""
        return not self.generations or generation >= self.generations[-1] + self.stride

    def with_graph(self, generation: int, edges: np.ndarray) -> Self:
        """These graphs and one more, within the limits. One graph is kept whatever its size."""
        edges = np.array(edges, np.int32).reshape(-1, 2)
        if self.edges and np.array_equal(edges, self.edges[-1]):
            return self
        generations, stride = (*self.generations, generation), self.stride
        kept = (*self.edges, edges)
        while len(kept) > MOST_GRAPHS or (len(kept) > 1 and sum(map(len, kept)) > MOST_EDGES):
            generations, kept, stride = generations[::2], kept[::2], 2 * stride
        return replace(self, generations=generations, edges=kept, stride=stride)

    def stored(self) -> dict[str, Any]:
        """As three arrays and two numbers."""
        return {
            "n": self.n,
            "stride": self.stride,
            "generations": np.array(self.generations, np.int64),
            "sizes": np.array([len(edges) for edges in self.edges], np.int64),
            "edges": np.concatenate([np.empty((0, 2), np.int32), *self.edges]),
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """The graphs whose `stored` gave this."""
        edges = np.split(stored["edges"], stored["sizes"].cumsum())[:-1]
        generations = tuple(stored["generations"].tolist())
        return cls(stored["n"], generations, tuple(edges), stored["stride"])

    def __repr__(self) -> str:
        return f"<{len(self):,} graphs on {self.n:,} variables>"
