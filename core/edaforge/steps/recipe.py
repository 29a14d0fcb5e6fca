"""An algorithm is a recipe: a named set of plugins and settings."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from edaforge.plugin.base import Plugin
from edaforge.spaces.base import Space

if TYPE_CHECKING:
    from edaforge.data.linear import LinearConstraints
    from edaforge.terms import Terms


@dataclass(frozen=True)
class Setting:
    """What an algorithm may know when it chooses its parts, and a search when it prepares."""

    space: Space
    terms: Terms | None = None
    noisy: bool = False
    constrained: bool = False
    max_evaluations: int | None = None
    #: The population size that the user asked for, if any.
    population: int | None = None
    #: How many evaluations the run keeps going at once.
    in_flight: int = 1
    #: How many times the search that is being prepared has been started before.
    restarts: int = 0
    #: How many constraints were given. An objective's `Outcome` may bring more.
    given_constraints: int = 0
    #: Those that are linear, and whether nothing else, not even a repair, was given.
    linear: LinearConstraints | None = None
    all_linear: bool = False
    #: How far an equality may be missed, if the user has said.
    equality_tolerance: float | None = None
    #: The user's limit on seconds, if any.
    max_time: float | None = None
    objectives: int = 1


@dataclass(frozen=True)
class Recipe:
    """An algorithm's plugins and settings.

    The plugins are a search, or the steps of an EDA loop, where the kinds that it leaves out get
    the plain loop's. The three limits apply only if the user sets none on generations, evaluations
    or time.
    """

    plugins: Sequence[str | Plugin] = ()
    population: int = 2000
    #: Look a solution up instead of evaluating it again, unless the objective is noisy.
    unique: bool = False
    generations: int | None = 250
    max_evaluations: int | None = None
    #: With no target, stop once this many evaluations, and the run's last half, gain nothing.
    patience: int | None = None
    #: Move proposed rows onto the linear constraints, for searches that make no use of them.
    onto_linear: bool = False


class Algorithm(Plugin):
    """A named set of plugins and settings."""

    kind = "algorithm"
    several_objectives = True  # its parts are checked

    @abstractmethod
    def recipe(self, setting: Setting) -> Recipe:
        """The parts for this space and budget."""
