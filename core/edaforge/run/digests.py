"""Digests of an objective's code, and of the data that the code can reach."""

import contextlib
import dis
import functools
import hashlib
import inspect
import numbers
import random
import sys
import sysconfig
import time
import types
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from edaforge.plugin.registry import registry
from edaforge.run.constraints import Constraints
from edaforge.run.objective import FunctionProblem
from edaforge.steps.interfaces import Problem

#: Libraries whose functions compute from their arguments alone, but for those of `_READERS`.
_PURE = {"builtins", "math", "cmath", "operator", "_operator", "itertools", "functools", "time"}
_PURE |= {"random", "statistics", "numpy", "scipy", "numba", "edaforge", "typing", "collections"}
_READERS = {"open", "load", "loadtxt", "genfromtxt", "fromfile", "memmap", "io", "input"}
_READERS |= {"eval", "exec", "globals", "getattr", "__import__"}
_RANDOM = (np.random.Generator, np.random.RandomState, random.Random)
_MOST_VALUES, _MOST_DEPTH = 50_000, 40
_MOST_SECONDS_TO_REPEAT = 0.05


class Digest(NamedTuple):
    """Equal for a job that has not changed. Only if it `is_sealed` does the reverse hold too."""

    code: str
    data: str
    #: Whether all that the code can read is in the digests.
    is_sealed: bool


class Digests:
    """Those of a running job, whose objective may count or log its calls and so change its data."""

    def __init__(self, problem: Problem | None, constraints: Constraints) -> None:
        objective = problem.function if isinstance(problem, FunctionProblem) else problem
        self._job, started = (objective, constraints), time.monotonic()
        self.first = _Walk().digest(self._job)
        self._is_quick = time.monotonic() - started < _MOST_SECONDS_TO_REPEAT

    def so_far(self) -> dict[str, Any]:
        """Plain data: the digest of the code, and those of the data at the start and now."""
        is_useful = self._is_quick and self.first.is_sealed
        now = _Walk().digest(self._job) if is_useful else self.first
        return {"code": self.first.code, "data": [self.first.data, now.data]}


class _Walk:
    def __init__(self) -> None:
        self._code, self._data = hashlib.sha256(), hashlib.sha256()
        self._is_sealed = True
        self._seen: dict[int, Any] = {}
        self._count = self._depth = 0

    def digest(self, job: Any) -> Digest:
        self._visit(job)
        return Digest(self._code.hexdigest(), self._data.hexdigest(), self._is_sealed)

    def _visit_all(self, values: Iterable[Any]) -> None:
        for value in list(values):
            self._visit(value)

    def _visit(self, value: Any) -> None:
        self._count += 1
        if self._count > _MOST_VALUES or self._depth > _MOST_DEPTH:
            self._is_sealed = False
        elif value is None or isinstance(value, str | bytes | range | numbers.Number | np.generic):
            self._data.update(f"{value!r},".encode())
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            self._depth += 1
            try:
                self._visit_object(value)
            except Exception:  # users' objects may do anything when they are looked at
                self._is_sealed = False
            self._depth -= 1

    def _visit_object(self, value: Any) -> None:
        if type(value) is np.ndarray and not value.dtype.hasobject:
            content = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            self._data.update(f"{value.dtype}{value.shape}{zlib.crc32(content.data)}".encode())
        elif type(value) in (list, tuple):
            self._data.update(f"[{len(value)}".encode())
            self._visit_all(value)
        elif type(value) is dict:
            self._visit_all(value.items())
        elif isinstance(value, types.FunctionType):
            self._visit_function(value)
        elif isinstance(value, types.MethodType):
            self._visit_all((value.__func__, value.__self__))
        elif isinstance(value, functools.partial):
            self._visit_all((value.func, value.args, value.keywords))
        elif isinstance(value, type):
            self._visit_class(value)
        elif isinstance(value, types.ModuleType):
            self._name_library(value.__name__, "")
        elif isinstance(value, np.ufunc | types.BuiltinFunctionType):
            self._name_library(getattr(value, "__module__", None) or "numpy", value.__name__)
            self._visit(getattr(value, "__self__", None))
        elif callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            self._visit(value.__wrapped__)  # compiled or cached
        elif not isinstance(value, _RANDOM):
            self._visit_instance(value)

    def _visit_instance(self, value: Any) -> None:
        kind = type(value)
        self._visit(kind)
        # A library's object may keep anything outside its attributes.
        bases = (base for base in kind.__mro__[:-1] if base.__module__ != "abc")
        is_own = [not _is_library(base.__module__) for base in bases]
        self._is_sealed &= all(is_own) or kind.__module__ == Constraints.__module__
        self._is_sealed &= not hasattr(kind, "__slots__") or not kind.__slots__
        if any(is_own) or kind.__module__.partition(".")[0] == "edaforge":
            self._visit(vars(value))

    def _visit_class(self, kind: type) -> None:
        if _is_library(kind.__module__):
            self._name_library(kind.__module__, kind.__qualname__)
            return
        for name, member in list(vars(kind).items()):
            if isinstance(member, property | functools.cached_property):
                self._visit(member.fget if isinstance(member, property) else member.func)
            elif inspect.isfunction(member) or not name.startswith(("__", "_abc")):
                self._visit(getattr(member, "__func__", member))
        self._visit_all(kind.__bases__)

    def _visit_function(self, function: types.FunctionType) -> None:
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # it is empty
                self._visit(cell.cell_contents)
        if _is_library(module := function.__globals__.get("__name__", "")):
            self._name_library(module, function.__qualname__)
            return
        names = sorted(self._names_in(function.__code__))
        self._is_sealed &= _READERS.isdisjoint(names)
        self._visit_all((function.__defaults__, function.__kwdefaults__, vars(function)))
        self._visit_all(
            function.__globals__[name] for name in names if name in function.__globals__
        )

    def _names_in(self, code: types.CodeType) -> set[str]:
        """Digests the code, without its line numbers."""
        names = set(code.co_names)
        self._code.update(code.co_code + repr(code.co_names).encode())
        self._is_sealed &= dis.opmap["IMPORT_NAME"] not in code.co_code[::2]
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                names |= self._names_in(constant)
            else:  # the order of a set differs from one process to the next
                ordered = sorted(map(repr, constant)) if type(constant) is frozenset else constant
                self._code.update(repr(ordered).encode())
        return names

    def _name_library(self, module: str, name: str) -> None:
        self._data.update(f"{module}.{name}".encode())
        self._is_sealed &= module.partition(".")[0] in _PURE and name not in _READERS


@functools.cache
def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package in {"edaforge", *registry().packages}:
        return True
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return file.startswith((sysconfig.get_path("purelib"), sysconfig.get_path("platlib")))
