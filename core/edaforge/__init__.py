"""Estimation of Distribution Algorithms, composed from plugins."""

from edaforge import plugin
from edaforge.support.lazy import exports

# `edaforge.plugin` is the function. Importing the package of that name later would hide it.
del plugin

__getattr__, __dir__, __all__ = exports(__name__, __file__)
