"""What a command says: results in words, and notices, warnings and errors on standard error."""

import contextlib
import errno
import logging
import os
import sys
import warnings
from collections.abc import Iterator

import typer

from uncurse._text import printable

BAD_INPUT = 1


def say(*lines: str) -> None:
    """Print a notice. It may quote the data or a file's name, so control characters are escaped."""
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def show(text: str) -> None:
    """Print a result. Control characters, and those that the terminal's encoding lacks, are escaped."""
    text = "\n".join(map(printable, text.split("\n")))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def spinner(activity: str, *, quiet: bool) -> contextlib.AbstractContextManager[object]:
    if quiet or not sys.stderr.isatty():
        return contextlib.nullcontext()
    from rich.console import Console

    return Console(stderr=True).status(activity)


class _CompileNotice(logging.Handler):
    """Explains the pause of a first run, once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        notice = record.getMessage()
        if notice.startswith("Compiling"):
            notice = "Compiling for this CPU. This takes a few seconds, and is kept for later runs."
        if notice not in self._said:
            self._said.add(notice)
            say(notice)


@contextlib.contextmanager
def plain_messages(*, quiet: bool) -> Iterator[None]:
    """Turn warnings and bad input into one line each."""
    log, notice = logging.getLogger("uncurse.compile"), _CompileNotice()
    if not quiet:
        log.setLevel(logging.INFO)
        log.addHandler(notice)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *rest, **more: say(f"Warning: {message}")
            yield
    except BrokenPipeError:
        raise  # the reader has had enough; Typer ends quietly
    except (ValueError, TypeError, OSError, MemoryError) as error:
        if _is_closed_pipe_of_windows(error):
            raise BrokenPipeError(errno.EPIPE, "Broken pipe") from None
        say(f"Error: {_describe(error)}")
        raise typer.Exit(BAD_INPUT) from None
    finally:
        log.removeHandler(notice)


def _is_closed_pipe_of_windows(error: Exception) -> bool:
    """Windows calls a write to a closed pipe an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return is_invalid and os.name == "nt" and not sys.stdout.isatty()


def _describe(error: Exception) -> str:
    from uncurse import ResultTooLargeError

    if isinstance(error, ResultTooLargeError):
        return f"{error.problem} Ask for less, or raise --max-results."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    return str(error)
