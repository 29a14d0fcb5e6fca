"""Costs whose moves have cheap fitness differences, and search on those differences."""

from edaforge.terms.clauses import Clauses
from edaforge.terms.orders.assignment import QuadraticAssignment
from edaforge.terms.orders.base import OrderCost
from edaforge.terms.orders.fitness import OrderFitness
from edaforge.terms.orders.makespan import Makespan
from edaforge.terms.orders.tables import OrderFeatures, OrderTerms
from edaforge.terms.orders.tours import TourLength
from edaforge.terms.search import FlipSearch, Found
from edaforge.terms.sums import Terms

__all__ = [
    "Clauses",
    "FlipSearch",
    "Found",
    "Makespan",
    "OrderCost",
    "OrderFeatures",
    "OrderFitness",
    "OrderTerms",
    "QuadraticAssignment",
    "Terms",
    "TourLength",
]
