"""Keeps compiled kernels on disk, where it can. A run never depends on it.

Each specialisation has a file of its own, which is replaced whole. There is no index, so processes
that compile at the same moment need no lock. A file begins with a checksum of its content and of
the kernel's fingerprint: one that is stale or damaged is compiled again.
"""

import hashlib
import logging
import pickle
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import llvmlite.binding as llvm
import numba
from numba.core import caching, serialize, sigutils
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from edaforge.support.fingerprints import fingerprint, source_digest

_CHECKSUM_BYTES = hashlib.sha256().digest_size

#: Why kernels could not be written.
failures: list[OSError] = []


class KernelCache(caching.NullCache):
    """Takes the place of numba's cache, which looks only at the kernel's own file."""

    def __init__(self, kernel: Dispatcher) -> None:
        self._kernel = kernel
        # The source is read now, before an upgrade can make it differ from what was imported.
        source_digest("edaforge")
        source_digest(kernel.py_func.__module__)

    def load_overload(self, sig: object, target_context: BaseContext) -> CompileResult | None:
        for path in self._paths(sig):
            with suppress(OSError):
                content = path.read_bytes()
                payload = content[_CHECKSUM_BYTES:]
                if content[:_CHECKSUM_BYTES] == self._checksum(sig, payload):
                    return _rebuild(payload, target_context)
        return None

    def save_overload(self, sig: object, cres: CompileResult) -> None:
        paths = self._paths(sig)
        # Addresses, of a large array for instance, mean nothing to another process.
        if not paths or cres.library.has_dynamic_globals or cres.lifted:
            return
        payload = _serialise(cres)
        errors = []
        for path in paths:
            try:
                _write_whole(path, self._checksum(sig, payload) + payload)
                return
            except OSError as error:
                errors.append(OSError(error.errno, error.strerror, str(path.parent)))
        if not failures:
            logging.getLogger("edaforge").warning(
                "Compiled kernels cannot be kept in %s (%s), so the next run compiles them again. "
                "NUMBA_CACHE_DIR names another folder.",
                errors[0].filename,
                errors[0].strerror,
            )
        failures.extend(errors)

    def _checksum(self, sig: object, payload: bytes) -> bytes:
        arguments, _ = sigutils.normalize_signature(sig)
        return hashlib.sha256(fingerprint(self._kernel, arguments) + payload).digest()

    def _paths(self, sig: object) -> list[Path]:
        """Where the file may be, the preferred place first. A new version keeps the old name."""
        function = self._kernel.py_func
        source = function.__code__.co_filename
        arguments, _ = sigutils.normalize_signature(sig)
        takes_function = any(isinstance(kind, numba.types.Dispatcher) for kind in arguments)
        if takes_function or not Path(source).is_file():
            return []
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        variant = (
            function.__qualname__,
            arguments,
            closure and fingerprint(*closure),
            sys.implementation.cache_tag,
            self._kernel.targetctx.codegen().magic_tuple(),  # the processor and its features
        )
        tag = hashlib.sha256(repr(variant).encode()).hexdigest()[:20]
        name = f"{Path(source).stem}.{function.__code__.co_name.strip('<>')}.{tag}.kernel"
        places = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        if numba.config.CACHE_DIR:
            places = [caching.UserProvidedCacheLocator]
        return [Path(place(function, source).get_cache_path(), name) for place in places]


def _serialise(cres: CompileResult) -> bytes:
    module = cres.library._final_module
    symbols = [*module.functions, *module.global_variables]
    imports = [symbol.name for symbol in symbols if symbol.is_declaration]
    needed = [name for name in imports if not name.startswith("llvm.")]
    return pickle.dumps((needed, serialize.dumps(cres._replace(type_annotation="")._reduce())))


def _rebuild(payload: bytes, target_context: BaseContext) -> CompileResult:
    needed, result = pickle.loads(payload)
    rtsys.initialize(target_context)
    # Loading the rest of numba would take longer than a small run, and few kernels call into it.
    if not all(map(llvm.address_of_symbol, needed)):
        target_context.refresh()
    return CompileResult._rebuild(target_context, *pickle.loads(result))


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
