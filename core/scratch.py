"""Folders for work in progress. Those that a killed run leaves are cleared by the next to work beside them.

A run holds a lock on a file in each of its folders, and the system lets go of it however the run ends.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

PREFIX = ".phraseloom-partial-"
"""How the name of each folder starts."""
NEW, OLD = "new", "old"
"""Subfolders for something that is about to take a place beside the folder, and for what has made way."""
_LOCK = "lock"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder that lasts as long as this block, by default among the temporary files."""
    parent = parent or Path(tempfile.gettempdir())
    clear_abandoned(parent)
    folder, lock = _claim(parent)
    try:
        with lock:
            yield folder
    finally:
        _clear(folder)


def clear_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` that no run holds."""
    for folder in parent.glob(f"{PREFIX}*"):
        if not folder.is_symlink():
            with suppress(OSError), (folder / _LOCK).open("ab") as lock:
                _lock(lock)
                _clear(folder)


def _claim(parent: Path) -> tuple[Path, IO[bytes]]:
    """Until a new folder is locked, another run may take it for abandoned. Then this starts again."""
    while True:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
        try:
            lock = (folder / _LOCK).open("xb")
        except (FileNotFoundError, FileExistsError):
            continue
        with suppress(OSError):  # Where the file system has no locks, no run finds the folder abandoned.
            _lock(lock, wait=True)
        if os.fstat(lock.fileno()).st_nlink:
            return folder, lock
        lock.close()


def _clear(folder: Path) -> None:
    """If something made way for a successor that never came, it gets its place back."""
    for old in folder.glob(f"{OLD}/*"):
        if (folder / NEW / old.name).exists() and not (folder.parent / old.name).exists():
            old.rename(folder.parent / old.name)
    shutil.rmtree(folder, ignore_errors=True)


def _lock(file: IO[bytes], *, wait: bool = False) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
