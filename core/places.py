"""Where phraseloom keeps what it can make again, and how much of it."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

_KEY = re.compile("[0-9a-f]{32}")
_BLOCK = 4096


def cache_folder() -> Path:
    """The user's cache directory, or the folder that `PHRASELOOM_CACHE` names."""
    return Path(os.environ.get("PHRASELOOM_CACHE") or platformdirs.user_cache_dir("phraseloom", False))


def trim(entries: Iterable[Path], room: float) -> None:
    """Keep the latest used of a cache's folders that fit in some bytes. Only names that are digests count."""
    found = []
    for entry in entries:
        if _KEY.fullmatch(entry.name):
            with suppress(OSError):  # Another run has just removed or replaced it.
                size = sum(file.stat().st_size for file in entry.rglob("*"))
                found.append((entry.stat().st_mtime, max(size, _BLOCK), entry))
    for _, size, entry in sorted(found, reverse=True):
        if size > room:
            shutil.rmtree(entry, ignore_errors=True)
        else:
            room -= size
