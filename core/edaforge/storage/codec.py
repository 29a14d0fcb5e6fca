"""Between Python values and a JSON tree that refers to plain arrays. Nothing is pickled.

None, numbers and text stand for themselves, and a list is a list. Anything else is an object with
one key, which says what it is. Lists and tagged values are numbered as they first occur, and
`{"same": number}` refers to one again.
"""

import collections
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from edaforge.data.measurements import Measurements
from edaforge.data.population import Population
from edaforge.models.base import Model
from edaforge.plugin.spaces import stored_encoding, stored_space
from edaforge.spaces.base import Space
from edaforge.spaces.descriptions import description_of
from edaforge.storage.classes import (
    UnknownClass,
    UnknownModel,
    family_of,
    model_class,
    object_class,
)
from edaforge.support.errors import PluginError
from edaforge.support.storable import STORABLE

Arrays = dict[str, np.ndarray]
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SPANS: dict[str, Any] = {"range": range, "slice": slice}
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


class ArrayTable:
    """The arrays of one file. An array that several trees hold is stored once."""

    def __init__(self) -> None:
        self.arrays: Arrays = {}
        self._keys: dict[int, str] = {}

    def key_of(self, array: np.ndarray) -> str:
        if id(array) not in self._keys:
            key = self._keys[id(array)] = f"a{len(self.arrays)}"
            self.arrays[key] = array
        return self._keys[id(array)]


def encoded(value: Any, table: ArrayTable) -> Any:
    """The tree of a value, whose arrays go into `table`."""
    return _Encoder(table).tree(value)


def decoded(tree: Any, arrays: Arrays, space: Space | None = None) -> Any:
    """The value of a tree. `space` stands for any stored one that is described alike."""
    return _Decoder(arrays, space).value(tree)


class _Encoder:
    def __init__(self, table: ArrayTable, in_model: bool = False) -> None:
        self._table, self._in_model = table, in_model
        # The values are held, so that no id is used twice.
        self._seen: dict[int, tuple[int, Any]] = {}

    def tree(self, value: Any) -> Any:
        if value is None or (isinstance(value, str | int | float) and not _is_numpy(value)):
            return value
        if id(value) in self._seen:
            return {"same": self._seen[id(value)][0]}
        self._seen[id(value)] = len(self._seen), value
        if isinstance(value, list):
            return self._each(value)
        tag, content = self._tagged(value)
        return {tag: content}

    def _each(self, values: Any) -> list[Any]:
        return [self.tree(value) for value in values]

    def _named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.tree(value) for name, value in values.items()}

    def _tagged(self, value: Any) -> tuple[str, Any]:
        kind = type(value)
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            return "objects", [list(value.shape), self._each(value.flat)]
        if _is_numpy(value):
            return "array" if isinstance(value, np.ndarray) else "scalar", self._array(value)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return "named tuple", [*self._class(kind), list(value._fields), self._each(value)]
        if isinstance(value, Population):
            parts = {"x": value.x, "cost": value.cost, "violation": value.violation}
            return "population", self._named(parts)
        if isinstance(value, Measurements):
            return "measurements", self._named(value.columns())
        if isinstance(value, Space):
            return "space", description_of(value)
        if isinstance(value, Model):
            return "model", self._model(value)
        if kind in STORABLE:
            return "object", [*self._class(kind), self._named(_attributes(value))]
        if isinstance(value, np.random.Generator):
            return "generator", self._named(_generator_state(value))
        return self._built_in(value)

    def _array(self, value: Any) -> str:
        return self._table.key_of(np.asarray(value))

    def _built_in(self, value: Any) -> tuple[str, Any]:
        if isinstance(value, Mapping):
            if all(type(key) is str for key in value):
                return "dict", self._named(value)
            return "pairs", [self._each(pair) for pair in value.items()]
        if isinstance(value, collections.deque):
            return "deque", [value.maxlen, self._each(value)]
        if isinstance(value, bytes):
            return "bytes", value.hex()
        if isinstance(value, range | slice):
            return type(value).__name__, self._each((value.start, value.stop, value.step))
        for tag, collection in _COLLECTIONS.items():
            if isinstance(value, collection):
                return tag, self._each(value)
        raise PluginError(
            f"Cannot store a {type(value).__name__}. The state of a plugin or model may hold "
            "arrays, numbers, text, generators, models, populations and objects of "
            "`@edaforge.storable` classes, in lists, tuples, sets and dicts."
        )

    def _class(self, kind: type) -> list[str | None]:
        """A model must stay readable wherever its code moves, so it names no module."""
        return [kind.__qualname__, None if self._in_model else kind.__module__]

    def _model(self, model: Model) -> dict[str, Any]:
        """Its state is a tree of its own, so that the rest can be read without its class."""
        bare, encoding, kind = model.without_encoding(), model.encoding, type(model)
        if isinstance(bare, UnknownModel):
            stored = dict(bare.stored)
            stored.pop("encoding", None)
            stored["state"] = _with_arrays_in(self._table, stored["state"], stored.pop("arrays"))
        else:
            state = _Encoder(self._table, in_model=True).tree(bare.get_state())
            stored = {"family": family_of(kind), "variant": kind.__name__}
            stored |= {"version": kind.state_version, "directed": bool(bare.directed)}
            stored |= {"edges": bare.edges(), "state": state}
        stored |= {"edges": self._array(stored["edges"]), "space": description_of(bare.space)}
        if encoding is not None and bare is not model:
            stored["encoding"] = encoding.stored()
        return stored


class _Decoder:
    def __init__(self, arrays: Arrays, space: Space | None, module: str = "") -> None:
        """Classes that name no module are looked for near `module`."""
        self._arrays, self._space, self._module = arrays, space, module
        self._seen: list[Any] = []
        self._makers: dict[str, Callable[[Any], Any]] = {
            "array": arrays.__getitem__,
            "scalar": lambda key: arrays[key][()],
            "bytes": bytes.fromhex,
            "objects": self._objects,
            "named tuple": self._named_tuple,
            "population": lambda content: Population(**self._named(content)),
            "measurements": lambda content: Measurements(**self._named(content)),
            "space": self._described_space,
            "model": self._model,
            "generator": lambda content: _generator(self._named(content)),
            "deque": lambda content: collections.deque(self._each(content[1]), content[0]),
        }

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            self._seen.append(items := [])
            items += self._each(node)
            return items
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        if tag == "same":
            if self._seen[content] is None:
                raise UnknownClass("A stored tuple or population holds itself.")
            return self._seen[content]
        if tag in ("dict", "pairs", "object"):
            return self._filled_later(tag, content)
        number = len(self._seen)
        self._seen.append(None)
        if tag in _COLLECTIONS:
            made = _COLLECTIONS[tag](self._each(content))
        else:
            made = (
                _SPANS[tag](*self._each(content)) if tag in _SPANS else self._makers[tag](content)
            )
        self._seen[number] = made
        return made

    def _each(self, nodes: list[Any]) -> list[Any]:
        return [self.value(node) for node in nodes]

    def _named(self, nodes: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.value(node) for name, node in nodes.items()}

    def _filled_later(self, tag: str, content: Any) -> Any:
        """These exist before their contents do, which may therefore refer to them."""
        if tag != "object":
            mapping: Any = {}
            self._seen.append(mapping)
            mapping.update(self._named(content) if tag == "dict" else map(self._each, content))
            return mapping
        name, module, attributes = content
        made: Any = object.__new__(object_class(name, module or self._module, None))
        self._seen.append(made)
        for key, value in self._named(attributes).items():
            object.__setattr__(made, key, value)  # its class may be frozen
        return made

    def _objects(self, content: list[Any]) -> np.ndarray:
        shape, items = content
        return np.fromiter(self._each(items), object, len(items)).reshape(shape)

    def _named_tuple(self, content: list[Any]) -> Any:
        name, module, fields, items = content
        return tuple.__new__(object_class(name, module or self._module, fields), self._each(items))

    def _described_space(self, description: Mapping[str, Any]) -> Space:
        if self._space is not None and description_of(self._space) == description:
            return self._space
        return stored_space(description, exact=False)

    def _model(self, stored: Mapping[str, Any]) -> Model:
        space = self._described_space(stored["space"])
        try:
            model = self._known_model(stored, space)
        except UnknownClass:
            if self._space is not None:  # a run cannot go on with a stand-in
                raise
            parts = {"edges": self._arrays[stored["edges"]], "arrays": self._arrays}
            model = UnknownModel(space, {**stored, **parts})
        encoding = stored.get("encoding")
        return model.with_encoding(stored_encoding(encoding)) if encoding else model

    def _known_model(self, stored: Mapping[str, Any], space: Space) -> Model:
        kind = model_class(stored["family"], stored["variant"])
        if kind is None or stored["version"] > kind.state_version:
            raise UnknownClass(f"The model {stored['variant']} is not installed, or is too old.")
        state = _Decoder(self._arrays, self._space, kind.__module__).value(stored["state"])
        if stored["version"] < kind.state_version:
            state = kind.upgraded_state(state, stored["version"])
        if state is None:
            raise UnknownClass(f"The model {stored['variant']} has changed since it was stored.")
        return kind.from_state(space, state)


def _is_numpy(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic)


def _attributes(value: Any) -> dict[str, Any]:
    """Those in its `__dict__` and in its slots."""
    state: Any = object.__getstate__(value) or {}
    return (state[0] or {}) | state[1] if isinstance(state, tuple) else state


def _with_arrays_in(table: ArrayTable, tree: Any, arrays: Arrays) -> Any:
    """A tree from one file, for another. No tag but these holds an array's key."""
    if isinstance(tree, list):
        return [_with_arrays_in(table, node, arrays) for node in tree]
    if not isinstance(tree, dict):
        return tree
    return {
        key: table.key_of(arrays[node])
        if key in ("array", "scalar", "edges") and isinstance(node, str) and node in arrays
        else _with_arrays_in(table, node, arrays)
        for key, node in tree.items()
    }


def _generator_state(generator: np.random.Generator) -> dict[str, Any]:
    """With its seed sequence, from which `spawn` goes on."""
    bits = generator.bit_generator
    return {"state": bits.state, "seeds": getattr(bits.seed_seq, "state", None)}


def _generator(stored: Mapping[str, Any]) -> np.random.Generator:
    name = stored["state"]["bit_generator"]
    if name not in _BIT_GENERATORS:
        raise UnknownClass(f"NumPy has no bit generator {name}.")
    bits = getattr(np.random, name)(np.random.SeedSequence(**stored["seeds"] or {}))
    bits.state = stored["state"]
    return np.random.Generator(bits)
