"""Machine code on disk, safe to share between runs. This module imports numba.

numba's own cache numbers a function's signatures in an index, so two runs that compile at once can swap them,
and it runs whatever a damaged file holds. Here each signature has one file, which starts with its digest.
"""

from __future__ import annotations

import functools
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numba.cpython.hashing  # It defines symbols that machine code may refer to.
import xxhash
from numba.core import entrypoints
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from phraseloom.fingerprint import digest
from phraseloom.folders import building
from phraseloom.places import cache_folder, trim

LIMIT = 2**29
"""The bytes that all kernels may take."""
_DIGEST_BYTES = 16


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A function's compiled forms, in a folder named by `key`. A cache that fails only costs time."""

    def __init__(self, function: Callable[..., Any], key: str) -> None:
        checked = "checked" if os.environ.get("NUMBA_BOUNDSCHECK") == "1" else "plain"
        self._root = cache_folder() / "kernels"
        folder = self._root / f"{numba.__version__}-{checked}" / key
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            os.utime(folder)
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = usual
        if not Path(self.cache_path).is_relative_to(folder):
            raise OSError("numba chose another folder, whose name doesn't follow the function's callees.")
        self._cache_file = _Files(Path(self.cache_path), self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, and SciPy with it: a third of a short command."""
        rtsys.initialize(context)
        entrypoints.init_all()
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            _trim_once(self._root)
            super().save_overload(signature, compiled)


class _Files:
    """What numba calls to keep a compiled form. `stamp` changes with the function's source file."""

    def __init__(self, folder: Path, stamp: object) -> None:
        self.folder, self.stamp = folder, stamp

    def load(self, key: tuple[Any, ...]) -> Any:
        with suppress(Exception):  # Unpickling may raise anything once a type in the signature has changed.
            content = self._file(key).read_bytes()
            if content[:_DIGEST_BYTES] == xxhash.xxh3_128_digest(body := content[_DIGEST_BYTES:]):
                label, compiled = pickle.loads(body)
                return compiled if label == (self.stamp, key) else None
        return None

    def save(self, key: tuple[Any, ...], compiled: Any) -> None:
        body = dumps(((self.stamp, key), compiled))
        with building(self._file(key), durable=False) as file:
            file.write_bytes(xxhash.xxh3_128_digest(body) + body)

    def _file(self, key: tuple[Any, ...]) -> Path:
        return self.folder / digest(*key)


@functools.cache
def _trim_once(root: Path) -> None:
    trim(root.glob("*/*"), LIMIT)
