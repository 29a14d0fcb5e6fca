"""Algorithms × problems × seeds, run in parallel and tabulated."""

from edaforge.comparison.folder import load_comparison
from edaforge.comparison.growth import Growth
from edaforge.comparison.results import Comparison, Summary
from edaforge.comparison.runner import compare
from edaforge.comparison.significance import Pair, Ranking
from edaforge.comparison.trial import Trial

__all__ = [
    "Comparison",
    "Growth",
    "Pair",
    "Ranking",
    "Summary",
    "Trial",
    "compare",
    "load_comparison",
]
