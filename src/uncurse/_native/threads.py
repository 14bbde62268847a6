"""Threads that are safe under concurrent callers, `fork` and Ctrl-C.

Kernels are serial and short, and run on one pool of Python threads. The calling thread always works
too, so a call makes progress however busy the pool is, and sees Ctrl-C between two kernels.
"""

import contextlib
import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from threadpoolctl import ThreadpoolController

Progress = Callable[[str, float], None]

MAX_THREADS = 256
# In nanoseconds of work:
WORTH_A_THREAD = 200e3
UNINTERRUPTED = 50e6  # the most between two chances to stop

_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")
# These BLAS libraries use every core by default, unless a variable of their own says otherwise.
_BLAS_VARIABLES = {"openblas": ("OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS"), "mkl": ("MKL_NUM_THREADS",)}


@functools.cache
def process_cores() -> int:
    """Count the cores that this process may use, given its affinity and its container's quota."""
    from joblib import cpu_count

    return min(cpu_count(), MAX_THREADS)


def available_cores() -> int:
    """Count the cores that threads may use now: `process_cores`, within the caller's limits.

    OMP_NUM_THREADS and NUMBA_NUM_THREADS are limits, and joblib sets both in its workers.
    `threadpool_limits` leaves no trace but in the libraries that it has limited, so they are asked.
    """
    cores = min(process_cores(), *(_thread_count(os.environ.get(name, "")) for name in _LIMIT_VARIABLES))
    for library, usual in _limitable_libraries(len(sys.modules)):
        if cores > 1 and library.get_num_threads() < usual:  # but `serial_blas` may be the cause
            threads = serial_blas.threads_outside(library)
            cores = min(cores, max(threads, 1)) if threads < usual else cores
    return cores


@functools.lru_cache(maxsize=8)
def _thread_count(setting: str) -> int:
    """Read a variable such as OMP_NUM_THREADS, which may list a count for each level of nesting."""
    first = setting.partition(",")[0].strip()
    return int(first) if first.isdecimal() and int(first) else MAX_THREADS


@functools.lru_cache(maxsize=1)
def _limitable_libraries(modules: int) -> list[tuple[Any, int]]:
    """List the threaded libraries, each with the threads that it has when the caller sets no limit.

    An import may load another library, so the number of `modules` renews the list.
    """
    libraries = []
    for library in ThreadpoolController().lib_controllers:
        if library.user_api == "openmp":
            libraries.append((library, process_cores()))
        elif variables := _BLAS_VARIABLES.get(library.internal_api):
            asked = min(process_cores(), *(_thread_count(os.environ.get(name, "")) for name in variables))
            libraries.append((library, serial_blas.threads_granted(library, asked)))
    return libraries


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="uncurse")  # threads start on demand


_forks = 0  # between the first process and this one; asking for the process's id would cost a system call


def _count_fork() -> None:
    global _forks
    _forks += 1


class ForkSafeLock:
    """A lock that is free in a forked child, where the thread that held it no longer exists."""

    def __init__(self) -> None:
        self._by_process = {_forks: threading.Lock()}

    def __enter__(self) -> None:
        (self._by_process.get(_forks) or self._by_process.setdefault(_forks, threading.Lock())).acquire()

    def __exit__(self, *exception: object) -> None:
        self._by_process[_forks].release()


class _SerialBlas:
    """Holds BLAS to one thread while any caller is inside: its own threads would spin on our cores."""

    def __init__(self) -> None:
        self._lock = ForkSafeLock()
        self._users = 0
        self._before: list[tuple[Any, int]] = []

    @functools.cached_property
    def _libraries(self) -> list[Any]:
        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._before = [(library, library.get_num_threads()) for library in self._libraries]
            self._users += 1
            for library in self._libraries:  # in every thread, as OpenMP builds keep a count for each
                library.set_num_threads(1)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore()

    def threads_outside(self, library: Any) -> int:
        """Count the threads that a library has when no caller is inside."""
        with self._lock:
            for held, threads in self._before if self._users else []:
                if held.filepath == library.filepath:
                    return threads
            return library.get_num_threads()

    def threads_granted(self, library: Any, asked: int) -> int:
        """Count the threads that a library takes if asked, which are fewer if it was built for fewer."""
        with self._lock:
            if (before := library.get_num_threads()) >= asked:
                return asked
            library.set_num_threads(asked)
            granted = library.get_num_threads()
            library.set_num_threads(before)
            return granted

    def _restore(self) -> None:
        for library, threads in self._before:
            library.set_num_threads(threads)

    def forget_users(self) -> None:
        if self._users:
            self._users = 0
            self._restore()


serial_blas = _SerialBlas()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=serial_blas.forget_users)


class _AbandonedError(Exception):
    """Unwinds a thread after another thread of its team has failed."""


class Team:
    """The threads that work on one call, and its report of progress, which reaches 1 as `with` ends.

    A size of -1 means `available_cores`, which are counted when the size is first needed.
    """

    __slots__ = ("_activity", "_done", "_failures", "_lock", "_progress", "_size")

    def __init__(self, size: int, progress: Progress | None = None, activity: str = "") -> None:
        self._size, self._progress = size, progress
        self._failures: list[BaseException] = []
        if progress is not None:
            self._activity, self._done, self._lock = activity, 0.0, threading.Lock()

    @property
    def size(self) -> int:
        if self._size == -1:
            self._size = available_cores()
        return self._size

    def __enter__(self) -> "Team":
        return self

    def __exit__(self, *exception: object) -> None:
        progress, self._progress = self._progress, None
        if progress is not None and self._done:
            with self._lock:
                progress(self._activity, 1.0)

    def run[Part](self, task: Callable[[Part], object], parts: Iterable[Part]) -> None:
        """Call `task` on every part. The first failure stops the rest, and is raised here."""
        listed = list(parts)
        if len(listed) > 1:
            self._run_together(task, deque(listed))
        elif listed and not self._failures:
            try:
                task(listed[0])
            except BaseException as failure:
                self._failures.append(failure)
        if self._failures:
            raise self._failures[0]

    def _run_together[Part](self, task: Callable[[Part], object], waiting: deque[Part]) -> None:
        def work() -> None:
            try:
                while not self._failures:
                    try:
                        part = waiting.popleft()
                    except IndexError:
                        return
                    task(part)
            except BaseException as failure:
                self._failures.append(failure)

        # Helpers sign in themselves: a `submit` that fails may have queued its work all the same.
        finishes: list[threading.Event] = []

        def assist() -> None:
            finishes.append(finished := threading.Event())
            work()
            finished.set()

        try:
            with contextlib.suppress(RuntimeError):  # no thread can start, so this one does it all
                for _ in range(min(self.size, len(waiting)) - 1):
                    _pool().submit(assist)
            work()
            # After Ctrl-C the others stop by themselves, and a user's function may take long to return.
            if finishes and not any(
                isinstance(failure, KeyboardInterrupt | SystemExit) for failure in self._failures
            ):
                for finished in finishes:
                    finished.wait()
        except BaseException as interruption:
            self._failures.append(interruption)

    def check(self) -> None:
        """Long tasks call this between kernels, to stop soon after a failure or Ctrl-C."""
        if self._failures:
            raise _AbandonedError

    def advance(self, share: float) -> None:
        """Report that another `share` of the call is done."""
        if self._progress is None or not share:
            return
        with self._lock:
            if self._progress is not None:  # the call may have ended while this thread waited
                self._done += share
                self._progress(self._activity, min(self._done, 0.999))

    def split(self, count: int, *, most: int, least: int = 1) -> list[slice]:
        """Cut `count` things into even runs of at most `most`, shared out if each can have `least`."""
        runs = -(-count // max(most, 1))
        if (most_runs := count // max(least, 1)) > runs:
            runs = min(-(-runs // self.size) * self.size, most_runs)
        return [slice(count * run // runs, count * (run + 1) // runs) for run in range(runs)]

    def share_out(self, count: int, nanoseconds_each: float) -> list[slice]:
        """`split` into runs that are short enough to stop soon, and long enough to pay for their threads."""
        return self.split(
            count, most=int(UNINTERRUPTED / nanoseconds_each), least=int(WORTH_A_THREAD / nanoseconds_each)
        )

    def taper(self, count: int, *, most: int, least: int) -> list[slice]:
        """Cut `count` things into runs that shorten towards the end, so that the threads finish together."""
        if count <= 2 * least or self.size == 1 or count <= 2 * least * self.size:
            return self.split(count, most=most, least=least // 2)
        runs, start = [], 0
        while start < count:
            length = min(max((count - start) // (self.size + 1), least), most)
            stop = count if count - start < length + least // 2 else start + length
            runs.append(slice(start, stop))
            start = stop
        return runs
