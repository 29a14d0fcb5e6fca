"""What every plugin has: a kind, options, the spaces that it accepts, and perhaps a state."""

import copy
from abc import ABC
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from edaforge.support.options import build_options

# Arrays, numbers, text, None, models, populations and `storable` objects, in dicts and lists.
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
    #: The kinds of space that it works on, or None for every space.
    domains: ClassVar[tuple[str, ...] | None] = ("discrete", "real")
    #: Plugins that the plain loop takes along with this one, where the user names no other.
    companions: ClassVar[tuple[str, ...]] = ()
    #: Whether it reads `context.terms`, and so needs a problem that exposes them.
    needs_terms: bool = False
    #: For that error message: what else would do, such as "the option 'factors'".
    instead_of_terms: ClassVar[tuple[str, ...]] = ()
    #: Whether it works where a cost is a row of several objectives. A step of an EDA loop that
    #: says None works too: the populations in its context have their ranks for costs.
    several_objectives: ClassVar[bool | None] = False
    #: The attributes that change during a run. A checkpoint stores them.
    remembers: ClassVar[tuple[str, ...]] = ()
    #: Raise it when the meaning of the state changes. A run stored before then goes on warm.
    state_version: ClassVar[int] = 1

    #: The registered name, or the class name for an object that was built directly.
    name: str = ""
    options: Any = _NoOptions()
    #: The options that were given, as opposed to defaults.
    given_options: Mapping[str, Any] = {}
    #: The plugins that it is made of. A run checks, lists and stores them as it does the others.
    parts: Sequence[Any] = ()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.name = cls.__dict__.get("name") or cls.__name__

    def __init__(self, **options: Any) -> None:
        self.options = build_options(self.Options, options, f"'{self.name}'")
        given = (name.lower().replace("-", "_") for name in options)
        self.given_options = {name: getattr(self.options, name) for name in given}

    def works_on(self, domain: str) -> bool:
        """Whether it accepts spaces of this domain."""
        return self.domains is None or domain in self.domains

    def get_state(self) -> State:
        """All that this plugin, without its `parts`, remembers from one generation to the next."""
        return {name: getattr(self, name) for name in self.remembers}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Continue from what `get_state` returned."""
        vars(self).update({name: state[name] for name in self.remembers})

    def for_one_run(self) -> Self:
        """Itself or, if it has a state, a copy: one run's state must not reach another."""
        stateful = self.remembers or self.parts or type(self).get_state is not Plugin.get_state
        return copy.deepcopy(self) if stateful else self

    def with_parts(self) -> Iterator["Plugin"]:
        """Itself, its parts, their parts and so on."""
        yield self
        for part in self.parts:
            yield from part.with_parts()

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in vars(self.options).items())
        return f"plugin({self.name!r}{options})"
