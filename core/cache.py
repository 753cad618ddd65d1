"""Finished stages, kept under a digest of their inputs, options and code."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from phraseloom.arrays import Array, Ragged
from phraseloom.console import log, notice, recorded_notices
from phraseloom.corpus import Corpus
from phraseloom.errors import ModelError, PipelineError
from phraseloom.fingerprint import class_digest, digest, file_digest, installed_digest, package_digest
from phraseloom.folders import building
from phraseloom.hooks import Parser, Plugin
from phraseloom.options import options_of, plain
from phraseloom.places import cache_folder, trim
from phraseloom.spools import arrays_in, spilled
from phraseloom.storage import read_tree, write_tree
from phraseloom.text import Text

_SLACK = 1 / 16
_NOTICES = "notices"

Key = str | None
"""None for a stage that can't be cached, and so for all that depend on it."""


def key_of(*inputs: Key | Plugin | Corpus | Text | Ragged | Array | int) -> Key:
    """The key of a stage that depends on these plugins, texts, numbers and earlier stages."""
    parts = [package_digest(__name__), *map(_describe, inputs)]
    return None if None in parts else digest(parts)


def _describe(value: Key | Plugin | Corpus | Text | Ragged | Array | int) -> object:
    if isinstance(value, Corpus):
        trees = (trees.columns if trees else () for trees in (value.source_trees, value.target_trees))
        return [list(map(_describe, columns)) for columns in ((value.source, value.target), *trees)]
    if isinstance(value, Ragged):
        return list(map(_describe, value))
    if isinstance(value, Text):
        words = "\n".join(value.vocabulary.words).encode()
        return [xxhash.xxh3_128_hexdigest(words), _describe(value.ids)]
    if isinstance(value, np.ndarray):
        return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(value).data)
    if isinstance(value, Plugin):
        ancestry = [base for base in type(value).__mro__ if issubclass(base, Plugin)]
        code = list(map(class_digest, ancestry))
        if isinstance(value, Parser):  # Its trees come from a library and a trained package of its own.
            code.append(installed_digest())
        return None if None in code else (code, plain(options_of(value), file_digest))
    return value


class StageCache:
    """Holds at most `PHRASELOOM_CACHE_GB` (default 10), and drops what was used longest ago."""

    def __init__(self, enabled: bool = True, folder: Path | None = None) -> None:
        """`folder` takes the place of the user's cache."""
        self.folder = (folder or cache_folder() / "stages") if enabled else None
        try:
            self.limit = float(os.environ.get("PHRASELOOM_CACHE_GB", 10)) * 2**30
        except ValueError:
            raise PipelineError("PHRASELOOM_CACHE_GB must be a number.") from None

    def fetch(self, key: Key, compute: Callable[[], Any]) -> tuple[Any, bool]:
        """A stage's result, and whether it was there already. A cache that fails only costs time.

        A stage that is reused gives its notices again.
        """
        if self.folder is None or key is None:
            return spilled(compute()), False
        entry = self.folder / key
        with contextlib.suppress(ModelError, OSError):
            os.utime(entry)
            notices, result = read_tree(entry / _NOTICES), read_tree(entry)
            for message in notices:
                notice(message)
            return result, True
        with recorded_notices() as notices:
            result = compute()
        size = sum(array.nbytes for _, array in arrays_in(result))
        if size > self.limit / 2:
            return spilled(result), False  # It would only push everything else out.
        try:
            with building(entry, durable=False) as folder:
                write_tree(folder, result)
                write_tree(folder / _NOTICES, notices)
        except OSError as error:
            log.debug("The stage cache can't be written: %s", error)
            return result, False
        with contextlib.suppress(ModelError, OSError):
            result = read_tree(entry, verify=False)  # Frees the memory until a later stage reads it.
            self._make_room(self.folder, size)
        return result, False

    def _make_room(self, folder: Path, added: int) -> None:
        """Trimming reads every entry, so it waits until enough is new. A file grows a byte for each MiB."""
        with folder.with_suffix(".added").open("ab") as tally:
            tally.write(bytes(1 + (added >> 20)))
            if tally.tell() << 20 > self.limit * _SLACK:
                tally.truncate(0)
                trim(folder.iterdir(), self.limit * (1 - _SLACK))
