"""The small spaces and problems that the checks run on."""

import contextlib
import copy
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

import edaforge as ef
from edaforge.plugin.registry import registry
from edaforge.spaces.descriptions import is_basic
from edaforge.spaces.encoding import encoding_of
from edaforge.testing.partners import with_partners

_EXAMPLE_SIZE = 6


def title_of(plugin: Any) -> str:
    """Its kind and name, to start a sentence."""
    return f"{plugin.kind.capitalize()} '{getattr(plugin, 'name', type(plugin).__name__)}'"


def fail(plugin: Any, fault: str) -> NoReturn:
    """Unlike `assert`, this survives `python -O`."""
    raise AssertionError(f"{title_of(plugin)} {fault}.")


def require(condition: Any, plugin: Any, fault: str) -> None:
    """Fail unless the condition holds."""
    if not condition:
        fail(plugin, fault)


@contextlib.contextmanager
def faults_reported(situation: str) -> Iterator[None]:
    """Any exception becomes a failed check, which says where it arose."""
    try:
        yield
    except AssertionError:
        raise
    except Exception as error:
        raise AssertionError(f"{situation}: {type(error).__name__}: {error}") from error


def example_of(kind: type[ef.Space]) -> ef.Space | None:
    """A small space of this class, if a size is all that it takes."""
    try:
        return kind(_EXAMPLE_SIZE)  # type: ignore[call-arg, arg-type]
    except (TypeError, ef.InputError):
        return None


def unit_rows(space: Any, rows: np.ndarray) -> np.ndarray:
    """The entries on a scale from about 0 to 1."""
    if is_basic(space) and space.domain != "discrete":
        return ef.Mixed.of(space).to_unit(rows)
    low, high = _ranges(space)
    return (rows - low) / np.where(high > low, high - low, 1)


@functools.lru_cache(maxsize=32)
def _ranges(space: ef.Space) -> tuple[np.ndarray, np.ndarray]:
    rows = np.asarray(space.sample(200, np.random.default_rng(0)), float)
    return rows.min(axis=0), rows.max(axis=0)


class Chain(ef.Problem):
    """Neighbouring variables interact. It counts its calls, and refuses rows outside its space."""

    def __init__(
        self, space: Any, flaw: str = "", constrained: bool = False, objectives: int = 1
    ) -> None:
        self.space, self.flaw, self.calls = space, flaw, 0
        self._encoding = encoding_of(space)
        if constrained:
            self.constraints = {"type": "ineq", "fun": self._slack}
        if objectives > 1:
            self.direction = ["minimize"] * objectives

    def _unit(self, xs: Any) -> np.ndarray:
        return unit_rows(self._encoding.space, self._encoding.encode(xs, "the rows to evaluate"))

    def _slack(self, x: Any) -> float:
        return float(self._unit([x])[0, ::2].mean() - 0.45)

    def evaluate(self, xs: Any) -> np.ndarray:
        unit = self._unit(xs)
        self.calls += len(unit)
        values = np.zeros(len(unit))
        for left, right in zip(unit.T, [*unit.T[1:], 0.5], strict=True):
            values += np.abs(left + right - 0.9) + 0.25 * left * right
        if self.flaw == "constant":
            values[:] = 1
        if self.flaw == "NaN and infinite":
            values = np.where(unit[:, 0] > 0.7, np.nan, np.where(unit[:, -1] > 0.8, np.inf, values))
        if isinstance(self.direction, str):
            return values
        return np.column_stack((values, 2 * unit[:, 0] + unit[:, -1] - values))


@dataclass(frozen=True)
class Job:
    """A problem, with all the plugins of a run on it."""

    space: Any
    parts: Sequence[Any]
    needs_terms: bool = False
    constrained: bool = False
    objectives: int = 1

    def problem(self, flaw: str = "") -> Any:
        """A new one each time."""
        if self.needs_terms and domain_of(self.space) == "permutation":
            return ef.plugin("tsp", n=9, seed=1)
        if self.needs_terms:
            return ef.plugin("ising", n=36, seed=1)
        return Chain(self.space, flaw, self.constrained, self.objectives)

    def fresh_parts(self) -> list[Any]:
        """Copies that no run has touched."""
        return copy.deepcopy(list(self.parts))


class Cases:
    """What one plugin is checked on, by its declarations. Each of its domains must have a case."""

    def __init__(self, plugin: Any, own_spaces: Sequence[Any], partners: Sequence[Any]) -> None:
        self.plugin, self.partners, self._own_spaces = plugin, partners, own_spaces

    @functools.cached_property
    def spaces(self) -> list[Any]:
        """Spaces as a user gives them, but for those that the plugin refuses."""
        plugin, spaces = self.plugin, []
        domains = plugin.domains
        if plugin.needs_terms and plugin.works_on("discrete"):
            domains = ("discrete",)
        own = {domain_of(space) for space in self._own_spaces}
        require(domains is None or domains, plugin, "has no case to run: its `domains` is empty")
        for domain in sorted(own):
            require(plugin.works_on(domain), plugin, f"does not list '{domain}' in its `domains`")
        for domain in domains or sorted({"discrete", "real", *own, *_registered_domains()}):
            offered = [space for space in self._own_spaces if domain_of(space) == domain]
            offered = offered or _usual_spaces(domain, plugin)
            spaces += (accepted := [space for space in offered if accepts(plugin, space)])
            advice = "Pass a small space of that domain as `spaces=[...]`"
            require(accepted, plugin, f"has no case to run for its domain '{domain}'. {advice}")
        return spaces

    @property
    def row_spaces(self) -> list[Any]:
        """The same spaces, as plugins see them."""
        return [encoding_of(space).space for space in self.spaces]

    def jobs(self) -> list[Job]:
        """On each space, the plainest job that the plugin takes on."""
        jobs: list[Job] = []
        refusals: dict[str, str] = {}
        for space in self.spaces:
            parts = with_partners(self.plugin, encoding_of(space).space, self.partners)
            plain = Job(space, parts, self.plugin.needs_terms)
            for job in (plain, *_harder(plain)):
                if (refusal := _refusal(job)) is None:
                    jobs.append(job)
                    break
                refusals.setdefault(domain_of(space), refusal)
        served = {domain_of(job.space) for job in jobs}
        owed = {*(self.plugin.domains or ()), *map(domain_of, self._own_spaces)}
        for domain, refusal in refusals.items():
            if domain not in served and (domain in owed or not jobs):
                fail(self.plugin, f"has no case to run on {domain} variables. {refusal[:-1]}")
        return jobs

    def harder_jobs(self) -> list[Job]:
        """With a constraint, and with two objectives, where the plugin takes them on."""
        by_domain = {domain_of(job.space): job for job in self.jobs()}
        jobs = [job for plain in by_domain.values() for job in _harder(plain)]
        return [job for job in jobs if _refusal(job) is None]


def domain_of(space: Any) -> str:
    """The domain of a space as a user gives it."""
    return encoding_of(space).space.domain


def accepts(plugin: Any, space: Any) -> bool:
    """Whether its `check_space`, if it has one, lets this space pass."""
    try:
        getattr(plugin, "check_space", bool)(encoding_of(space).space)
    except ef.InputError:
        return False
    return True


def _harder(job: Job) -> list[Job]:
    return [] if job.needs_terms else [replace(job, constrained=True), replace(job, objectives=2)]


def _refusal(job: Job) -> str | None:
    try:
        optimizer = ef.Optimizer(job.problem(), plugins=job.fresh_parts(), population=24, rng=0)
    except ef.InputError as error:
        return str(error)
    is_relaxed = not job.needs_terms and optimizer.encoding.space.domain != domain_of(job.space)
    return "One of its parts or partners does not work on them." if is_relaxed else None


def _usual_spaces(domain: str, plugin: ef.Plugin) -> list[Any]:
    """Bits, unequal categories, unequal bounds, and the spaces that plugins supply."""
    if domain == "discrete":
        return [ef.Binary(12), ef.Categorical([3, 2, 1, 4, 5, 3, 4, 4])]
    if domain == "real":
        return [ef.Real([-5, 0, 100, -1e-3], [5, 1, 300, 1e-3])]
    if domain == "mixed":
        when = {"kind": ["a", "b"]} if plugin.kind in ("search", "algorithm") else None
        numbers = {"rate": ef.Real(-2, 3), "count": ef.Integer(0, 40, when=when)}
        return [{**numbers, "kind": ef.Choice(["a", "b", "c"]), "flag": ef.Choice([False, True])}]
    if domain == "product":
        return [{"part": space, "rate": ef.Real(-2, 3)} for space in _registered_spaces()[:1]]
    return [space for space in _registered_spaces() if space.domain == domain]


def _registered_domains() -> list[str]:
    """One is enough to show that a plugin for every space does not look inside a row."""
    return [space.domain for space in _registered_spaces()[:1]]


def _registered_spaces() -> list[ef.Space]:
    examples = []
    for item in registry().all():
        if item.kind == "space":
            with contextlib.suppress(ef.PluginError):  # it fails its own checks
                examples.append(example_of(item.load()))
    return [space for space in examples if space is not None]


def same_course(first: ef.Result, second: ef.Result) -> bool:
    """Whether two runs agree in everything but their times."""
    columns = [name for name in first.history.columns if name in _COURSE]
    return np.array_equal(_numbers(first.x), _numbers(second.x)) and all(
        np.array_equal(first.history[name], second.history[name], equal_nan=True)
        for name in columns
    )


_COURSE = {"nfev", "best", "mean", "variance", "distinct", "front", "hypervolume"}


def _numbers(x: Any) -> Any:
    """A dict may hold arrays, which `==` cannot compare."""
    if isinstance(x, dict):
        return {name: np.asarray(value).tolist() for name, value in x.items()}
    return [_numbers(each) for each in x] if isinstance(x, list) else x
