"""Classes whose objects a checkpoint may hold."""

from typing import TypeVar

ClassT = TypeVar("ClassT", bound=type)

#: By module and name. Reading a file builds only these, so it imports and runs nothing.
STORABLE: dict[str, type] = {}


def storable(kind: ClassT) -> ClassT:
    """Let a plugin remember objects of this class. They are stored as their attributes."""
    STORABLE[stored_name(kind)] = kind
    return kind


def stored_name(kind: type) -> str:
    """The name under which a file knows a storable class."""
    return f"{kind.__module__}:{kind.__qualname__}"
