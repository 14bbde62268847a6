"""A progress bar on standard error."""

import sys
import time
from typing import Any

from uncurse._native.threads import Progress

_PATIENCE = 2.0  # seconds before a bar that nobody asked for


class _Bar:
    """Shows one activity, from `delay` seconds on until it reports 1."""

    def __init__(self, delay: float) -> None:
        self._due = time.monotonic() + delay
        self._display: Any = None

    def __call__(self, activity: str, done: float) -> None:
        if self._display is None:
            if done >= 1 or time.monotonic() < self._due:
                return
            if not (sys.stderr is not None and sys.stderr.isatty()) and "IPython" not in sys.modules:
                return  # without the time that Rich takes to load
            from rich.console import Console
            from rich.progress import Progress as Display

            console = Console(stderr=True)
            hidden = not (console.is_jupyter or (sys.stderr is not None and sys.stderr.isatty()))
            self._display = Display(console=console, transient=True, redirect_stdout=False, disable=hidden)
            self._task = self._display.add_task(activity, total=1)
            self._display.start()
        self._display.update(self._task, completed=done)
        if done >= 1 and not self._display.disable:
            self._display.stop()


def reporter(progress: Progress | bool | None, *, may_be_slow: bool) -> Progress | None:
    """Return the function that one activity reports to, given an index's `progress` argument."""
    if progress is None:
        return _Bar(_PATIENCE) if may_be_slow else None
    if isinstance(progress, bool):
        return _Bar(0) if progress else None
    return progress
