"""How Python becomes machine code here: every compiled function goes through here."""

import os
from collections.abc import Callable
from typing import TypeVar

import numba
from numba.core.compiler_lock import global_compiler_lock

from uncurse._native.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., object])

# Spelled out, because Numba otherwise inherits options from whichever caller compiles first.
# Without its runtime Numba counts no references, so kernels allocate nothing: callers pass scratch.
_OPTIONS = {"fastmath": False, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit this lock, held for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is serial, releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    if str(function.__module__).startswith("uncurse."):  # the cache sees no edit to any other source
        dispatcher._cache = KernelCache(function)
    return dispatcher


def kernel_around(inner: Callable[..., object], function: Function) -> Function:
    """A kernel from a closure over `inner`. It takes that one's name, which is what the cache goes by."""
    function.__module__, function.__qualname__ = inner.__module__, f"{function.__name__}{inner.__name__}"
    return kernel(function)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
