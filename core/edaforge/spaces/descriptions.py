"""Spaces and values as plain data, for files."""

import json
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from edaforge.spaces.base import Categorical, Real, compact
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.space import Space
from edaforge.support.errors import PluginError


def plain(value: Any) -> Any:
    """`value` as JSON data. Any other object is named, in a way that is the same in every run."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, numbers.Number):
        return str(value)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    text = repr(value)
    return getattr(value, "__qualname__", type(value).__qualname__) if " at 0x" in text else text


def is_basic(space: object) -> bool:
    """Whether this is a space of numbers and categories, and not a plugin's own kind."""
    kinds = (Categorical, Real, Mixed)
    return any(isinstance(space, kind) and space.domain == kind.domain for kind in kinds)


def description_of(space: Space) -> dict[str, Any]:
    """JSON data from which `from_description` makes any space of rows again."""
    if isinstance(space, UnknownSpace):
        return space.stored
    described = space.describe()
    if not is_basic(space) and space.domain != "product":
        shape = {"domain": space.domain, "size": int(space.n), "dtype": np.dtype(space.dtype).name}
        arguments = json.loads(json.dumps(plain(described)))
        return {"type": "plugin", "plugin": type(space).__name__, "arguments": arguments, **shape}
    if isinstance(space, Real) and space.steps.any():
        return described | {"steps": compact(space.steps)}
    return described


class UnknownSpace(Space):
    """Stands for a stored space whose plugin is not there. Its rows can only be read."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        keys = ("type", "plugin", "arguments", "domain", "size", "dtype")
        self.stored = {key: stored[key] for key in keys}
        self.n, self.dtype = stored["size"], np.dtype(stored["dtype"])
        vars(self).update(domain=stored["domain"], blank=np.zeros(self.n, self.dtype))

    def describe(self) -> dict[str, Any]:
        return self.stored["arguments"]

    def contains(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows), bool)

    def sample(self, count: int, rng: np.random.Generator) -> NoReturn:
        raise self.error()

    def error(self) -> PluginError:
        """The error for anything that needs the space itself."""
        return PluginError(
            f"Cannot make the stored space {self.stored['plugin']} again. "
            "Load the plugin that supplies it, or pass the space."
        )


def imported_spaces(base: type[Space] = Space) -> Iterator[type[Space]]:
    """Every subclass of `Space` that has been defined, the latest first."""
    for subclass in reversed(base.__subclasses__()):
        yield from imported_spaces(subclass)
        yield subclass
