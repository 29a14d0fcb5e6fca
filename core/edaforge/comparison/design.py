"""The algorithms and problems of a comparison, checked before anything runs."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from edaforge.comparison.growth import Size
from edaforge.comparison.indicators import stages_of
from edaforge.comparison.resolution import resolution_of
from edaforge.comparison.trial import Goal, Key, Trial, threshold_of
from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import instantiate
from edaforge.plugin.registry import load_plugins, registry
from edaforge.run.arguments import objectives_of
from edaforge.run.constraints import Constraints
from edaforge.run.identity import record_of, versions
from edaforge.run.objective import FunctionProblem, as_problem
from edaforge.run.optimizer import Optimizer
from edaforge.run.settings import Settings
from edaforge.spaces.encoding import encoding_of
from edaforge.spaces.variables import plain
from edaforge.steps.interfaces import Problem
from edaforge.support.errors import InputError, PluginError, suggest
from edaforge.support.options import build_options

#: The keywords of `optimize` that a comparison, an algorithm or a problem may set.
SETTINGS = tuple(field.name for field in dataclasses.fields(Settings) if field.name != "seed")
_FUNCTION_KEYS = ("objective", "space", "direction", "vectorized", "objectives")


@dataclass(frozen=True)
class Entry:
    """An algorithm's plugins or one problem, with the settings that go with it."""

    plugins: list[Any]
    settings: dict[str, Any]
    constraints: Any = None

    def record(self) -> dict[str, Any]:
        """What decides its results, as JSON data."""
        plugins = [_plugin_record(part) for part in self.plugins]
        count = len(Constraints(self.constraints))
        return {"plugins": plugins, "settings": self.settings, "constraints": count}


@dataclass(frozen=True)
class Design:
    """All that a worker needs to run any trial."""

    algorithms: dict[str, Entry]
    problems: dict[str, Entry]
    settings: dict[str, Any]
    #: The files and modules of plugins, which a worker process has yet to load.
    sources: list[str]
    #: By problem and then algorithm: the plugins and settings that a run of the two gets.
    resolved: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, algorithms: Any, problems: Any, settings: Mapping[str, Any]) -> Self:
        """Raises an error if any algorithm does not fit any problem."""
        design = cls(
            _labelled(algorithms, _algorithm, "algorithm"),
            _labelled(problems, _problem, "problem"),
            _checked(settings, "the comparison"),
            list(dict.fromkeys(registry().sources)),
        )
        for problem in design.problems:
            for algorithm in design.algorithms:
                objective, keywords = design.arguments(problem, algorithm)
                try:
                    resolution = resolution_of(Optimizer(objective, **keywords))
                except InputError as error:
                    raise type(error)(f"{algorithm} on {problem}: {error}") from None
                design.resolved.setdefault(problem, {})[algorithm] = resolution
        return design

    def arguments(self, problem: str, algorithm: str) -> tuple[Problem, dict[str, Any]]:
        """For `optimize`. Settings rank: the algorithm's, the problem's, the shared ones."""
        task, method = self.problems[problem], self.algorithms[algorithm]
        parts = {"plugins": method.plugins, "constraints": task.constraints}
        return task.plugins[0], self.settings | task.settings | method.settings | parts

    def goal(self, problem: str) -> Goal | None:
        entry = self.problems[problem]
        if len(objectives_of(None, None, entry.plugins[0])) > 1:
            return None
        return goal_of((self.settings | entry.settings).get("target"), entry.plugins[0].optimum)

    def goals(self) -> dict[str, Goal | None]:
        return {problem: self.goal(problem) for problem in self.problems}

    def sizes(self) -> dict[str, Size]:
        return {label: size_of(entry.plugins[0]) for label, entry in self.problems.items()}

    def threshold(self, problem: str) -> float | None:
        """The worst value that is a success, if the problem has a goal."""
        goal = self.goal(problem)
        direction = self.problems[problem].plugins[0].direction
        return None if goal is None else threshold_of(goal, direction)


def goal_of(target: float | None, optimum: float | None) -> Goal | None:
    """The target or else the known optimum, with the word for it."""
    if target is not None:
        return "target", target
    return None if optimum is None else ("optimum", float(optimum))


def size_of(problem: Problem) -> Size:
    """Its family is its name, with the options that choose neither a size nor an instance."""
    is_instance = not str(getattr(problem.options, "file", "")).endswith(".py")
    family = _name(problem, without=("n", "space", "seed", *["file"] * is_instance))
    if type(problem) is FunctionProblem and family == "<lambda>":
        family += f" of line {problem.function.__code__.co_firstlineno}"
    return Size(family, encoding_of(problem.space).space.n)


def run_trial(design: Design, key: Key) -> Trial:
    """One serial run, the same as `optimize` gives with that seed."""
    from edaforge.run.api import optimize

    for source in design.sources:
        if source not in registry().sources:
            load_plugins(source)
    problem, algorithm, seed, population = key
    objective, keywords = design.arguments(problem, algorithm)
    if population:
        keywords["population"] = population
    try:
        result = optimize(objective, rng=seed, **keywords)
    except Exception as error:
        run = f"{algorithm} on {problem}, seed {seed}" + f", population {population}" * bool(
            population
        )
        if type(error) in (InputError, PluginError):
            error.args = (f"{run}: {error}",)
        else:  # as `add_note`, which a frozen class of the user's would refuse
            vars(error).setdefault("__notes__", []).append(f"In the run of {run}.")
        raise
    threshold = design.threshold(problem)
    more: dict[str, Any] = {"population": population, "versions": versions()}
    if result.front is not None:
        stages = stages_of(result, objective.front(), bool(keywords.get("noisy")))
        more |= {"directions": result.direction, "stages": stages}
    return Trial.of(problem, algorithm, result, threshold, **more)


def _labelled(given: Any, build: Callable[[Any], Entry], what: str) -> dict[str, Entry]:
    if isinstance(given, Mapping):
        labelled = [(str(label), build(item)) for label, item in given.items()]
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str)
        labelled = [(_label(entry), entry) for entry in map(build, given if several else [given])]
    if not labelled:
        raise InputError(f"A comparison needs at least one {what}.")
    entries: dict[str, Entry] = {}
    for label, entry in labelled:
        if entries.setdefault(label, entry) is not entry:
            raise InputError(f"Two {what}s are called '{label}'. Give each a label of its own.")
    return entries


def _algorithm(item: Any) -> Entry:
    given = dict(item) if isinstance(item, Mapping) else {"plugins": item}
    plugins = instantiate(
        [*instantiate(given.pop("algorithm", None)), *instantiate(given.pop("plugins", None))]
    )
    for part in plugins:
        if part.kind in ("backend", "problem"):
            raise InputError(f"'{part.name}' is a {part.kind}, not a part of an algorithm.")
    if "target" in given:
        raise InputError("A target belongs to a problem or to the comparison, not to an algorithm.")
    return Entry(plugins, _checked(given, "an algorithm", ("algorithm", "plugins")))


def _problem(item: Any) -> Entry:
    if isinstance(item, tuple):
        item = dict(zip(_FUNCTION_KEYS, item, strict=False))
    given = dict(item) if isinstance(item, Mapping) else {"objective": item}
    objective, space, direction, vectorized, count = (given.pop(k, None) for k in _FUNCTION_KEYS)
    objective = instantiate(objective)[0] if isinstance(objective, str) else objective
    if isinstance(objective, Plugin) and objective.kind != "problem":
        raise InputError(f"Plugin '{objective.name}' is not a problem.")
    problem = as_problem(objective, space, direction, vectorized, count)
    objectives_of(direction, count, problem)
    constraints = given.pop("constraints", None)
    settings = _checked(given, "a problem", (*_FUNCTION_KEYS, "constraints"))
    return Entry([problem], settings, constraints)


def _checked(given: Mapping[str, Any], owner: str, others: tuple[str, ...] = ()) -> dict[str, Any]:
    for name in given.keys() - set(SETTINGS):
        hint = suggest(str(name), (*SETTINGS, *others))
        raise InputError(f"Unknown setting '{name}' of {owner}. {hint}")
    values = vars(build_options(Settings, given, owner))
    return {name: values[name] for name in SETTINGS if given.get(name) is not None}


def _label(entry: Entry) -> str:
    names = " + ".join(map(_name, entry.plugins)) or "auto"
    return " ".join([names, *(f"{name}={value}" for name, value in entry.settings.items())])


def _name(part: Plugin, without: tuple[str, ...] = ()) -> str:
    """With the options that are not at their defaults."""
    if type(part) is FunctionProblem:
        function = part.function
        return getattr(function, "__name__", None) or str(plain(function))
    changed = [
        f"{field.name}={plain(value) if isinstance(value, Plugin) else value}"
        for field in dataclasses.fields(part.options)
        if (value := getattr(part.options, field.name)) is not field.default
        and str(value) != str(field.default)
        and field.name not in without
    ]
    return " ".join([part.name, *changed])


def _plugin_record(part: Plugin) -> dict[str, Any]:
    record = record_of(part)
    if type(part) is FunctionProblem:
        space = plain(encoding_of(part.space).describe())
        record["options"] = {"function": _name(part), "space": space, "direction": part.direction}
    return record
