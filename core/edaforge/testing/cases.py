"""The small spaces and problems that the checks run on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import edaforge as ef


def require(condition: Any, plugin: ef.Plugin, fault: str) -> None:
    """Unlike `assert`, this survives `python -O`."""
    if not condition:
        raise AssertionError(f"{plugin.kind.capitalize()} '{plugin.name}' {fault}.")


def spaces_for(plugin: ef.Plugin) -> Iterator[Any]:
    """Bits, unequal categories and unequal bounds, as far as the plugin accepts them."""
    if plugin.works_on("discrete"):
        yield ef.Binary(12)
        yield ef.Categorical([3, 2, 1, 4, 5, 3, 4, 4])
    if plugin.works_on("real"):
        yield ef.Real([-5, 0, 100, -1e-3], [5, 1, 300, 1e-3])


class Chain(ef.Problem):
    """Neighbouring variables interact. It counts its calls, and refuses rows outside its space."""

    def __init__(self, space: Any, flaw: str = "") -> None:
        self.space = space
        self.flaw = flaw
        self.calls = 0

    def evaluate(self, xs: np.ndarray) -> np.ndarray:
        self.calls += len(self.space.check(xs, "the rows to evaluate"))
        real = self.space.domain == "real"
        unit = (xs - self.space.low) / (self.space.high - self.space.low) if real else xs
        values = np.zeros(len(xs))
        for left, right in zip(unit.T[:-1], unit.T[1:], strict=True):
            values += np.abs(left + right - 0.9) + 0.25 * left * right
        if self.flaw == "constant":
            return np.ones(len(xs))
        if self.flaw == "NaN and infinite":
            return np.where(unit[:, 0] > 0.7, np.nan, np.where(unit[:, 1] > 0.8, np.inf, values))
        return values


def problems_for(plugin: ef.Plugin, flaw: str = "") -> Iterator[Any]:
    """One problem for each space that the plugin accepts."""
    if plugin.needs_terms:
        yield ef.plugin("ising", n=36, seed=1)
    else:
        yield from (Chain(space, flaw) for space in spaces_for(plugin))


def with_partners(plugin: ef.Plugin) -> list[Any]:
    """The plugin, in the plain loop unless it brings its own."""
    kinds = {plugin.kind, *(ef.plugin(name).kind for name in plugin.companions)}
    has_model = kinds & {"algorithm", "search", "learner", "sampler", "score"}
    partners = [] if has_model else ["univariate"]
    return [plugin, *plugin.companions, *partners] if plugin.kind != "algorithm" else [plugin]


def same_course(first: ef.Result, second: ef.Result) -> bool:
    """Whether two runs agree in everything but their times."""
    columns = ("nfev", "best", "mean", "variance", "distinct")
    return np.array_equal(first.x, second.x) and all(
        np.array_equal(first.history[name], second.history[name], equal_nan=True)
        for name in columns
    )
