"""Classes whose objects a checkpoint may hold."""

from typing import TypeVar

ClassT = TypeVar("ClassT", bound=type)

#: Reading a file builds objects only of these, of models and of named tuples.
STORABLE: list[type] = []


def storable(kind: ClassT) -> ClassT:
    """Let a plugin or model remember objects of this class. They are stored as their attributes."""
    STORABLE.append(kind)
    return kind
