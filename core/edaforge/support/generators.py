"""Gives the copies of a noisy objective random numbers of their own."""

import gc
import random
import sys
import types
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_MOST_OBJECTS = 200_000
# Their code holds no generator of the user's, and leads to most of the process.
_LIBRARIES = {"edaforge", "numba", "numpy", "scipy", *sys.stdlib_module_names}

_Generator = np.random.BitGenerator | random.Random


def reseed(root: object, *, shared_too: bool = True) -> list[tuple[_Generator, Any]]:
    """Seed afresh each generator that `root` leads to. Returns them, with their earlier states.

    `shared_too` adds those behind the functions of `numpy.random` and `random`.
    """
    shared = (np.random.get_bit_generator(), random.random.__self__)  # type: ignore[attr-defined]
    found = {id(each): each for each in (*_reachable_generators(root), *shared)}
    for each in () if shared_too else shared:
        del found[id(each)]
    earlier: list[tuple[_Generator, Any]] = []
    for each in found.values():
        if isinstance(each, np.random.BitGenerator):
            earlier.append((each, each.state))
            each.state = type(each)().state  # type: ignore[abstract]
        elif not isinstance(each, random.SystemRandom):
            earlier.append((each, each.getstate()))
            each.seed()
    return earlier


@contextmanager
def reseeded(root: object) -> Iterator[None]:
    """As `reseed`, for a while: a script may go on to draw data that all its ranks must share."""
    earlier = reseed(root)
    try:
        yield
    finally:
        for each, state in earlier:
            if isinstance(each, np.random.BitGenerator):
                each.state = state
            else:
                each.setstate(state)


def _reachable_generators(root: object) -> Iterator[_Generator]:
    queue, seen = deque([root]), {id(root): root}
    while queue:
        item = queue.popleft()
        if issubclass(type(item), _Generator):
            yield item  # type: ignore[misc]
            continue
        for other in _referents(item):
            if gc.is_tracked(other) and id(other) not in seen and len(seen) < _MOST_OBJECTS:
                seen[id(other)] = other
                queue.append(other)


def _referents(item: Any) -> list[Any]:
    """What it holds. Of a module, a function can reach only the names in its code."""
    kind = type(item)
    if issubclass(kind, types.ModuleType | types.FrameType):
        return []
    if issubclass(kind, type):
        return [] if _is_library(item) else [*vars(item).values(), *item.__bases__]
    if kind is not types.FunctionType:
        return gc.get_referents(item)
    held = [item.__closure__, item.__defaults__, item.__kwdefaults__, vars(item)]
    if _is_library(item):
        return held
    names = set(_names_in(item.__code__))
    used = [item.__globals__[name] for name in names & item.__globals__.keys()]
    used += [value for cell in item.__closure__ or () for value in gc.get_referents(cell)]
    for value in used:  # grows with the names of `package.module.name`
        if isinstance(value, types.ModuleType):
            members = (vars(value)[name] for name in names & vars(value).keys())
            used += [member for member in members if not any(member is old for old in used)]
    return held + used


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _is_library(item: Any) -> bool:
    return str(item.__module__).partition(".")[0] in _LIBRARIES
