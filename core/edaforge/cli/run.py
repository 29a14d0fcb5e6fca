"""`edaforge run`: optimise one problem."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edaforge.cli import common
from edaforge.run.settings import Settings
from edaforge.support.errors import InputError
from edaforge.support.options import build_options, option

if TYPE_CHECKING:
    from edaforge.plugin.base import Plugin
    from edaforge.run.config import Config
    from edaforge.steps.result import Result

# A plugin's name and options, and the folder that its relative paths start from.
_Source = tuple[common.PluginSpec, Path]


@dataclasses.dataclass(frozen=True)
class _Extras:
    workers: int | None = option(None, "Cores to use, with the backend that suits the problem.")
    objectives: int | None = option(None, "The number of values that the objective gives.")
    direction: Any = option(None, "minimize or maximize; one for each objective, with commas.")
    json: bool = option(False, "Print the result as one JSON object.")
    progress: bool = option(False, "Show the progress bar, also if that is not on a terminal.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_plugin_flag(parser, "A plugin with its options, or a file or module to load.")
    parser.add_argument("--algorithm", metavar="NAME", help="A named set of plugins (auto).")
    common.add_declared_flags(parser, Settings)
    common.add_declared_flags(parser, _Extras)
    parser.add_argument("--config", type=Path, metavar="FILE", help="Read settings from TOML.")
    parser.add_argument("--output", type=Path, metavar="DIR", help="Keep the run in a new folder.")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="Go on with a stored run.")
    parser.add_argument(
        "--warm-start", type=Path, metavar="PATH", help="Build on a run's folder or a CSV file."
    )
    parser.epilog = (
        "example:\n  edaforge --plugin ising n=100 --plugin bic --population 5000 --seed 1"
    )


def main(args: argparse.Namespace) -> int:
    from edaforge.cli.summary import print_summary
    from edaforge.parallel.choosing import choose_backend

    layers = _layers(args)
    values = {key: value for layer in layers for key, value in layer.values.items()}
    extras = build_options(_Extras, _take(values, _Extras), "the run")
    values.pop("algorithm", None)  # it is among the plugins
    chosen = _chosen_plugins(layers)
    # The backend comes first: an MPI rank that fails before it has joined leaves the rest waiting.
    backends = [common.build_plugin(*source) for kind, source in chosen if kind == "backend"]
    backend = choose_backend(backends)
    show = _print_as_json if extras.json else print_summary
    try:
        with common.reported_once(backend), common.output_kept_clean(extras.json):
            others = [common.build_plugin(*source) for kind, source in chosen if kind != "backend"]
            values |= {"workers": extras.workers, "progress": extras.progress}
            values |= {"objectives": extras.objectives, "direction": extras.direction}
            result = _run([*others, *backends], values)
    except BaseException as error:
        partial: Any = getattr(error, "result", None)
        if backend.is_manager and getattr(partial, "x", None) is not None:
            show(partial)
        raise
    if backend.is_manager:
        show(result)
    return 0


def _run(plugins: Sequence[Plugin], values: dict[str, Any]) -> Result:
    from edaforge.plugin.choosing import instantiate
    from edaforge.plugin.registry import plugin
    from edaforge.run.api import optimize
    from edaforge.run.objective import stops_itself

    problem = _problem_among(instantiate(plugins))
    parts = [part for part in plugins if part is not problem]
    settings = build_options(Settings, _take(values, Settings), "the run")
    keywords = values | vars(settings)
    keywords["rng"] = keywords.pop("seed")
    for flag in ("noisy", "asynchronous", "keep_graphs"):
        if not keywords[flag]:
            del keywords[flag]  # a resumed run keeps its own
    watched = any(part.kind == "observer" for part in parts)  # which may print by itself
    keywords["progress"] |= sys.stderr.isatty() and not watched
    has_backend = keywords["workers"] not in (None, 1) or any(p.kind == "backend" for p in parts)
    if settings.failure == "worst" and not (
        has_backend or problem.compiled or stops_itself(problem)
    ):
        # Unlike in Python, no caller shares the objective's state, so a crash can be survived.
        parts, keywords["workers"] = [*parts, plugin("processes", workers=1)], None
    return optimize(problem, plugins=parts, **keywords)


def _problem_among(plugins: Sequence[Plugin]) -> Any:
    for part in plugins:
        if part.kind == "problem":
            return part
    raise InputError("Name a problem, as in `--plugin ising`. `edaforge plugins` lists them.")


def _print_as_json(result: Any) -> None:
    common.print_json(result.to_dict())


def _take(values: dict[str, Any], declaration: Any) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(declaration)]
    return {name: values.pop(name) for name in names if name in values}


def _layers(args: argparse.Namespace) -> list[Config]:
    """The stored run, the config file and the flags. Each overrides those before it."""
    from edaforge.plugin.registry import load_plugins
    from edaforge.run.config import Config, read_config

    given = {key: value for key, value in vars(args).items() if value is not None}
    groups, file = given.pop("plugin"), given.pop("config", None)
    layers = [read_config(file)] if file else []
    resume = given.get("resume") or (layers[0].values.get("resume") if layers else None)
    if resume:
        layers.insert(0, _stored(resume))
    for layer in layers:
        for source in layer.sources:
            load_plugins(source)
    return [*layers, Config(given, plugins=common.parse_plugins(groups))]


def _stored(folder: Path) -> Config:
    """The problem and backend. The rest of a stored run comes back with its checkpoint."""
    from edaforge.run.config import Config
    from edaforge.run.resuming import Checkpoint

    identity = Checkpoint.read(folder).identity
    problem = identity["problem"]
    if problem is None or not problem["rebuildable"]:
        raise InputError(f"{folder} was run from Python. Resume it there, with its objective.")
    records = [problem, *(part for part in identity["named"] if part["kind"] == "backend")]
    specs = [(part["name"], part["options"]) for part in records if part["rebuildable"]]
    return Config(sources=identity["sources"], plugins=specs)


def _chosen_plugins(layers: Sequence[Config]) -> list[tuple[str, _Source]]:
    """A later layer's plugins replace an earlier one's of the same kind."""
    from edaforge.plugin.registry import registry

    chosen: list[tuple[str, _Source]] = []
    for layer in layers:
        specs = list(layer.plugins)
        if "algorithm" in layer.values:
            algorithm = str(layer.values["algorithm"])
            if (kind := registry().find(algorithm).kind) != "algorithm":
                raise InputError(
                    f"'{algorithm}' is a {kind}, not an algorithm. Give it as a plugin."
                )
            specs.append((algorithm, {}))
        new = [(registry().find(spec[0]).kind, (spec, layer.folder)) for spec in specs]
        replaced = {kind for kind, _ in new} | ({"backend"} if "workers" in layer.values else set())
        chosen = [item for item in chosen if item[0] not in replaced] + new
    return chosen
