"""A record of the files that have passed their checks, so that a large model is read in full only once.

Writing to a file, or putting another in its place, changes its inode or its ctime, which no program can set.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from phraseloom.fingerprint import digest
from phraseloom.places import cache_folder, trim

SMALL = 32 * 2**20
"""Fewer bytes than this are checked every time, which takes a few hundredths of a second."""
_ROOM = 4 * 2**20  # a thousand records


class Record:
    """Stands for some files as they are at this moment."""

    def __init__(self, files: Iterable[Path]) -> None:
        stats = [file.lstat() for file in files]
        self.is_large = sum(stat.st_size for stat in stats) >= SMALL
        key = digest([(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats])
        self._entry = cache_folder() / "verified" / key

    def exists(self) -> bool:
        with suppress(OSError):
            os.utime(self._entry)
            return True
        return False

    def keep(self) -> None:
        """Note that the files have passed."""
        if self.is_large:
            with suppress(OSError):
                self._entry.mkdir(parents=True)
                trim(self._entry.parent.iterdir(), _ROOM)
