"""Pictures of runs and comparisons. A function draws on `ax`, or new axes, and returns them."""

from edaforge.plots.comparisons import final_values, median_convergence, overview
from edaforge.plots.effort import run_time_distribution, scaling
from edaforge.plots.fronts import front, front_pairs
from edaforge.plots.graphs import adjacency, degrees, graph
from edaforge.plots.matching import GraphMatch, match_graph
from edaforge.plots.orders import order_matrix, tour
from edaforge.plots.progress import convergence, diversity, lbp, selected_mean, variance
from edaforge.plots.ranks import critical_difference
from edaforge.plots.sensitivity.summary import Effects, effects
from edaforge.plots.structure import edge_frequencies, edges_by_generation
from edaforge.plots.timing import phase_times, worker_times
from edaforge.plots.variables import importance, interactions, value_against

__all__ = [
    "Effects",
    "GraphMatch",
    "adjacency",
    "convergence",
    "critical_difference",
    "degrees",
    "diversity",
    "edge_frequencies",
    "edges_by_generation",
    "effects",
    "final_values",
    "front",
    "front_pairs",
    "graph",
    "importance",
    "interactions",
    "lbp",
    "match_graph",
    "median_convergence",
    "order_matrix",
    "overview",
    "phase_times",
    "run_time_distribution",
    "scaling",
    "selected_mean",
    "tour",
    "value_against",
    "variance",
    "worker_times",
]
