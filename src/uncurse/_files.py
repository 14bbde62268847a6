"""Files that appear whole or not at all."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def replacing(path: Path, *, binary: bool = False) -> Iterator[Any]:
    """Open a stream that becomes `path`, unless the block fails. Enter it first, to fail early."""
    mode = "b" * binary
    options: dict[str, Any] = (
        {} if binary else {"encoding": "utf-8", "newline": "", "errors": "backslashreplace"}
    )
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open(f"w{mode}", **options) as stream:
            yield stream
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
    partial = target.with_name(f".{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open(f"x{mode}", **options) as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())  # or a power cut could leave the new name on an empty file
        partial.replace(target)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
