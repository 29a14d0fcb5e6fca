"""The other plugins that one needs around it in order to run."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.plugin.registry import registry

#: The plain loop's, which are tried before the other installed ones.
_USUAL = {"learner": "bic", "sampler": "pls"}


def with_partners(plugin: ef.Plugin, space: Any = None, given: Sequence[Any] = ()) -> list[Any]:
    """The plugin, in the plain loop unless it brings its own."""
    if plugin.kind == "algorithm":
        return [plugin, *given]
    parts = {part.kind: part for part in (*ef.instantiate(plugin.companions), *given, plugin)}
    if not parts.keys() & {"search", "learner", "sampler", "score"}:
        univariate = ef.plugin("univariate")
        fits = space is None or univariate.works_on(space.domain)
        parts |= {"learner": univariate} if fits else {"learner": _Copy(), "sampler": _Vary()}
    elif space is not None and "learner" in parts and "sampler" not in parts:
        parts["sampler"] = sampler_for(parts["learner"], space, ())
    elif space is not None and "sampler" in parts and "learner" not in parts:
        parts["learner"] = next(iter(learners_for(parts["sampler"], space, ())), None)
    return [part for part in parts.values() if part is not None]


def sampler_for(learner: Any, space: ef.Space, given: Sequence[Any]) -> Any:
    """The one that was given or is its companion, else an installed one for its model, or None."""
    if named := _named("sampler", learner, given):
        return named[0]
    family = learner.model_family(space)
    return next((each for each in _installed("sampler", space) if family in each.models), None)


def learners_for(sampler: Any, space: ef.Space, given: Sequence[Any]) -> list[Any]:
    """The one that was given or is its companion, else an installed one for each of its models."""
    if named := _named("learner", sampler, given):
        return named[:1]
    by_family: dict[str, Any] = {}
    for learner in _installed("learner", space):
        by_family.setdefault(learner.model_family(space), learner)
    return [learner for family, learner in by_family.items() if family in sampler.models]


def _named(kind: str, plugin: ef.Plugin, given: Sequence[Any]) -> list[Any]:
    return [part for part in (*given, *ef.instantiate(plugin.companions)) if part.kind == kind]


def _installed(kind: str, space: ef.Space) -> Iterator[Any]:
    items = [item for item in registry().all() if item.kind == kind]
    for item in sorted(items, key=lambda item: item.entry.name != _USUAL[kind]):
        with contextlib.suppress(ef.InputError):  # it needs options, or does not load
            part = item.create({})
            if part.works_on(space.domain) and not part.needs_terms:
                yield part


class _Rows(ef.Model):
    """The selected rows themselves: a model for any space."""

    family = "selected-rows"

    def __init__(self, space: ef.Space, rows: np.ndarray) -> None:
        self.space, self.rows = space, rows

    def log_probability(self, xs: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log((xs[:, None] == self.rows).all(axis=2).mean(axis=1))

    def edges(self) -> np.ndarray:
        return np.empty((0, 2), np.int64)


class _Copy(ef.Learner):
    domains = None

    def fit(self, data: np.ndarray, space: Any, context: ef.Context) -> _Rows:
        return _Rows(space, data)

    def model_family(self, space: ef.Space) -> str:
        return _Rows.family


class _Vary(ef.Sampler):
    domains = None
    models = (_Rows.family,)

    def draw(
        self, model: _Rows, count: int, rng: np.random.Generator, context: ef.Context
    ) -> np.ndarray:
        return model.space.random_neighbours(rng.choice(model.rows, count), rng)
