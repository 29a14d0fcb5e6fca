"""A run's settings as TOML: read by `--config`, and written beside every stored run."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edaforge.plugin.registry import canonical
from edaforge.run.settings import Settings
from edaforge.support.errors import InputError, suggest
from edaforge.support.files import read_toml

_PATH_KEYS = ("output", "resume", "warm_start")
_KEYS = (
    *(item.name for item in dataclasses.fields(Settings)),
    *("algorithm", "objectives", "direction", "workers", "x0", "json", "progress", *_PATH_KEYS),
)


@dataclass
class Config:
    """Settings from one place: a file, the command line or a stored run."""

    values: dict[str, Any] = field(default_factory=dict)
    #: Files and modules to load plugins from.
    sources: list[str] = field(default_factory=list)
    #: Each plugin's name, with its options.
    plugins: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    #: The folder that relative paths start from.
    folder: Path = Path()


def read_config(path: Path) -> Config:
    """Keys match whatever their case, `-` or `_`. Relative paths start from the file's folder."""
    document = read_toml(path)
    known = {canonical(key): key for key in (*_KEYS, "load", "plugins", "python_only")}
    values: dict[str, Any] = {}
    for key, value in document.items():
        name = known.get(canonical(key.strip()))
        if name is None:
            raise InputError(f"{path}: unknown key '{key}'. {suggest(key.lower(), known.values())}")
        if name in values:
            raise InputError(f"{path}: '{name}' is given twice.")
        values[name] = value
    if python_only := values.pop("python_only", None):
        raise InputError(
            f"{path} cannot repeat its run, which got these from Python: {python_only}. "
            "Remove `python_only` to run without them."
        )
    folder = path.parent
    for name in values.keys() & _PATH_KEYS:
        values[name] = folder / Path(str(values[name])).expanduser()
    sources = [
        str(folder / Path(source).expanduser()) if source.endswith(".py") else source
        for source in _names(values.pop("load", []), "load", path)
    ]
    plugins = _plugins(values.pop("plugins", {}), path)
    return Config(values, sources, plugins, folder)


def _names(value: Any, key: str, path: Path) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: '{key}' must be a list of names, not {value!r}.")
    return names


def _plugins(value: Any, path: Path) -> list[tuple[str, dict[str, Any]]]:
    if not isinstance(value, dict):
        return [(name, {}) for name in _names(value, "plugins", path)]
    for name, options in value.items():
        if not isinstance(options, dict):
            raise InputError(
                f"{path}: write a plugin as a table of options, [plugins.NAME], not {name} = ..."
            )
    return list(value.items())


def config_text(identity: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """The config file that repeats a stored run."""
    import tomli_w

    records = [*filter(None, [identity["problem"]]), *identity["named"]]
    document = {name: value for name, value in settings.items() if value is not None}
    document |= {"load": identity["sources"], "x0": identity["x0"]}
    objects = [r["name"] for r in records if not r["rebuildable"] and r["kind"] != "backend"]
    objects += ["the objective"] if identity["problem"] is None else []
    objects += ["constraints"] if identity["callers_constraints"] else []
    if identity["warm_start"] is True:
        objects.append("the warm start")
    else:
        document["warm_start"] = identity["warm_start"]
    document["python_only"] = objects
    document["plugins"] = {r["name"]: r["options"] for r in records if r["rebuildable"]}
    present = {key: value for key, value in document.items() if value is not None and value != []}
    return tomli_w.dumps(_without_none(present))


def _without_none(data: Any) -> Any:
    """TOML has no null. Options take the word instead."""
    if isinstance(data, dict):
        return {key: _without_none(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_without_none(value) for value in data]
    return "none" if data is None else data
