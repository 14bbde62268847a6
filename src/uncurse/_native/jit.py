"""How Python becomes machine code here: every compiled function goes through here."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any

import numba

from uncurse._native import cache

# Spelled out, because Numba otherwise inherits options from whichever caller compiles first.
# Without its runtime Numba counts no references, so kernels allocate nothing: callers pass scratch.
_OPTIONS: dict[str, Any] = {"fastmath": False, "error_model": "numpy"}
_PRIVATE_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
with contextlib.suppress(ImportError, AttributeError):
    from numba.core.cpu import CPUTargetOptions

    _OPTIONS |= {name: value for name, value in _PRIVATE_OPTIONS.items() if hasattr(CPUTargetOptions, name)}

# The lock is private to Numba, and Windows has no fork.
with contextlib.suppress(ImportError, AttributeError):
    from numba.core.compiler_lock import global_compiler_lock as lock

    # A child forked while another thread compiles would inherit this lock, held for ever.
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that Python calls. It is serial, releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    if str(function.__module__).startswith("uncurse."):  # the cache sees no edit to any other source
        cache.attach(dispatcher, function)
    return dispatcher


def kernel_around[Function: Callable[..., object]](
    inner: Callable[..., object], function: Function
) -> Function:
    """Compile a closure over `inner`. The cache goes by names, so it takes that one's into its own."""
    function.__module__ = inner.__module__
    function.__qualname__ = f"{function.__name__}_{inner.__qualname__.replace('.<locals>.', '_')}"
    return kernel(function)


def bound[Result](
    function: Callable[..., Result], *arguments: Any, later: tuple[Any, ...] = ()
) -> Callable[..., Result]:
    """Bind a kernel's first arguments, and settle its types now rather than at each call.

    Numba then checks nothing. So the remaining arguments must always have the types of those in `later`.
    """
    signature = tuple(map(numba.typeof, (*arguments, *later)))
    return functools.partial(function.compile(signature), *arguments)  # type: ignore[attr-defined]


def helper[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
