"""The model building of the hierarchical BOA."""

import math
from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.models.counting import SmoothingOptions, pack_states
from edaforge.models.dag import Dag, check_pairs_fit
from edaforge.models.decision_trees import LEAF, Trees
from edaforge.models.known_arcs import ArcOptions, KnownArcs
from edaforge_plugins.learners.decision_trees import kernels
from edaforge_plugins.learners.decision_trees.kernels import Graph, Nodes, Scoring

#: A leaf's splits take a time that grows as the square of this.
MAX_STATES = 256


class DecisionTrees(ef.Learner):
    """From single leaves, make the split that gains most and leaves the network acyclic.

    A split asks whether another variable is in one state. For a variable of r states, a leaf with
    N_k rows in state k scores log((r - 1)! prod_k N_k! / (sum_k N_k + r - 1)!), its marginal
    likelihood, less (r - 1) log(N) / 2 for N rows in all. From Pelikan, "Hierarchical Bayesian
    Optimization Algorithm: Toward a New Generation of Evolutionary Algorithms".
    """

    domains = ("discrete",)

    @dataclass(frozen=True)
    class Options(SmoothingOptions, ArcOptions):
        pass

    options: Options

    def model_family(self, space: ef.Space) -> str:
        return ef.DecisionTreeNetwork.family

    def check_space(self, space: ef.Categorical) -> None:
        check_pairs_fit(space.n)
        self.options.known_arcs(space)
        if space.states.max() > MAX_STATES:
            raise ef.InputError(
                f"Decision trees take at most {MAX_STATES} states of a variable, but variable "
                f"{space.states.argmax()} has {space.states.max():,}."
            )

    def fit(
        self, data: np.ndarray, space: ef.Categorical, context: ef.Context
    ) -> ef.DecisionTreeNetwork:
        graph = _first_graph(space.n, self.options.known_arcs(space))
        trees, counts = _grown(graph, _scoring(data, space, context.backend), context)
        exists = np.arange(counts.shape[1]) < space.states[trees.owner, None]
        # A required split can leave a leaf with no rows, which is uniform even with no smoothing.
        smoothing = np.where(counts.any(axis=1, keepdims=True), self.options.smoothing, 1)
        weights = (counts + smoothing) * exists
        return ef.DecisionTreeNetwork(space, trees, weights / weights.sum(axis=1, keepdims=True))


def _first_graph(n: int, known: KnownArcs | None) -> Graph:
    reaches, rules = np.eye(n, dtype=np.bool_), np.full((n, n), kernels.FREE, np.int8)
    if known is not None:
        required = known.required_matrix()
        rules[known.forbidden.T], rules[required.T] = kernels.FORBIDDEN, kernels.REQUIRED
        for parent in Dag.from_edges(n, known.required).order[::-1]:
            reaches[parent] |= reaches[required[parent]].any(axis=0)
    return Graph(reaches, rules)


def _scoring(data: np.ndarray, space: ef.Categorical, backend: ef.Backend) -> Scoring:
    columns, most = pack_states(data, space, backend, MAX_STATES), int(space.states.max())
    assert columns is not None
    log_factorials = np.log(np.arange(len(data) + most).clip(1)).cumsum()
    masks = np.empty((most + 1, columns.bits.shape[1]), np.uint64)
    return Scoring(columns, log_factorials, math.log(len(data)) / 2, masks)


def _grown(graph: Graph, scoring: Scoring, context: ef.Context) -> tuple[Trees, np.ndarray]:
    """The trees, and the counts at their nodes."""
    size = n = len(graph.reaches)
    trees = Trees(np.arange(n), np.zeros(n, np.int64), np.zeros(n, np.int64), np.full(n, LEAF))
    counts = np.zeros((n, len(scoring.masks) - 1), np.int64)
    nodes = Nodes(np.arange(n), np.full(n, kernels.UNSCORED), counts)
    while nodes.gains[:size].max() > kernels.MIN_GAIN:
        room = size + 8 * n
        trees = Trees(*(_extended(array, room) for array in trees))
        nodes = Nodes(*(_extended(array, room) for array in nodes))
        size = kernels.grow(trees, nodes, graph, scoring, size)
        if context.out_of_time():
            break
    return Trees(*(array[:size] for array in trees)), nodes.counts[:size]


def _extended(array: np.ndarray, room: int) -> np.ndarray:
    return np.concatenate((array, np.zeros((room, *array.shape[1:]), array.dtype)))
