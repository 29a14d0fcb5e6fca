"""What every plugin has: a kind, options, the spaces that it accepts, and perhaps a state."""

from abc import ABC
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from edaforge.support.options import build_options

# Arrays, numbers, strings and None, in dicts and lists of any depth. Dict keys are strings.
State = dict[str, Any]


class Plugin(ABC):
    """The base of every kind of plugin.

    A subclass declares its options in a nested frozen dataclass `Options`, and finds their checked
    values in `self.options`. A run works on its own deep copy of a stateful plugin.
    """

    @dataclass(frozen=True)
    class _NoOptions:
        pass

    Options: ClassVar[Any] = _NoOptions
    kind: ClassVar[str]
    #: The kinds of space that it works on.
    domains: ClassVar[tuple[str, ...]] = ("discrete", "real")
    #: Plugins that the plain loop takes along with this one, where the user names no other.
    companions: ClassVar[tuple[str, ...]] = ()
    #: Whether it reads `context.archive`.
    needs_archive: ClassVar[bool] = False
    #: Whether it reads `context.terms`, and so needs a problem that exposes them.
    needs_terms: ClassVar[bool] = False

    #: The registered name, or the class name for an object that was built directly.
    name: str = ""
    options: Any = _NoOptions()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.name = cls.__dict__.get("name") or cls.__name__

    def __init__(self, **options: Any) -> None:
        self.options = build_options(self.Options, options, f"'{self.name}'")

    def get_state(self) -> State:
        """All that this plugin remembers from one generation to the next."""
        return {}

    def set_state(self, state: Mapping[str, Any]) -> None:  # noqa: B027 - most have no state
        """Continue from what `get_state` returned. Tuples come back as lists."""

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in vars(self.options).items())
        return f"plugin({self.name!r}{options})"
