"""The file format: an `.npz` of plain arrays, and a JSON tree that refers to them. No pickles."""

import importlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edaforge.data.population import Population
from edaforge.models.base import Model
from edaforge.plugin.registry import registry
from edaforge.spaces.base import Categorical, Real, Space
from edaforge.storage.atomic import replacing
from edaforge.support.errors import InputError, PluginError
from edaforge.support.storable import STORABLE, stored_name

FORMAT_VERSION = 1


class UnknownModel(Model):
    """Stands for a stored model whose class is not installed. Only its graph can be read."""

    family = "unknown"

    def __init__(self, space: Space, stored: Mapping[str, Any]) -> None:
        self.space = space
        self.stored = stored
        vars(self)["directed"] = stored["directed"]

    def edges(self) -> np.ndarray:
        return self.stored["edges"]

    def log_probability(self, xs: Any) -> np.ndarray:
        raise PluginError(f"Import {self.stored['module']} before you load this model.")


def write_container(path: Path, content: str, tree: Mapping[str, Any]) -> None:
    """Store arrays, numbers, text, models and populations, in dicts and lists."""
    arrays: dict[str, Any] = {}
    document = {"content": content, "version": FORMAT_VERSION, "tree": _packed(tree, arrays)}
    arrays["json"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)


def read_container(path: Path, content: str) -> dict[str, Any]:
    """What `write_container` stored."""
    try:
        with zipfile.ZipFile(path), np.load(path, allow_pickle=False) as arrays:
            document = json.loads(arrays["json"].tobytes())
            if document["version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {document['version']}, but this edaforge "
                    f"reads up to {FORMAT_VERSION}. Upgrade edaforge."
                )
            if document["content"] != content:
                raise InputError(f"{path} holds a {document['content']}, not a {content}.")
            return _unpacked(document["tree"], arrays)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not an edaforge {content}: {error}") from None


def _packed(value: Any, arrays: dict[str, Any]) -> Any:
    """Every JSON object in the result has one key, which says what it stands for."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        key = f"a{len(arrays)}"
        arrays[key] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": key}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_packed(item, arrays) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _packed(item, arrays) for key, item in value.items()}}
    if isinstance(value, Population):
        return {"population": _packed(vars(value), arrays)}
    if isinstance(value, Space):
        steps = value.steps if isinstance(value, Real) else None
        return {"space": _packed([value.describe(), steps], arrays)}
    if isinstance(value, np.ndarray):
        return {"objects": _packed(value.tolist(), arrays)}
    if (name := stored_name(type(value))) in STORABLE:
        return {"object": _packed([name, vars(value)], arrays)}
    if isinstance(value, Model):
        return {"model": _packed(_model_record(value), arrays)}
    raise PluginError(
        f"Cannot store a {type(value).__name__}. The state of a plugin or model may hold arrays, "
        "numbers, text, models and populations, in lists and in dicts with text keys."
    )


def _model_record(model: Model) -> Mapping[str, Any]:
    if isinstance(model, UnknownModel):
        return model.stored
    identity = {"class": type(model).__name__, "module": type(model).__module__}
    graph = {"edges": model.edges(), "directed": model.directed}
    return identity | graph | {"space": model.space, "state": model.get_state()}


def _unpacked(node: Any, arrays: Any) -> Any:
    if isinstance(node, list):
        return [_unpacked(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag in ("array", "scalar"):
        return arrays[content] if tag == "array" else arrays[content][()]
    if tag == "dict":
        return {key: _unpacked(item, arrays) for key, item in content.items()}
    makers: dict[str, Any] = {
        "population": lambda parts: Population(**parts),
        "space": _space,
        "model": _model,
    }
    makers |= {"object": _object, "objects": lambda items: np.array(items, object)}
    return makers[tag](_unpacked(content, arrays))


def _object(stored: list[Any]) -> Any:
    name, attributes = stored
    if name not in STORABLE:
        return None  # the run's plugins have not been loaded
    made: Any = object.__new__(STORABLE[name])
    vars(made).update(attributes)
    return made


def _space(stored: list[Any]) -> Space:
    description, steps = stored
    if steps is None:
        return Categorical(description["states"], description["size"])
    real = Real(description["low"], description["high"], description["size"])
    real.steps = steps
    return real


def _model(stored: Mapping[str, Any]) -> Model:
    # A file can make us import only the packages that already supply plugins.
    if stored["module"].partition(".")[0] in {"edaforge", *registry().packages}:
        try:
            importlib.import_module(stored["module"])
        except ImportError:
            return UnknownModel(stored["space"], stored)
    named = [kind for kind in _subclasses(Model) if kind.__name__ == stored["class"]]
    if not named:
        return UnknownModel(stored["space"], stored)
    kind = next((kind for kind in named if kind.__module__ == stored["module"]), named[-1])
    return kind.from_state(stored["space"], stored["state"])


def _subclasses(kind: Any) -> Iterator[Any]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
