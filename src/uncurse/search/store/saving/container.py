"""The file of a saved index: a preamble, arrays, and a JSON trailer. Checksums cover every byte."""

import contextlib
import json
import math
import mmap
import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from uncurse import _mapped, _scratch
from uncurse._files import replacing
from uncurse._native import Array
from uncurse._native.simd import aligned
from uncurse._native.threads import Team
from uncurse.search.store.saving import values

MAGIC = b"\x89uncurse\r\n\x1a\n"  # a transfer as text would change it
VERSION = 2
_PREAMBLE = struct.Struct("<12sI")  # the magic and the version
_END = struct.Struct("<QQ")  # where the trailer starts, and its checksum
_ALIGNMENT = 64
_PIECE = 1 << 22  # bytes under one checksum


class DamagedIndexError(ValueError):
    """A file is not a whole saved index that this release can open."""


def is_index(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def write(path: Path, document: dict[str, Any], check: Callable[[], None] = lambda: None) -> None:
    """Write a document whole or not at all. `check` may refuse it, once its arrays have been read."""
    arrays: list[Array] = []
    spelled = {name: values.encode(value, arrays) for name, value in document.items()}
    with replacing(path, binary=True) as file:
        sums, piece, written = [], xxhash.xxh3_64(), 0

        def put(data: Any) -> None:
            nonlocal written
            while len(data):
                part, data = data[: _PIECE - written % _PIECE], data[_PIECE - written % _PIECE :]
                file.write(part)
                piece.update(part)
                written += len(part)
                if written % _PIECE == 0:
                    sums.append(piece.hexdigest())
                    piece.reset()

        put(_PREAMBLE.pack(MAGIC, VERSION))
        listed = []
        for array in arrays:
            put(bytes(-written % _ALIGNMENT))
            little = array.dtype.newbyteorder("<")
            listed.append({"offset": written, "dtype": little.str, "shape": array.shape})
            put(np.ascontiguousarray(array, little).reshape(-1).view(np.uint8).data)
        sums += [piece.hexdigest()] * (written % _PIECE > 0)
        trailer = json.dumps({"arrays": listed, "checksums": sums, "index": spelled}).encode()
        file.write(trailer + _END.pack(written, xxhash.xxh3_64_intdigest(trailer)))
        check()


@contextlib.contextmanager
def opened(path: Path, team: Team) -> Iterator[dict[str, Any]]:
    """Give the document. What goes wrong with its form while the block runs is blamed on the file."""
    try:
        yield _read(path, team)
    except DamagedIndexError as error:
        raise DamagedIndexError(f"Cannot load {path}: {error}.") from None


def _read(path: Path, team: Team) -> dict[str, Any]:
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise DamagedIndexError("it does not begin as a saved index does")
        size = os.fstat(file.fileno()).st_size
        watch = None if _mapped.MAPPING_LOCKS_FILES or _mapped.is_worth_copying(size) else _mapped.Watch(path)
        if watch is None:
            content = _copy_of(path, size, team).data
        else:
            content = _mapped.as_if_writable(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).data
    if len(content) < _PREAMBLE.size + _END.size:
        raise DamagedIndexError("it is cut short")
    if (version := _PREAMBLE.unpack_from(content)[1]) > VERSION:
        raise DamagedIndexError(
            f"it has format {version}, and this release reads up to {VERSION}. Upgrade uncurse"
        )
    length, checksum = _END.unpack(content[-_END.size :])
    body, trailer = content[:length], content[length : -_END.size]
    if not len(trailer) or xxhash.xxh3_64_intdigest(trailer) != checksum:
        raise DamagedIndexError("it is cut short, or its end has been altered")
    with well_formed():
        contents = json.loads(bytes(trailer))

        def check(start: int) -> None:
            if (
                xxhash.xxh3_64_hexdigest(body[start : start + _PIECE])
                != contents["checksums"][start // _PIECE]
            ):
                raise DamagedIndexError(
                    f"it has been altered between bytes {start:,} and {min(start + _PIECE, length):,}"
                )

        team.run(check, range(0, length, _PIECE))
        arrays = [
            np.frombuffer(body, each["dtype"], math.prod(each["shape"]), each["offset"]).reshape(
                each["shape"]
            )
            for each in contents["arrays"]
        ]
        return {name: values.decode(value, arrays) for name, value in contents["index"].items()} | {
            "watch": watch
        }


def _copy_of(path: Path, size: int, team: Team) -> Array:
    content = (
        aligned((size,), np.uint8) if _mapped.is_worth_copying(size) else _scratch.empty((size,), np.uint8)
    )

    def copy(part: slice) -> None:
        with path.open("rb") as file:  # if the file changes meanwhile, its checksums will fail
            file.seek(part.start)
            file.readinto(content[part].data)

    team.run(copy, team.split(size, most=16 * _PIECE, least=_PIECE))
    return content


@contextlib.contextmanager
def well_formed() -> Iterator[None]:
    try:
        yield
    except DamagedIndexError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError) as error:
        raise DamagedIndexError(f"its contents are not those of an index ({error!r})") from None
