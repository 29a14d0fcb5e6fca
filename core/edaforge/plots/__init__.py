"""Pictures of runs and comparisons. A function draws on `ax`, or new axes, and returns them."""

from edaforge.plots.comparisons import final_values, median_convergence, overview
from edaforge.plots.effort import run_time_distribution, scaling
from edaforge.plots.graphs import adjacency, degrees, graph
from edaforge.plots.matching import GraphMatch, match_graph
from edaforge.plots.progress import convergence, diversity, lbp, selected_mean, variance
from edaforge.plots.ranks import critical_difference
from edaforge.plots.timing import phase_times, worker_times

__all__ = [
    "GraphMatch",
    "adjacency",
    "convergence",
    "critical_difference",
    "degrees",
    "diversity",
    "final_values",
    "graph",
    "lbp",
    "match_graph",
    "median_convergence",
    "overview",
    "phase_times",
    "run_time_distribution",
    "scaling",
    "selected_mean",
    "variance",
    "worker_times",
]
