"""Where bytes come from: a file, a compressed file, or standard input."""

import bz2
import gzip
import importlib
import io
import lzma
import mmap
import sys
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from uncurse._mapped import MAPPING_LOCKS_FILES, is_worth_copying

STANDARD_INPUT = "-"


def _zstd(file: BinaryIO) -> Any:
    import pyarrow

    return pyarrow.input_stream(file, compression="zstd")


_DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _zstd,
}


class FileError(ValueError):
    """A file can't be read as it is. The message says where and why."""


def required(module: str, purpose: str) -> Any:
    """Import the library of an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise FileError(f"{purpose} needs {module}. Install it: pip install {module}") from None


def named(parts: Mapping[str, Any], name: str) -> Any:
    """Return one part of a file, or list the parts that it has."""
    if name not in parts:
        raise FileError(f"it has nothing named {name!r}. Choose from: {', '.join(parts)}")
    return parts[name]


@dataclass
class Source:
    path: Path
    key: str | None = None  # one array of an archive

    @classmethod
    def named(cls, name: str) -> "Source":
        """`file.h5:test` is the array "test" of that file."""
        file, _, key = name.rpartition(":")
        is_keyed = file and not Path(name).exists() and Path(file).is_file()
        return cls(Path(file), key) if is_keyed else cls(Path(name))

    def __str__(self) -> str:
        return "standard input" if str(self.path) == STANDARD_INPUT else str(self.path)

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() in _DECOMPRESSORS

    @property
    def is_plain_file(self) -> bool:
        return str(self.path) != STANDARD_INPUT and self.path.is_file() and not self.is_compressed

    @property
    def is_empty(self) -> bool:
        return not self._plain_size and not len(self.content)

    @property
    def _plain_size(self) -> int:
        """The bytes of a plain file. Any other source must be read to tell, so it counts as 0."""
        return self.path.stat().st_size if self.is_plain_file else 0

    @property
    def name(self) -> str:
        """In lower case, without the compression's suffix."""
        return (self.path.stem if self.is_compressed else self.path.name).lower()

    @cached_property
    def content(self) -> Any:
        """All the bytes: mapped, where the file allows it."""
        if str(self.path) == STANDARD_INPUT:
            return sys.stdin.buffer.read()
        with self.path.open("rb") as file:
            # A parser's threads may keep a mapping for a while after the file was read.
            if (size := self._plain_size) and not (MAPPING_LOCKS_FILES and is_worth_copying(size)):
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            try:
                return (_DECOMPRESSORS[self.path.suffix.lower()](file) if self.is_compressed else file).read()
            except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
                raise FileError(f"it is not a whole {self.path.suffix} file ({error})") from None

    def file(self) -> Any:
        """Return what a library's reader takes: the path, or else the bytes as a file."""
        return self.path if self.is_plain_file else io.BytesIO(self.content)

    def text(self, stop: int | None = None) -> str:
        try:
            return self.content[:stop].decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise FileError(f"line {line} is not UTF-8 text. Save the file as UTF-8") from None
