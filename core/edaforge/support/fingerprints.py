"""A digest of everything that a kernel's machine code depends on.

numba builds callees, constants and record layouts into a kernel, wherever they were defined. So
the digest covers the values that a kernel names, and all the source of the packages they are from.
"""

import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import llvmlite
import numba
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.types.abstract import Type
from numba.core.types.containers import BaseTuple

# A version stands for the source of these, and of Python's own library.
_TOOLS = {tool.__name__: tool.__version__ for tool in (llvmlite, numba, np)}
_VERSIONED = sys.stdlib_module_names | _TOOLS.keys()
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE")


def fingerprint(*values: object) -> bytes:
    """Equal in two processes only if compiling with these values would give the same code."""
    settings = [getattr(numba.config, name) for name in _SETTINGS]
    digest = hashlib.sha256(repr((sys.version, _TOOLS, settings)).encode())
    digest.update(source_digest("edaforge"))
    for piece in _describe(values, set()):
        digest.update(piece if isinstance(piece, bytes) else piece.encode())
        digest.update(b"\0")
    return digest.digest()


def source_digest(module: str | None) -> bytes:
    """Covers every source file of the package that `module` is in, as it was at the first call."""
    package = str(module).partition(".")[0]
    return b"" if package in _VERSIONED else _package_digest(package)


@functools.cache
def _package_digest(package: str) -> bytes:
    digest = hashlib.sha256()
    for file in _source_files(sys.modules.get(package)):
        try:
            digest.update(hashlib.sha256(file.read_bytes()).digest())
        except OSError:  # What cannot be read cannot have been imported.
            continue
    return digest.digest()


def _source_files(module: ModuleType | None) -> Iterator[Path]:
    if file := getattr(module, "__file__", None):
        yield Path(file)
    for root in getattr(module, "__path__", ()):
        for folder, inner, names in os.walk(root):
            inner[:] = sorted(filter(str.isidentifier, set(inner) - {"__pycache__"}))
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))


def _describe(value: object, seen: set[object]) -> Iterator[str | bytes]:
    """Pieces that tell this value from others, and hold no address."""
    yield type(value).__name__
    if isinstance(value, Dispatcher):
        options = (*value.targetoptions.items(), *value.locals.items())
        yield from _describe((value.py_func, options), seen)
    elif isinstance(value, _Intrinsic):
        yield from _describe(value._defn, seen)
    elif isinstance(value, FunctionType | type):
        yield from (f"{value.__module__}.{value.__qualname__}", source_digest(value.__module__))
        if value not in seen and source_digest(value.__module__):
            seen.add(value)
            yield from _describe(_contents(value), seen)
    elif isinstance(value, CodeType):
        yield from _describe((value.co_code, value.co_names, value.co_consts), seen)
    elif isinstance(value, np.ndarray):
        yield from (repr((value.dtype, value.shape)), value.tobytes())
    elif isinstance(value, tuple):
        yield repr((len(value), getattr(value, "_fields", None)))
        for item in value:
            yield from _describe(item, seen)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, BaseTuple):
        yield from _describe((getattr(value, "instance_class", None), value.types), seen)
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype):
        yield repr(value)
    elif isinstance(value, Type):
        yield value.name
    else:
        yield source_digest(getattr(value, "__module__", None))


def _contents(definition: FunctionType | type) -> object:
    """A class's fields or members, or a function's code and the values that it names."""
    if isinstance(definition, type):
        members = getattr(definition, "__members__", {})
        return getattr(definition, "_fields", None), *(member.value for member in members.values())
    names = sorted(_names_in(definition.__code__))
    named = [definition.__globals__.get(name) for name in names]
    named += [cell.cell_contents for cell in definition.__closure__ or ()]
    for value in named:  # The list grows, so that `package.module.CONSTANT` is followed.
        if isinstance(value, ModuleType) and source_digest(value.__name__):
            inner = [vars(value)[name] for name in names if name in vars(value)]
            named += [item for item in inner if not any(item is known for known in named)]
    return definition.__code__, definition.__defaults__, *named


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
