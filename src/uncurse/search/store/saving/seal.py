"""Marks the files that this user saved. Kernels trust a stored filter, so one from a stranger is not used."""

import contextlib
import functools
import hmac
import os
import secrets
import tempfile

from uncurse._native.cache import cache_folder


@functools.cache
def _key() -> bytes:
    """Where it cannot be kept, it lasts for the process."""
    path, fresh = cache_folder() / "seal", secrets.token_bytes(32)
    with contextlib.suppress(OSError):
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as file:  # for its owner alone
                file.write(fresh)
                os.link(file.name, path)  # unlike a rename, this never replaces another process's
    with contextlib.suppress(OSError):
        return path.read_bytes() or fresh
    return fresh


def sealed(trailer: bytes) -> bytes:
    """A JSON object, with one more member at its end."""
    return b'%s, "seal": "%s"}' % (trailer[:-1], hmac.digest(_key(), trailer, "sha256").hex().encode())


def is_sealed(trailer: bytes) -> bool:
    return hmac.compare_digest(sealed(trailer.rpartition(b', "seal": ')[0] + b"}"), trailer)
