"""The disk cache of compiled kernels.

Numba's own cache misses changes to a callee in another file, shares an unlocked index between
processes, and raises where no folder is writable. This one keeps one file per kernel, named by a hash
of all that shapes the code and renamed into place, so there is no index and nothing to lock.

It uses interfaces that are private to Numba. Where one has changed, each process compiles its own kernels.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs

log = logging.getLogger("uncurse.compile")

_DIGITS, _VERSIONS_KEPT = 16, 8


@functools.cache
def source_digest() -> str:
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {llvmlite.__version__}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:_DIGITS]


def cache_folder() -> Path:
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir(), "uncurse")


def _prune(folder: Path) -> None:
    """Delete the oldest caches: each upgrade of this package or of Numba leaves one behind."""
    versions = sorted(folder.glob("[0-9a-f]" * _DIGITS), key=os.path.getmtime)
    for old in versions[:-_VERSIONS_KEPT]:
        shutil.rmtree(old, ignore_errors=True)


def attach(dispatcher: Any, function: Callable[..., object]) -> None:
    """Give a Numba dispatcher this cache, if it has a place for one."""
    if (own := getattr(dispatcher, "_cache", None)) is not None:
        dispatcher._cache = KernelCache(function, own)


@contextlib.contextmanager
def _optional(action: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        log.info("Cannot %s compiled code with this version of Numba (%s)", action, error)


class KernelCache:
    """Stands in for the cache of one Numba dispatcher."""

    def __init__(self, function: Callable[..., object], own: Any) -> None:
        self._own = own
        self._name = f"{function.__module__}.{function.__qualname__}"
        self.cache_path = cache_folder() / source_digest()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)  # Numba's own cache does nothing, whatever else is asked of it

    def _file(self, signature: Any, codegen: Any) -> Path:
        variant = f"{signature} {codegen.magic_tuple()} {numba.config.BOUNDSCHECK} {numba.config.OPT}"
        return self.cache_path / f"{self._name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError), _optional("load"):
            from numba.core.compiler import CompileResult
            from numba.core.runtime import rtsys

            stored = self._file(signature, context.codegen()).read_bytes()
            checksum, payload = stored[:32], stored[32:]
            if hashlib.sha256(payload).digest() == checksum:
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(payload))
        log.info("Compiling %s for this CPU", self._name)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with _optional("keep"):
            from numba.core import serialize

            self._write(self._file(signature, compiled.codegen), serialize.dumps(compiled._reduce()))

    def _write(self, file: Path, payload: bytes) -> None:
        partial = self.cache_path / uuid.uuid4().hex
        try:
            if not self.cache_path.is_dir():
                self.cache_path.mkdir(mode=0o700, parents=True, exist_ok=True)
                _prune(self.cache_path.parent)
            partial.write_bytes(hashlib.sha256(payload).digest() + payload)
            partial.replace(file)
        except OSError as error:
            log.info("Cannot keep compiled code (%s); set NUMBA_CACHE_DIR to a writable folder", error)
            with contextlib.suppress(OSError):
                partial.unlink()
